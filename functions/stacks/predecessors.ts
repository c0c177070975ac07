import type { Stack } from '../config/stacks.ts';

/**
 * The stacks of the base branch that this one continues. The one of its name comes first. A stack that is new or has moved
 * also continues those on its cluster that read its folder. Failing that, a new one may be any removed one, renamed.
 */
export function predecessorsOf(stack: Stack, base: Stack[], head: Stack[]): Stack[] {
  const namesake = base.find(({ name }) => name === stack.name);
  if (stack.retired) return namesake ? [namesake] : [];
  if (namesake?.path === stack.path && namesake.cluster === stack.cluster) return [namesake];
  const others = neighboursOf(stack, base).filter((earlier) => earlier !== namesake);
  const nearest = [
    others.filter(({ path }) => path === stack.path),
    others.filter(({ path }) => isInside(path, stack.path) || isInside(stack.path, path)),
    namesake ? [] : others.filter((earlier) => !head.some(({ name }) => name === earlier.name)),
  ].find((stacks) => stacks.length > 0);
  return [...(namesake ? [namesake] : []), ...(nearest ?? [])];
}

/** The stacks that read a folder and apply it to the same cluster. */
export function neighboursOf(stack: Stack, stacks: Stack[]): Stack[] {
  return stacks.filter(({ cluster, retired }) => cluster === stack.cluster && !retired);
}

function isInside(path: string, folder: string): boolean {
  return folder === '' || path.startsWith(`${folder}/`);
}
