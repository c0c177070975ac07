import { matchesWildcard } from '../../model/field-pattern.ts';
import { isJsonObject, type Json, type JsonObject, setKey, textAt, valueAt } from '../../model/json.ts';
import { belowItem, belowKey, extract, type FieldSet, isWhole, union, whole } from './field-set.ts';
import type { Ownership } from './managers.ts';
import { counterpart } from './pairs.ts';

/**
 * Rewrites a manifest so that applying it leaves the fields at `steps` as they are in the live object. Leaving one out
 * would remove it while Lockstep still owns it, or while it lies in a list that is replaced whole. Those are sent with
 * their live value, and `onBorrow` is called. With no live object, the fields are only left out.
 */
export function leaveToOthers(
  declared: Json | undefined,
  live: Json | undefined,
  owners: Ownership,
  steps: readonly string[],
  onBorrow: () => void = () => {},
): Json | undefined {
  const [step, ...rest] = steps;
  if (step === undefined) {
    if (live === undefined || !owners.ours) return undefined;
    onBorrow();
    return extract(live, owners.ours);
  }
  const known = union([owners.ours, owners.theirs]);
  // If nobody owns the value, nothing shows how the server merges it, so assume that it is replaced whole.
  const ours = declared !== undefined && (!known || isWhole(known)) ? whole : owners.ours;
  const descend = (
    wanted: Json | undefined,
    found: Json | undefined,
    below: (set?: FieldSet) => FieldSet | undefined,
  ) => leaveToOthers(wanted, found, { ours: below(ours), theirs: below(owners.theirs) }, rest, onBorrow);

  if (Array.isArray(declared)) {
    const isMeant = (item: Json, index: number) =>
      step === String(index) || matchesWildcard(step, textAt(item, 'name') ?? '');
    const leave = (item: Json | undefined, found: Json | undefined) => {
      const left = descend(item, found, (set) => belowItem(set, found));
      return left === undefined ? [] : [left];
    };
    const liveItems = Array.isArray(live) ? live : [];
    const paired = declared.map((item, index) => counterpart(item, index, live));
    const items = declared.flatMap((item, index) => {
      // An item that is new to a live list is being created, and that is when its fields are set.
      const isNew = live !== undefined && paired[index] === undefined && rest.length > 0;
      return isMeant(item, index) && !isNew ? leave(item, paired[index]) : [item];
    });
    const undeclared = liveItems.filter(
      (item, index) => rest.length === 0 && isMeant(item, index) && !paired.includes(item),
    );
    return [...items, ...undeclared.flatMap((item) => leave(undefined, item))];
  }

  if (declared !== undefined && !isJsonObject(declared)) return declared;
  const result: JsonObject = { ...declared };
  for (const key of new Set([...Object.keys(result), ...Object.keys(isJsonObject(live) ? live : {})])) {
    if (!matchesWildcard(step, key)) continue;
    const left = descend(valueAt(declared, key), valueAt(live, key), (set) => belowKey(set, key));
    if (left === undefined) delete result[key];
    else setKey(result, key, left);
  }
  return declared === undefined && Object.keys(result).length === 0 ? undefined : result;
}
