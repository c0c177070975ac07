import { isDeepStrictEqual } from 'node:util';
import {
  isJsonObject,
  type Json,
  type JsonObject,
  objectAt,
  type Path,
  parseJson,
  setKey,
  valueAt,
} from '../../model/json.ts';
import { remember } from '../../model/remember.ts';

/**
 * The server's FieldsV1 tree of what a manager owns: `f:name` for a map's key, `k:{…}` for a list's item by its key
 * fields, `v:…` for a set's value, and `.` for the node itself. A node with no children stands for the whole value.
 */
export type FieldSet = JsonObject;

export const whole: FieldSet = Object.freeze({});

export function isWhole(set: FieldSet): boolean {
  for (const _key in set) return false;
  return true;
}

export function union(sets: readonly (FieldSet | undefined)[]): FieldSet | undefined {
  const present = sets.filter((set) => set !== undefined);
  if (present.length <= 1) return present[0];
  const keys = new Set(present.flatMap(Object.keys));
  return Object.fromEntries([...keys].map((key) => [key, union(present.map((set) => objectAt(set, key)))]));
}

export function belowKey(set: FieldSet | undefined, key: string): FieldSet | undefined {
  return set && (isWhole(set) ? whole : objectAt(set, `f:${key}`));
}

const finders = new WeakMap<FieldSet, ReturnType<typeof itemFinder>>();

export function belowItem(set: FieldSet | undefined, item: Json | undefined): FieldSet | undefined {
  return !set || isWhole(set) ? set : remember(finders, set, () => itemFinder(set))(item);
}

export function belowPath(set: FieldSet | undefined, root: Json, path: Path): FieldSet | undefined {
  return path.reduce<FieldSet | undefined>(
    (parent, step, depth) =>
      typeof step === 'string' ? belowKey(parent, step) : belowItem(parent, valueAt(root, ...path.slice(0, depth + 1))),
    set,
  );
}

/** How the items of a list are told apart, or undefined if the list is only ever replaced as a whole. */
export function itemIdentity(set: FieldSet | undefined): ((item: Json) => Json) | undefined {
  const key = Object.keys(set ?? {}).find((key) => key.startsWith('k:') || key.startsWith('v:'));
  if (!key) return undefined;
  if (key.startsWith('v:')) return (item) => item;
  const fields = Object.keys(objectAt(parseJson(key.slice(2))) ?? {});
  return (item) => fields.map((field) => keyField(item, field) ?? null);
}

/** Reads the set's keys once, for all the items of a list. */
function itemFinder(set: FieldSet): (item: Json | undefined) => FieldSet | undefined {
  const keys = Object.keys(set).filter((key) => key !== '.' && !key.startsWith('f:'));
  const selectors = keys.map((key) => ({ selects: selectorOf(key), below: objectAt(set, key) }));
  return (item) => selectors.find(({ selects }) => selects(item))?.below;
}

function selectorOf(key: string): (item: Json | undefined) => boolean {
  const selector = parseJson(key.slice(2));
  if (key.startsWith('v:')) return (item) => isDeepStrictEqual(selector, item);
  const fields = Object.entries(objectAt(selector) ?? {});
  return (item) => fields.every(([field, value]) => keyField(item, field) === value);
}

// A port's protocol is the one key field that manifests leave to its default.
function keyField(item: Json | undefined, field: string): Json | undefined {
  return valueAt(item, field) ?? (field === 'protocol' ? 'TCP' : undefined);
}

/**
 * The part of a value that the set covers. A covered key that the value lacks, as the server leaves out `false` and
 * empty lists, becomes `absent`.
 */
export function extract(value: Json, set: FieldSet, absent?: null): Json {
  if (isWhole(set)) return value;
  if (Array.isArray(value)) {
    const belowItem = itemFinder(set);
    const items: Json[] = [];
    for (const item of value) {
      const below = belowItem(item);
      if (below) items.push(extract(item, below, absent));
    }
    return items;
  }
  if (!isJsonObject(value)) return value;
  const part: JsonObject = {};
  for (const step in set) {
    if (!step.startsWith('f:')) continue;
    const key = step.slice(2);
    const below = set[step];
    const child = Object.hasOwn(value, key) ? value[key] : undefined;
    const kept = child === undefined ? absent : extract(child, isJsonObject(below) ? below : whole, absent);
    if (kept !== undefined) setKey(part, key, kept);
  }
  return part;
}

/** The fields that a value has. Without the schema, a list counts as one value. */
export function fieldSetOf(value: Json | undefined): FieldSet {
  const entries = isJsonObject(value) ? Object.entries(value).filter(([, child]) => child !== undefined) : [];
  return Object.fromEntries(entries.map(([key, child]) => [`f:${key}`, fieldSetOf(child)]));
}

/** Undefined if nothing is left. */
export function subtract(set: FieldSet, other: FieldSet | undefined): FieldSet | undefined {
  if (!other) return set;
  const rest = Object.keys(set).flatMap((key) => {
    const left = subtract(objectAt(set, key) ?? whole, objectAt(other, key));
    return left ? [[key, left]] : [];
  });
  return rest.length > 0 ? Object.fromEntries(rest) : undefined;
}
