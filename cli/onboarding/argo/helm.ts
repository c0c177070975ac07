import * as z from 'zod';
import { parentOf, pathFrom } from '../../../functions/manifests/tree.ts';
import { readDocuments } from '../../../functions/manifests/yaml/documents.ts';
import { isJsonObject, type JsonObject } from '../../../functions/model/json.ts';
import { pinChart } from '../controllers/chart-version.ts';
import { parseValuePath, setValue } from '../controllers/helm-values.ts';
import { addressOf, folderOf, isElsewhere } from '../controllers/origins.ts';
import type { Lookups } from '../controllers/reader.ts';
import { irrelevant, jsonObject, text } from '../controllers/spec.ts';
import { combine, compact, type Draft, sentences } from '../controllers/unit.ts';
import { relativePath } from '../repository.ts';
import type { Expand, Owner } from './owner.ts';

export const helmOptions = z.strictObject({
  releaseName: text.optional(),
  valueFiles: z.array(z.string()).default([]),
  ignoreMissingValueFiles: z.boolean().optional(),
  values: z.string().default(''),
  valuesObject: jsonObject.optional(),
  parameters: z
    .array(z.strictObject({ name: z.string(), value: text.default(''), forceString: z.boolean().optional() }))
    .default([]),
  skipCrds: z.boolean().optional(),
  skipTests: irrelevant,
  skipSchemaValidation: irrelevant,
  passCredentials: irrelevant,
  version: irrelevant,
});
type Options = z.infer<typeof helmOptions>;

interface Chart {
  /** The chart's folder, or for a chart that is fetched, its Application's. */
  path: string;
  chart?: { repository: string; chart: string; version: string };
  owner: Owner;
  expand: Expand;
}

export async function fromChart(given: Options | undefined, source: Chart, lookups: Lookups): Promise<Draft> {
  const options = given ?? helmOptions.parse({});
  const { files, ...ofFiles } = await findValuesFiles(options, source, lookups);
  const { values, ...ofValues } = inlineValues(options, source.expand);
  const { helm: pin, ...pinned } = source.chart
    ? await pinChart(lookups.tools.fetcher, source.chart)
    : { helm: undefined };
  const path = source.chart && files[0] ? parentOf(files[0]) : source.path;
  const helm = {
    ...pin,
    release: options.releaseName || source.owner.name,
    // An empty list keeps a fetched chart from a values.yaml that only happens to lie there.
    ...((pin || files.length > 0) && { valuesFiles: files.map((file) => relativePath(path, file)) }),
    ...compact({ values }),
  };
  return combine({ path, settings: { helm } }, pinned, ofFiles, ofValues, {
    unresolved: sentences([
      options.skipCrds,
      "skipCrds: A stack applies the chart's crds folder. List those CRDs under omit.",
    ]),
  });
}

async function findValuesFiles(
  { valueFiles, ignoreMissingValueFiles }: Options,
  { path, chart, owner, expand }: Chart,
  { repository, origins }: Lookups,
) {
  const files: string[] = [];
  const unresolved: string[] = [];
  for (const written of valueFiles) {
    const [, name, rest = ''] = /^\$([\w-]+)\/(.*)/.exec(written) ?? [];
    const referred = owner.sources.find(({ ref }) => ref && ref === name);
    const within = expand(referred ? rest : written);
    let file = within.startsWith('/') ? folderOf(within) : pathFrom(path, within);
    if (referred) {
      const origin = addressOf(referred.repoURL);
      const root = await origins.rootOf({ origin, path: within });
      const doubts =
        root === undefined
          ? [`valueFiles: ${written}: ${isElsewhere(origin)}`]
          : origins.checkRevision(`$${name}`, referred.targetRevision);
      unresolved.push(...doubts);
      if (root === undefined) continue;
      file = folderOf(within, root);
    } else if (chart && within === 'values.yaml' && files.length === 0) {
      continue;
    }
    const isOutside = (chart && !referred) || /:\/\/|[*?[]/.test(within);
    if (!isOutside && file !== undefined && (await repository.typeOf(file)) === 'file') files.push(file);
    else if (isOutside || !ignoreMissingValueFiles) {
      const shown = written.includes('://') ? addressOf(written.replace(/\?.*/, '')) : written;
      unresolved.push(
        `valueFiles: ${shown} is no file of this repository. Commit it, and list it under helm.valuesFiles.`,
      );
    }
  }
  return { files, unresolved };
}

function inlineValues(
  { values: text, valuesObject, parameters, valueFiles }: Options,
  expand: Expand,
): { values: JsonObject; unresolved: string[] } {
  const { documents, errors } = readDocuments(Buffer.from(valuesObject ? '' : text), '');
  const given = valuesObject ?? documents[0]?.value;
  const values = isJsonObject(given) ? structuredClone(given) : {};
  const unresolved = sentences([errors.length > 0, 'values: They are not valid YAML. Write them under helm.values.']);
  for (const { name, value, forceString } of parameters) {
    const path = parseValuePath(name);
    // Helm changes one item of a list that a file gave, where a stack's values replace the whole list.
    const editsList = valueFiles.length > 0 && path?.some((step) => typeof step === 'number');
    if (path && !editsList) setValue(values, path, expand(value).replace(/\\(.)/gs, '$1'), forceString);
    else unresolved.push(`parameters: Write ${name} under helm.values.`);
  }
  return { values, unresolved };
}
