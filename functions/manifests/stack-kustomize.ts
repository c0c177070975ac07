import type { Kustomize } from '../config/kustomize.ts';
import { type Json, leaves, objectAt, setAt, valueAt } from '../model/json.ts';

/** The `kustomize` key of one of an entry's stacks. `typed` is the same key, with YAML's numbers, booleans and nulls. */
export function settleKustomize(
  written: Kustomize,
  typed: Json | undefined,
  fill: (text: string) => string,
): Kustomize {
  const kustomize = structuredClone(written);
  const settled = objectAt(kustomize as Json) ?? {};
  for (const index of written.patches?.keys() ?? []) {
    const patch = valueAt(typed, 'patches', index, 'patch');
    if (patch && typeof patch === 'object') setAt(settled, ['patches', index, 'patch'], structuredClone(patch));
  }
  for (const { path, value } of leaves(settled)) {
    // After a dollar sign, {1} is a regular expression's group, as in Prometheus's relabelling.
    if (typeof value === 'string') setAt(settled, path, value.replace(/(?<!\$)\{\d+\}/g, fill));
  }
  return kustomize;
}
