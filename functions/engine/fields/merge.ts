import { isDeepStrictEqual } from 'node:util';
import { isJsonObject, type Json, type JsonObject, setKey, valueAt } from '../../model/json.ts';
import { belowItem, belowKey, isWhole, itemIdentity, union } from './field-set.ts';
import type { Ownership } from './managers.ts';

/**
 * What a server-side apply would make of a live value, worked out locally. The server cannot dry-run an apply that
 * follows a repair or a change of ownership, but it can dry-run this result as an update, and adds its defaults then.
 */
export function merge(live: Json | undefined, declared: Json, owners: Ownership): Json {
  const known = union([owners.ours, owners.theirs]);
  if (known && isWhole(known)) return declared;
  if (isJsonObject(live) && isJsonObject(declared)) return mergeMaps(live, declared, owners);
  const identity = itemIdentity(known);
  if (identity && Array.isArray(live) && Array.isArray(declared)) return mergeLists(live, declared, owners, identity);
  return declared;
}

export function mergeMaps(live: JsonObject, declared: JsonObject, { ours, theirs }: Ownership): JsonObject {
  const merged: JsonObject = {};
  for (const key of new Set([...Object.keys(declared), ...Object.keys(live)])) {
    const below = { ours: belowKey(ours, key), theirs: belowKey(theirs, key) };
    const wanted = valueAt(declared, key);
    const value =
      wanted === undefined ? remainder(valueAt(live, key), below) : merge(valueAt(live, key), wanted, below);
    if (value !== undefined) setKey(merged, key, value);
  }
  return merged;
}

function mergeLists(
  live: Json[],
  declared: Json[],
  { ours, theirs }: Ownership,
  identity: (item: Json) => Json,
): Json[] {
  const isSame = (a: Json) => (b: Json) => isDeepStrictEqual(identity(a), identity(b));
  const ownersOf = (item: Json | undefined) => ({ ours: belowItem(ours, item), theirs: belowItem(theirs, item) });
  const merged = declared.map((item) => {
    const found = live.find(isSame(item));
    return merge(found, item, ownersOf(found));
  });

  // Other managers' items keep their place, because a new order would restart pods.
  let position = 0;
  for (const item of live) {
    const declaredAt = merged.findIndex(isSame(item));
    const owners = ownersOf(item);
    const isTheirs = !owners.ours || (owners.theirs && (isWhole(owners.theirs) || '.' in owners.theirs));
    if (declaredAt >= 0) position = declaredAt + 1;
    else if (isTheirs) merged.splice(position++, 0, item);
  }
  return merged;
}

/** What stays of a value that is not declared. */
function remainder(live: Json | undefined, owners: Ownership): Json | undefined {
  if (!owners.ours) return live;
  if (!owners.theirs) return undefined;
  if (isWhole(owners.theirs)) return live;
  if (Array.isArray(live)) return merge(live, [], owners);
  return isJsonObject(live) ? mergeMaps(live, {}, owners) : live;
}
