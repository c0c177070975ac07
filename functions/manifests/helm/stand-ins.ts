import { hash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { Json, JsonObject, Path } from '../../model/json.ts';
import { formatJson, isJsonObject, leaves, setAt, valueAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { idOf, nameOf, typeOf } from '../../model/object.ts';
import { readDocuments } from '../yaml/documents.ts';
import { helmDialect } from '../yaml/scalars.ts';
import { asSent } from './random.ts';

/** A chart picks objects by these. */
const identity = /^(apiVersion|kind|type|metadata\.(name|namespace|labels\..*))$/;

interface Options {
  /** Stand-ins of two variants differ in every text and number. */
  variant: 'first' | 'second';
  /** A text that holds JSON or YAML keeps its keys. They are part of a value, so only a trial rendering may see them. */
  keepsShape?: boolean;
  /** A value that the chart has itself written at the same place is kept, because that tells the chart nothing. */
  written?: KubeObject;
}

/** An object with its keys and its labels, and none of its values. Each place gets a stand-in of its own. */
export function standInFor(object: KubeObject, { variant, keepsShape, written }: Options): KubeObject {
  const [copy, own] = [structuredClone(object), written && asSent(written)];
  for (const { path, value } of leaves(object)) {
    if (identity.test(path.join('.')) || isDeepStrictEqual(valueAt(own, ...path), value)) continue;
    const isEncoded = typeOf(object) === 'Secret' ? path[0] === 'data' : path[0] === 'binaryData';
    const plain = isEncoded ? decoded(value) : value;
    const shape = keepsShape && typeof plain === 'string' ? structureIn(plain) : undefined;
    const place = [nameOf(idOf(object)), ...path];
    const standIn = shape ? formatJson(replaced(shape, place, variant)) : replaced(plain, place, variant);
    setAt(copy, path, isEncoded ? Buffer.from(String(standIn)).toString('base64') : standIn);
  }
  return copy;
}

function replaced(value: Json, place: Path, variant: Options['variant']): Json {
  if (Array.isArray(value)) return value.map((item, at) => replaced(item, [...place, at], variant));
  if (isJsonObject(value)) {
    const entries = Object.entries(value);
    return Object.fromEntries(entries.map(([key, child = null]) => [key, replaced(child, [...place, key], variant)]));
  }
  if (value === null) return null;
  if (typeof value === 'boolean') return !value;
  // The number is valid as a port, a node port included.
  const number = 30_000 + (hash('sha256', place.join('\0'), 'buffer').readUInt16BE() % 1000);
  if (typeof value !== 'string') return variant === 'first' ? number : number + 1000;
  return variant === 'first' ? `stand-in-${number}` : `another-stand-in-${number + 1000}`;
}

export function decoded(base64: Json): string {
  return Buffer.from(String(base64), 'base64').toString();
}

/** The map or list that a text holds as JSON or YAML. */
export function structureIn(text: string): Json | undefined {
  if (!/^\s*[[{-]|:\s/.test(text)) return undefined;
  const value = readDocuments(Buffer.from(text), '', helmDialect).documents[0]?.value;
  return typeof value === 'object' && leaves(value).length > 0 ? value : undefined;
}

/** The paths of the single values in which two renderings of an object differ. */
export function differingValues(a: Json, b: Json | undefined): Path[] {
  const paths = new Map([...leaves(a), ...leaves(b)].map(({ path }) => [JSON.stringify(path), path]));
  return [...paths.values()].filter((path) => !isDeepStrictEqual(valueAt(a, ...path), valueAt(b, ...path)));
}

/** Whether some map has a key in each rendering that it lacks in the other. */
export function differsInKeys(a: Json | undefined, b: Json | undefined): boolean {
  if (Array.isArray(a) && Array.isArray(b))
    return a.length === b.length && a.some((item, at) => differsInKeys(item, b[at]));
  if (!isJsonObject(a) || !isJsonObject(b)) return false;
  const hasOwnKey = (one: JsonObject, other: JsonObject) => Object.keys(one).some((key) => !(key in other));
  return (hasOwnKey(a, b) && hasOwnKey(b, a)) || Object.keys(a).some((key) => differsInKeys(a[key], b[key]));
}
