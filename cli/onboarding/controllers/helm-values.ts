import { kubectlDialect } from '../../../functions/manifests/yaml/scalars.ts';
import { isJsonObject, type Json, type JsonObject, type Path, setAt, valueAt } from '../../../functions/model/json.ts';

/** As Helm merges values files: maps key by key, and anything else whole. */
export function mergeValues(base: JsonObject, over: JsonObject): JsonObject {
  const entries = Object.entries(over).map(([key, value]) => {
    const below = valueAt(base, key);
    return [key, isJsonObject(value) && isJsonObject(below) ? mergeValues(below, value) : value];
  });
  return { ...base, ...Object.fromEntries(entries) };
}

/** The steps of a name as `helm --set` takes it, such as `a\.b.list[0].c`. Undefined if it is none. */
export function parseValuePath(name: string): Path | undefined {
  const parts = [...name.matchAll(/(?:^|\.)((?:\\.|[^.[\\=,])+)|\[(\d{1,3})\]/gy)];
  if (name === '' || parts.map(([whole]) => whole).join('') !== name) return undefined;
  return parts.map(([, key, index]) => key?.replace(/\\(.)/g, '$1') ?? Number(index));
}

/** Changes `values` in place, as `helm --set` does, or with `isText` as `--set-string`. */
export function setValue(values: JsonObject, path: Path, written: string, isText = false): void {
  for (const [depth, step] of path.entries()) {
    const above = path.slice(0, depth);
    const fits = typeof step === 'number' ? Array.isArray : isJsonObject;
    if (!fits(valueAt(values, ...above))) setAt(values, above, typeof step === 'number' ? [] : {});
    const list = valueAt(values, ...above);
    while (Array.isArray(list) && list.length < Number(step)) list.push(null);
  }
  const read = (text: string): Json =>
    !isText && /^(true|false|null|0|-?[1-9]\d*)$/i.test(text) ? kubectlDialect.readUnquoted(text.toLowerCase()) : text;
  const items = /^\{(.*)\}$/s.exec(written)?.[1]?.split(',');
  setAt(values, path, items ? items.map(read) : read(written));
}
