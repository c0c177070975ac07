import { posix } from 'node:path';
import * as z from 'zod';
import { textAt, valueAt } from '../../../functions/model/json.ts';
import { pinChart } from '../controllers/chart-version.ts';
import type { Reference } from '../controllers/cluster-objects.ts';
import { folderOf } from '../controllers/origins.ts';
import type { Lookups } from '../controllers/reader.ts';
import { readSpec, text } from '../controllers/spec.ts';
import { combine, type Draft, fromRelease, sentences, Unreadable } from '../controllers/unit.ts';
import type { Settings } from '../proposal.ts';
import { typedReference } from './common.ts';
import { findFolder } from './sources.ts';

const helmChart = z.object({
  chart: z.string(),
  version: text.default('*'),
  sourceRef: typedReference,
  valuesFiles: z.array(z.string()).default([]),
  verify: z.unknown().optional(),
});

export const chartKeys = { chart: z.object({ spec: helmChart }).optional(), chartRef: typedReference.optional() };

type Chart = Partial<Draft> & { helm: Settings['helm']; valuesFiles?: string[] };

const unverified = "Not carried over: verify. Lockstep does not check a chart's signature.";

/** Where a HelmRelease's chart comes from. */
export async function chartOf(
  { chart, chartRef }: z.infer<z.ZodObject<typeof chartKeys>>,
  namespace: string,
  lookups: Lookups,
): Promise<Chart> {
  if (chart) return fromHelmChart(chart.spec, namespace, lookups);
  if (!chartRef) throw new Unreadable('chart: It names no chart. Write the stack by hand.');
  const source = { namespace, ...chartRef };
  if (source.kind === 'ExternalArtifact') return fromFolder(source, '', [], lookups);
  const object = objectOf(source, lookups);
  if (source.kind === 'HelmChart')
    return fromHelmChart(readSpec(helmChart, object.spec).spec, source.namespace, lookups);

  const url = (textAt(object, 'spec', 'url') ?? '').replace(/\/$/, '');
  const ref = (key: string) => valueAt(object, 'spec', 'ref', key)?.toString();
  const version = ref('semver') ?? ref('tag')?.replace('_', '+') ?? 'latest';
  const { helm, ...pinned } = await pinChart(lookups.tools.fetcher, {
    repository: url.replace(/\/[^/]*$/, ''),
    chart: posix.basename(url),
    version,
  });
  return {
    helm,
    ...combine(pinned, {
      unresolved: sentences(
        [ref('digest'), "digest: A stack takes a chart by its version. Check that this version is the digest's."],
        [ref('semverFilter'), 'semverFilter: init did not apply it. Check that the version passes it.'],
      ),
      notes: sentences([valueAt(object, 'spec', 'verify'), unverified], loginNote(object.spec)),
    }),
  };
}

async function fromHelmChart(
  { chart, version, sourceRef, valuesFiles, verify }: z.infer<typeof helmChart>,
  namespace: string,
  lookups: Lookups,
): Promise<Chart> {
  const source = { namespace, ...sourceRef };
  if (source.kind !== 'HelmRepository') return fromFolder(source, chart, valuesFiles, lookups);
  const object = objectOf(source, lookups);
  const address = [textAt(object, 'spec', 'url')?.replace(/\/$/, ''), ...chart.split('/').slice(0, -1)].join('/');
  const { helm, ...pinned } = await pinChart(lookups.tools.fetcher, {
    repository: address,
    chart: posix.basename(chart),
    version,
  });
  const packed = valuesFiles.filter((file) => file !== 'values.yaml');
  return {
    helm,
    ...combine(pinned, {
      unresolved: sentences([
        packed.length > 0,
        `valuesFiles: A stack cannot read ${packed.join(', ')} from inside the chart. Commit a copy, and list it.`,
      ]),
      notes: sentences([verify, unverified], loginNote(object.spec)),
    }),
  };
}

/** `valuesFiles` count from the source's root, and Flux puts them in place of the chart's own values. */
async function fromFolder(source: Reference, written: string, valuesFiles: string[], lookups: Lookups): Promise<Chart> {
  const { path, unresolved } = await findFolder(source, written, lookups);
  const files = valuesFiles.map((file) =>
    posix.join(path, posix.relative(`/${folderOf(written)}`, `/${folderOf(file)}`)),
  );
  const own = posix.join(path, 'values.yaml');
  return {
    helm: { chart: fromRelease(path) },
    valuesFiles: files.filter((file, at) => at > 0 || file !== own).map(fromRelease),
    unresolved: [
      ...unresolved,
      ...sentences([
        files.length > 0 && !files.includes(own),
        "valuesFiles: Flux leaves out the chart's own values.yaml, and a stack does not. Check its defaults.",
      ]),
    ],
  };
}

function objectOf(source: Reference, { objects }: Lookups) {
  const found = objects.find(source);
  if (found) return found.object;
  throw new Unreadable(
    `chart: init did not find the ${source.kind} ${source.name} in Git. Commit it and run init again, or write the stack by hand.`,
  );
}

function loginNote(spec: Parameters<typeof valueAt>[0]): [unknown, string] {
  return [
    valueAt(spec, 'secretRef'),
    "Not carried over: the login of the chart's repository. The operator gives Lockstep one for that host.",
  ];
}
