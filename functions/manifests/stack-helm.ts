import { type Stack, stacksFileName } from '../config/stacks.ts';
import type { Place } from '../model/errors.ts';
import type { JsonObject, Path } from '../model/json.ts';
import type { Document } from './yaml/documents.ts';

type Helm = NonNullable<Stack['helm']>;

/** Kept beside the settings, since a stack whose entry only moved to another line has not changed. */
const places = new WeakMap<Helm, Document['placeOf']>();

/** The `helm` key of one of an entry's stacks. `values` are the entry's, read as Helm reads them. */
export function settleHelm(
  written: Helm,
  values: JsonObject | undefined,
  fill: (text: string) => string,
  placeOf: Document['placeOf'],
): Helm {
  const { chart, release, valuesFiles, lookup } = written;
  const helm = {
    ...written,
    values,
    chart: chart && fill(chart),
    release: release && fill(release),
    valuesFiles: valuesFiles?.map(fill),
    ...(lookup && { lookup: lookup.map(fill) }),
  };
  places.set(helm, placeOf);
  return helm;
}

export function placeOfHelm({ helm }: Stack, path: Path): Place {
  return (helm && places.get(helm)?.(['helm', ...path])) ?? { file: stacksFileName };
}
