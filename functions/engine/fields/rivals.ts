import { isDeepStrictEqual } from 'node:util';
import type { Json, Path } from '../../model/json.ts';
import { isJsonObject } from '../../model/json.ts';
import type { FieldSet } from './field-set.ts';
import { belowItem, belowKey } from './field-set.ts';
import { counterpart } from './pairs.ts';

/**
 * Of some fields only one may be set, and no schema says which. So where a declared field is missing from a live map, or
 * a word such as a `strategy` changes in it, each field that someone else has put in that map may be what keeps it out.
 * So may their part of a block that Git drops. Gives their paths in `merged`.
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
