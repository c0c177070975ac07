import { isDeepStrictEqual } from 'node:util';
import { listIn } from '../../model/annotations.ts';
import { objectAt, removeAt, setAt, valueAt } from '../../model/json.ts';
import { idOf, type KubeObject, keyOf } from '../../model/object.ts';
import type { Lookup } from './answers.ts';
import { asSent } from './random.ts';
import { differingValues } from './stand-ins.ts';
import type { Objects, Output, Trials } from './trials.ts';

// A chart can look up an object that it creates itself. These functions look ahead to the plan after that apply.

/** Trials in which the listed lookups find what the chart is about to create. Undefined if that changes no answer. */
export function afterApply(
  trials: Trials,
  written: Objects,
  isListed: (object: KubeObject) => boolean,
): Trials | undefined {
  const lasts = (object: KubeObject) => !listIn(object, 'helm.sh/hook-delete-policy').includes('hook-succeeded');
  const created = [...written]
    .filter(([name, object]) => name === trials.nameOf(object) && lasts(object))
    .map(([name, object]) => asStored(name, object))
    .filter(isListed);
  const change = ({ request, objects }: Lookup) => {
    if (!objects) return undefined;
    const asked = created.filter(
      ({ apiVersion, kind, metadata: { name, namespace } }) =>
        apiVersion === request.apiVersion &&
        kind === request.kind &&
        name === (request.name || name) &&
        (!namespace || namespace === (request.namespace || namespace)),
    );
    const missing = new Map(asked.map((object) => [keyOf(idOf(object)), object]));
    const completed = objects.map((live) => {
      const data = objectAt(missing.get(keyOf(idOf(live))), 'data');
      missing.delete(keyOf(idOf(live)));
      return data ? { ...live, data: { ...data, ...objectAt(live, 'data') } } : live;
    });
    return [...completed, ...missing.values()];
  };
  const isChanged = trials.answers.lookups.some((lookup) => !isDeepStrictEqual(change(lookup), lookup.objects));
  return isChanged ? trials.with(trials.answers.changedBy(change)) : undefined;
}

/**
 * A generated value is not random if the chart finds it again. Each such field gets the value that the next plan will
 * give it, so that a checksum fits the password that is really written. Changes `output` in place.
 */
export function settleGeneratedFields(output: Output, next: Output): void {
  for (const [name, object] of output.objects) {
    const [again, later, laterAgain] = [output.again.get(name), next.objects.get(name), next.again.get(name)];
    if (!again || !later || !laterAgain) continue;
    for (const path of differingValues(asSent(object), asSent(again))) {
      const value = valueAt(asSent(later), ...path);
      if (value === undefined || !isDeepStrictEqual(value, valueAt(asSent(laterAgain), ...path))) continue;
      for (const each of [object, again]) {
        if (path[0] === 'data') removeAt(each, path.with(0, 'stringData'));
        setAt(each, path, value);
      }
    }
  }
}

function asStored(name: string, object: KubeObject): KubeObject {
  const { stringData: _stringData, ...stored } = structuredClone(object);
  const parts = name.split('/');
  const metadata = { ...stored.metadata, namespace: parts.length > 2 ? parts[1] : undefined };
  return { ...stored, metadata, data: structuredClone(valueAt(asSent(object), 'data')) };
}
