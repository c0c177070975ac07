import { isJsonObject, type Json, type JsonObject, textAt, valueAt } from '../../model/json.ts';

/** The item of another version of a list that stands for this one: by name where it has one, else by position. */
export function counterpart(item: Json, index: number, other: Json | undefined): Json | undefined {
  if (!Array.isArray(other)) return undefined;
  const name = textAt(item, 'name');
  if (name === undefined) return other[index];
  return textAt(other[index], 'name') === name ? other[index] : other.find((each) => textAt(each, 'name') === name);
}

interface Pair {
  /** The key that holds the map, or the list that it is an item of. */
  key: string;
  declared: JsonObject;
  other: JsonObject;
}

/** Every map of a manifest, with the map that stands for it in another version of the object. */
export function* pairs(declared: Json | undefined, other: Json | undefined, key = ''): Generator<Pair> {
  if (Array.isArray(declared)) {
    for (const [index, item] of declared.entries()) yield* pairs(item, counterpart(item, index, other), key);
  } else if (isJsonObject(declared) && isJsonObject(other)) {
    yield { key, declared, other };
    for (const [below, value] of Object.entries(declared)) yield* pairs(value, valueAt(other, below), below);
  }
}
