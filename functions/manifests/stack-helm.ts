import type { Stack } from '../config/stacks.ts';
import type { JsonObject } from '../model/json.ts';

type Helm = NonNullable<Stack['helm']>;

/** The `helm` key of one of an entry's stacks. `values` are the entry's, read as Helm reads them. */
export function settleHelm(written: Helm, values: JsonObject | undefined, fill: (text: string) => string): Helm {
  const { chart, release, valuesFiles, lookup } = written;
  return {
    ...written,
    values,
    chart: chart && fill(chart),
    release: release && fill(release),
    valuesFiles: valuesFiles?.map(fill),
    ...(lookup && { lookup: lookup.map(fill) }),
  };
}
