import {
  belowItem,
  belowKey,
  type FieldSet,
  isWhole,
  itemIdentity,
} from '../../../functions/engine/fields/field-set.ts';
import {
  formatJson,
  isJsonObject,
  type Json,
  type JsonObject,
  objectAt,
  valueAt,
} from '../../../functions/model/json.ts';

/** One field, in each version of an object. */
interface Field {
  /** Keys from the top, joined by dots. */
  path: string;
  live: Json | undefined;
  recorded: Json | undefined;
  /** As Terraform last got it through to the cluster. */
  sent: Json | undefined;
  /** What all managers own of it, which tells how its lists are keyed. */
  shape: FieldSet | undefined;
  theirs: FieldSet | undefined;
}

/** Whether the live and the recorded value are one value in two spellings. */
export type Likeness = (field: Field) => boolean;

/** The live value, with every recorded field laid over it, and without what was sent and is no longer recorded. */
export function overlay(field: Field, isAlike: Likeness): Json | undefined {
  const { live, recorded, sent, shape, theirs } = field;
  if (live === undefined || (recorded === undefined && sent === undefined)) return recorded ?? live;
  const isAtomic = shape !== undefined && isWhole(shape);
  const identity = itemIdentity(shape);
  let parts: JsonObject | Json[];
  if (isJsonObject(live) && isJsonObject(recorded ?? {}) && !isAtomic) parts = overlayMap(field, isAlike);
  else if (Array.isArray(live) && Array.isArray(recorded ?? []) && identity)
    parts = overlayList(field, identity, isAlike);
  else if (recorded === undefined) return theirs ? live : undefined;
  else return isAlike(field) ? live : recorded;
  return recorded === undefined && Object.keys(parts).length === 0 ? undefined : parts;
}

function overlayMap({ path, live, recorded, sent, shape, theirs }: Field, isAlike: Likeness): JsonObject {
  const entries = Object.keys({ ...objectAt(live), ...objectAt(recorded) }).map((key) => {
    const versions = { live: valueAt(live, key), recorded: valueAt(recorded, key), sent: valueAt(sent, key) };
    const below = { path: `${path}.${key}`, ...versions, shape: belowKey(shape, key), theirs: belowKey(theirs, key) };
    return [key, overlay(below, isAlike)];
  });
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

/** Keeps the live order, which means nothing in a keyed list, save for init containers. */
function overlayList(field: Field, identity: (item: Json) => Json, isAlike: Likeness): Json[] {
  const { path, shape, theirs } = field;
  const [live = [], recorded = [], sent = []] = [field.live, field.recorded, field.sent].map((list) =>
    Array.isArray(list) ? list : [],
  );
  const [inRecorded, inSent] = [pairUp(live, recorded, identity), pairUp(live, sent, identity)];
  const isReordered = inRecorded.filter((place) => place >= 0).some((place, at, all) => place < (all[at - 1] ?? 0));
  if (isReordered && path.endsWith('.initContainers')) return recorded;

  const kept = live.flatMap((item, at) => {
    const versions = { live: item, recorded: recorded[inRecorded[at] ?? -1], sent: sent[inSent[at] ?? -1] };
    if (versions.recorded === undefined) return versions.sent === undefined ? [item] : [];
    const owners = { shape: belowItem(shape, item), theirs: belowItem(theirs, item) };
    return [overlay({ path, ...versions, ...owners }, isAlike) ?? item];
  });
  return [...kept, ...recorded.filter((_, place) => !inRecorded.includes(place))];
}

/** Each item's place in the other list, or -1. A client-side apply lets a key stand twice, so no place is given twice. */
function pairUp(items: Json[], others: Json[], identity: (item: Json) => Json): number[] {
  const open: (string | undefined)[] = others.map((other) => formatJson(identity(other)));
  return items.map((item) => {
    const place = open.indexOf(formatJson(identity(item)));
    if (place >= 0) open[place] = undefined;
    return place;
  });
}
