import type { KubeObject } from '../../model/object.ts';
import type { View } from './answers.ts';
import type { Output, Trials } from './trials.ts';

/**
 * Some charts render an object only while a lookup does not find it. Each apply would then delete what the last one
 * created. So an object of the stack's own, one of `own`, is hidden from the calls that would make it disappear.
 * `output` is what the chart renders under `view`.
 */
export async function keepingOwnObjects(
  trials: Trials,
  view: View,
  output: Output,
  own: KubeObject[],
): Promise<{ view: View; output: Output }> {
  const hiding =
    (names: string[], callers: string[]): View =>
    (object, lookup, caller) =>
      names.includes(trials.nameOf(object)) && callers.includes(caller) ? undefined : view(object, lookup, caller);
  const absent = own.map(trials.nameOf).filter((name) => !output.objects.has(name));
  let callers = [...trials.answers.callers];
  const unseen = absent.length > 0 ? await trials.renderAs(hiding(absent, callers)) : undefined;
  const kept = absent.filter((name) => unseen?.objects.has(name));
  if (!unseen || kept.length === 0) return { view, output };

  // Another file may read a password from the object, and must go on finding it.
  let best = { view: hiding(absent, callers), output: unseen };
  const brought = [...unseen.objects.keys()].filter((name) => !output.objects.has(name));
  for (const spared of [undefined, ...callers]) {
    const fewer = callers.filter((caller) => caller !== spared);
    if (fewer.length === 0 || (!spared && kept.length === absent.length)) continue;
    const tried = await trials.renderAs(hiding(kept, fewer));
    if (!tried || !brought.every((name) => tried.objects.has(name))) continue;
    callers = fewer;
    best = { view: hiding(kept, fewer), output: tried };
  }
  return best;
}
