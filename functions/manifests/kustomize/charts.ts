import { posix } from 'node:path';
import * as z from 'zod';
import { InputError, type Place } from '../../model/errors.ts';
import { isJsonObject, type Json, listAt, type Path, removeAt, setAt } from '../../model/json.ts';
import { surveyChart } from '../helm/folder.ts';
import { hookEventsOf } from '../helm/hooks.ts';
import { pinOf } from '../helm/pin.ts';
import { checkReleaseName, findValues, pathIn, type Release, type Values } from '../helm/release.ts';
import type { Survey } from '../survey.ts';
import type { Document } from '../yaml/documents.ts';
import { checkSettings } from '../yaml-file.ts';
import type { ChartGenerator } from './chart-generators.ts';
import { findField } from './references.ts';

const entry = z.strictObject({
  name: z.string(),
  repo: z.string().optional(),
  version: z.string().optional(),
  releaseName: z.string().default('release-name'),
  namespace: z.string().optional(),
  valuesFile: z.string().optional(),
  additionalValuesFiles: z.array(z.string()).default([]),
  valuesInline: z.record(z.string(), z.unknown()).optional(),
  valuesMerge: z.enum(['override', 'merge', 'replace']).default('override'),
  includeCRDs: z.boolean().default(false),
  skipHooks: z.boolean().default(false),
  skipTests: z.boolean().default(false),
  apiVersions: z.array(z.string()).default([]),
  kubeVersion: z.string().optional(),
  debug: z.boolean().optional(),
  devel: z.boolean().optional(),
});

const generator = entry.extend({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: z.unknown().optional(),
  chartHome: z.string().optional(),
});

const settings = z.object({
  namespace: z.string().nullish(),
  helmGlobals: z.object({ chartHome: z.string().optional() }).nullish(),
  helmCharts: z.array(entry).nullish(),
});

type Chart = z.infer<typeof entry> & { chartHome?: string; placeOf(...path: Path): Place };

/** A chart of a kustomization. Lockstep renders it, and kustomize reads the result as a file of resources. */
export interface StagedChart {
  release: Release;
  keeps(object: Json): boolean;
}

/** Rewrites the kustomization to list a file in place of each of its charts. Returns the charts by those files. */
export async function stageCharts(
  survey: Survey,
  config: Document,
  generators: ChartGenerator[],
  folder: string,
  stackNamespace: string,
): Promise<[string, StagedChart][]> {
  const { value } = config;
  if (!isJsonObject(value) || (!value.helmCharts && generators.length === 0)) return [];
  for (const chart of listAt(value, 'helmCharts')) dropNulls(chart);
  const { namespace, helmGlobals, helmCharts } = checked(config, settings);
  const charts: Chart[] = [
    ...(helmCharts ?? []).map((chart, index) => ({
      ...chart,
      chartHome: helmGlobals?.chartHome,
      placeOf: (...path: Path) => config.placeOf(['helmCharts', index, ...path]),
    })),
    ...generators
      .flatMap(({ charts }) => charts)
      .map((document) => {
        dropNulls(document.value);
        return { ...checked(document, generator), placeOf: (...path: Path) => document.placeOf(path) };
      }),
  ];

  async function stage({ placeOf, ...chart }: Chart, index: number): Promise<[string, StagedChart]> {
    const { name, repo, version, releaseName, valuesFile, valuesInline } = chart;
    checkReleaseName(releaseName, placeOf('releaseName'), 'Correct it.');
    // Where kustomize keeps a chart that it has pulled. One that is there is not pulled again.
    const home = posix.join(chart.chartHome ?? 'charts', repo && version ? `${name}-${version}` : '');
    const path = pathIn(folder, posix.join(home, name), placeOf('name'));
    const source =
      repo && (await survey.follow(path)).type === 'missing'
        ? pinOf(repo, name, version, placeOf('version'))
        : await surveyChart(survey, path, placeOf('name'));

    const file = valuesFile ? await findValues(survey, folder, valuesFile, placeOf('valuesFile')) : 'defaults';
    const inline = { value: valuesInline as Json, placeOf: (path: Path = []) => placeOf('valuesInline', ...path) };
    const orders: Record<typeof chart.valuesMerge, Values[]> = {
      override: [file, inline],
      merge: [inline, file],
      replace: [inline],
    };
    const additional = await Promise.all(
      chart.additionalValuesFiles.map((each, at) =>
        findValues(survey, folder, each, placeOf('additionalValuesFiles', at)),
      ),
    );
    const release: Release = {
      chart: source,
      name: releaseName,
      namespace: chart.namespace || namespace || stackNamespace,
      values: [
        ...(Object.keys(valuesInline ?? {}).length > 0 ? orders[chart.valuesMerge] : ([file] as const)),
        ...additional,
      ],
      includeCrds: chart.includeCRDs,
      kubeVersion: chart.kubeVersion,
      apiVersions: chart.apiVersions,
    };
    const isSkipped = (event: string) => chart.skipHooks || (chart.skipTests && event.startsWith('test'));
    return [posix.join(folder, fileOf(index)), { release, keeps: (object) => !hookEventsOf(object).some(isSkipped) }];
  }

  const staged = await Promise.all(charts.map(stage));
  const resources = findField(value, 'resources')[0]?.at ?? ['resources'];
  setAt(value, resources, [...listAt(value, ...resources), ...charts.map((_, index) => `./${fileOf(index)}`)]);
  delete value.helmCharts;
  for (const { at } of generators.toReversed()) removeAt(value, at);
  return staged;
}

const fileOf = (index: number) => `.lockstep-chart-${index}.yaml`;

/** To kustomize, a key without a value is absent. */
function dropNulls(chart: Json): void {
  if (isJsonObject(chart)) for (const key in chart) if (chart[key] === null) delete chart[key];
}

function checked<Schema extends z.ZodType>(document: Document, schema: Schema): z.output<Schema> {
  const result = checkSettings(document, schema);
  if ('problems' in result) throw new InputError(result.problems);
  return result.data;
}
