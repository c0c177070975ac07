import { isInteger, parse, stringify } from 'lossless-json';

/** An integer beyond 2^53 is a bigint, because the API server keeps it exact. */
export type Json = null | boolean | number | bigint | string | Json[] | JsonObject;

export interface JsonObject {
  [key: string]: Json | undefined;
}

/** Keys and list positions, from an object's top down to one value. */
export type Path = readonly (string | number)[];

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function valueAt(root: Json | undefined, ...path: Path): Json | undefined {
  return follow(root, path);
}

// A plan calls this for each field that it reads. Another spread of the path, or a for-of loop, would slow it down.
function follow(root: Json | undefined, path: Path): Json | undefined {
  let value = root;
  for (let depth = 0; depth < path.length; depth++) {
    const step = path[depth] as Path[number];
    if (typeof step === 'number') value = Array.isArray(value) ? value[step] : undefined;
    else value = isJsonObject(value) && Object.hasOwn(value, step) ? value[step] : undefined;
  }
  return value;
}

export function textAt(root: Json | undefined, ...path: Path): string | undefined {
  const value = follow(root, path);
  return typeof value === 'string' ? value : undefined;
}

export function numberAt(root: Json | undefined, ...path: Path): number | undefined {
  const value = follow(root, path);
  return typeof value === 'number' ? value : undefined;
}

export function objectAt(root: Json | undefined, ...path: Path): JsonObject | undefined {
  const value = follow(root, path);
  return isJsonObject(value) ? value : undefined;
}

export function listAt(root: Json | undefined, ...path: Path): Json[] {
  const value = follow(root, path);
  return Array.isArray(value) ? value : [];
}

/** Each value that is no map and no list, with its path. */
export function leaves(value: Json | undefined, path: Path = []): { path: Path; value: Json }[] {
  if (Array.isArray(value)) return value.flatMap((item, index) => leaves(item, [...path, index]));
  if (isJsonObject(value)) return Object.entries(value).flatMap(([key, child]) => leaves(child, [...path, key]));
  return value === undefined ? [] : [{ path, value }];
}

/** An assignment that also works for `__proto__`, which is a valid key of a ConfigMap. */
export function setKey(map: JsonObject, key: string, value: Json | undefined): void {
  if (key !== '__proto__') map[key] = value;
  else Object.defineProperty(map, key, { value, enumerable: true, writable: true, configurable: true });
}

/** Changes `root` in place, and makes the maps on the way. */
export function setAt(root: JsonObject, path: Path, value: Json): void {
  let parent: Json = root;
  for (const [depth, step] of path.entries()) {
    const next: Json = depth === path.length - 1 ? value : (valueAt(parent, step) ?? {});
    if (Array.isArray(parent) && typeof step === 'number') parent[step] = next;
    else if (isJsonObject(parent)) setKey(parent, String(step), next);
    parent = next;
  }
}

/** A copy with other values at paths that exist. It shares all that is not on the way to one of them. */
export function withValues(root: JsonObject, changes: { path: Path; value: Json }[]): JsonObject {
  const copy = { ...root };
  const copied = new Set<Json>();
  for (const { path, value } of changes) {
    for (let depth = 1; depth < path.length; depth++) {
      const parent = valueAt(copy, ...path.slice(0, depth));
      if (typeof parent !== 'object' || parent === null || copied.has(parent)) continue;
      const own = Array.isArray(parent) ? [...parent] : { ...parent };
      copied.add(own);
      setAt(copy, path.slice(0, depth), own);
    }
    setAt(copy, path, value);
  }
  return copy;
}

/** Changes `root` in place. */
export function removeAt(root: JsonObject, path: Path): void {
  const parent = valueAt(root, ...path.slice(0, -1));
  const last = path.at(-1);
  if (Array.isArray(parent) && typeof last === 'number') parent.splice(last, 1);
  else if (isJsonObject(parent) && last !== undefined) delete parent[last];
}

const longNumber = /[:,[]\s*-?\d{16}/;

export function parseJson(text: string): Json {
  // The lossless parser is several times slower, so it reads only what needs it.
  if (!longNumber.test(text)) return JSON.parse(text);
  const exact = (digits: string) =>
    isInteger(digits) && !Number.isSafeInteger(Number(digits)) ? BigInt(digits) : Number(digits);
  return parse(text, null, exact) as Json;
}

export function formatJson(value: unknown, indent?: number): string {
  try {
    return JSON.stringify(value, null, indent) ?? 'null';
  } catch {
    // It holds a bigint.
    return stringify(value, null, indent) ?? 'null';
  }
}
