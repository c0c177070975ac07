import type { Stack } from '../../config/stacks.ts';
import type { Place } from '../../model/errors.ts';
import { InputError } from '../../model/errors.ts';
import type { Json, Path } from '../../model/json.ts';
import { placeOfKey } from '../stack-places.ts';
import type { Survey } from '../survey.ts';
import { leavesRepository, pathFrom } from '../tree.ts';
import type { Document } from '../yaml/documents.ts';
import { type ChartFolder, surveyChart } from './folder.ts';
import { type ChartPin, pinOf } from './pin.ts';

/** A file of the repository, with its `bytes` once decrypted; values written in place; or the chart's own values.yaml. */
export type Values = { file: string; bytes?: Uint8Array } | Document | 'defaults';

/** A chart and all that it is rendered with. Nothing has been fetched yet. */
export interface Release {
  chart: ChartFolder | ChartPin;
  name: string;
  namespace: string;
  /** A later one overrides an earlier one. */
  values: Values[];
  includeCrds: boolean;
  skipsSchema?: boolean;
  /** Overrides the cluster's. */
  kubeVersion?: string;
  /** Beside the cluster's. */
  apiVersions: string[];
}

/** The release that a stack's entry describes. `folder` is the stack's, with its links followed. */
export async function surveyRelease(survey: Survey, stack: Stack, folder: string): Promise<Release> {
  const { chart, repository, version, release = stack.name, valuesFiles, values } = stack.helm ?? {};
  const placeOf = (...path: Path) => placeOfKey(stack, 'helm', path);
  const refusal = (key: string, message: string) => new InputError({ message, ...placeOf(key) });
  if (repository && !chart) throw refusal('repository', "Add chart, with the chart's name in this repository.");
  if (version && !repository)
    throw refusal('version', 'Only a chart from a repository takes a version. Add repository, or remove this.');
  checkReleaseName(release, placeOf('release'), "Set helm.release on the stack's entry.");

  const source =
    repository && chart
      ? pinOf(repository, chart, version, placeOf(version ? 'version' : 'repository'))
      : await surveyChart(survey, pathIn(folder, chart ?? '', placeOf('chart')), placeOf('chart'));
  const hasOwnValues = chart && !valuesFiles && (await survey.follow(`${folder}/values.yaml`)).type !== 'missing';
  const files = await Promise.all(
    (valuesFiles ?? (hasOwnValues ? ['values.yaml'] : [])).map((file, at) =>
      findValues(survey, folder, file, placeOf('valuesFiles', at)),
    ),
  );
  const inline = values ? [{ value: values as Json, placeOf: (path: Path = []) => placeOf('values', ...path) }] : [];
  return {
    chart: source,
    name: release,
    namespace: stack.namespace,
    values: [...files, ...inline],
    includeCrds: true,
    apiVersions: [],
  };
}

export function checkReleaseName(name: string, place: Place, remedy: string): void {
  if (name.length <= 53 && name.split('.').every((part) => /^[a-z\d]([a-z\d-]*[a-z\d])?$/.test(part))) return;
  const message = `"${name}" cannot name a release, which takes up to 53 lower-case letters, digits, "-" and ".". ${remedy}`;
  throw new InputError({ message, ...place });
}

export function pathIn(folder: string, written: string, place: Place): string {
  if (written.includes('://')) {
    throw new InputError({
      message: 'A path is expected here, and this is an address. Name a file or a folder of the repository.',
      ...place,
    });
  }
  const path = pathFrom(folder, written);
  if (path === undefined) throw new InputError({ message: leavesRepository, ...place });
  return path;
}

export async function findValues(survey: Survey, folder: string, written: string, place: Place): Promise<Values> {
  const path = pathIn(folder, written, place);
  const found = await survey.follow(path);
  if (found.type === 'file') return { file: found.path };
  throw new InputError(
    found.type === 'refused'
      ? found.problem
      : { message: `There is no values file ${path}. Correct the path, or commit the file.`, ...place },
  );
}
