import { type JsonObject, leaves } from '../../../functions/model/json.ts';

/** `{a: {b: 1}}` is `{"a.b": "1"}`, as the older templates and the selectors see parameters. */
export function flatten(parameters: JsonObject): Record<string, string> {
  return Object.fromEntries(leaves(parameters).map(({ path, value }) => [path.join('.'), String(value)]));
}
