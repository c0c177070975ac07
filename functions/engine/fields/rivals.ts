import { isDeepStrictEqual } from 'node:util';
import type { Json, Path } from '../../model/json.ts';
import { isJsonObject } from '../../model/json.ts';
import type { FieldSet } from './field-set.ts';
import { belowItem, belowKey } from './field-set.ts';
import { counterpart } from './pairs.ts';

/**
 * Some fields exclude each other, and no schema says which. This gives the paths in `merged` of other managers' fields
 * that may conflict with the manifest. They are those in a map where Lockstep adds a field or changes a text such as
 * `strategy`, and those left over from a block that Git drops.
 */
export function rivalsIn(
  declared: Json | undefined,
  live: Json | undefined,
  merged: Json | undefined,
  theirs: FieldSet | undefined,
): Path[] {
  if (Array.isArray(merged)) {
    return merged.flatMap((item, index) => {
      const [wanted, found] = [counterpart(item, index, declared), counterpart(item, index, live)];
      return rivalsIn(wanted, found, item, belowItem(theirs, found)).map((path) => [index, ...path]);
    });
  }
  if (!theirs || !isJsonObject(declared) || !isJsonObject(live) || !isJsonObject(merged)) return [];
  const isRestoring = Object.entries(declared).some(
    ([key, value]) => live[key] === undefined || (typeof value === 'string' && value !== live[key]),
  );
  return Object.keys(merged).flatMap((key): Path[] => {
    const below = belowKey(theirs, key);
    if (declared[key] === undefined)
      return below && (isRestoring || !isDeepStrictEqual(live[key], merged[key])) ? [[key]] : [];
    return rivalsIn(declared[key], live[key], merged[key], below).map((path) => [key, ...path]);
  });
}
