let cel: Promise<typeof import('./cel.ts')> | undefined;
let lua: Promise<typeof import('./lua.ts')> | undefined;

/** A run that meets no rule does not pay for loading CEL. */
export function loadCel() {
  cel ??= import('./cel.ts');
  return cel;
}

/** A stack without scripts does not pay for loading Lua. */
export function loadLua() {
  lua ??= import('./lua.ts');
  return lua;
}
