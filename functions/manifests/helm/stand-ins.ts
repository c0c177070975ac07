import { isDeepStrictEqual } from 'node:util';
import type { Json, JsonObject, Path } from '../../model/json.ts';
import { isJsonObject, leaves, setAt, valueAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { typeOf } from '../../model/object.ts';
import { asSent } from './random.ts';

const identity = ['apiVersion', 'kind', 'type', 'metadata.name', 'metadata.namespace'];

/**
 * An object with its keys and none of its values. A value that the chart has itself written at the same place, in `own`,
 * is kept, because that tells the chart nothing.
 */
export function standInFor(object: KubeObject, word: string, own?: KubeObject): Json {
  const [copy, written] = [structuredClone(object), own && asSent(own)];
  for (const { path, value } of leaves(object)) {
    if (identity.includes(path.join('.')) || isDeepStrictEqual(valueAt(written, ...path), value)) continue;
    const isEncoded = typeOf(object) === 'Secret' ? path[0] === 'data' : path[0] === 'binaryData';
    const text = isEncoded ? Buffer.from(word).toString('base64') : word;
    setAt(copy, path, typeof value === 'string' ? text : typeof value === 'boolean' ? !value : word.length);
  }
  return copy;
}

/** A Secret as it is, but for its values. */
export function withoutValues(secret: KubeObject, word: string): Json {
  return { ...secret, data: valueAt(standInFor(secret, word), 'data') };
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
