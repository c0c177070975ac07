import { isDeepStrictEqual } from 'node:util';
import type { Resource } from '../../kubernetes/discovery.ts';
import { textAt } from '../../model/json.ts';
import type { Tools } from '../rendering.ts';
import type { Tree } from '../tree.ts';
import { formatDocuments } from '../yaml/format.ts';
import type { Answers } from './answers.ts';
import { findCallers, namesOf } from './callers.ts';
import { withLaterClock, withNextRevision } from './calls.ts';
import { apiNames, definedBy, withoutOwnCrds } from './capabilities.ts';
import { type Chart, loadChart } from './chart.ts';
import { nameHooks } from './hooks.ts';
import { chartFolder, layOut } from './layout.ts';
import { type Rendered, readOutput } from './output.ts';
import { explainRefusal, Refused } from './refusal.ts';
import type { Release, Values } from './release.ts';
import { withoutRepeats } from './repeats.ts';

interface Templated {
  documents: Rendered[];
  /** The same, rendered once more. It is the very same list if Helm's output did not differ. */
  again: Rendered[];
  /** The objects, as `Kind/name`, that Helm would name differently at each upgrade. */
  perRevision: Set<string>;
  warnings: string[];
}

/** Always renders a first install, so that the output is the same before and after an apply. */
export async function templateRelease(
  release: Release,
  tree: Tree,
  tools: Tools,
  answers?: Answers,
): Promise<Templated> {
  const [chart, target] = await Promise.all([loadChart(release.chart, tree, tools.fetcher), tools.target?.()]);
  const layout = layOut(chart);
  const values = await Promise.all(
    release.values.map(async (each, index) => [`values/${index}.yaml`, await readValues(each, chart, tree)] as const),
  );
  const isSkipped = (path: string) => release.skipsSchema && path.endsWith('/values.schema.json');
  const files = new Map([...layout.files, ...values].filter(([path]) => !isSkipped(path)));

  const callers = findCallers(files);
  const laterFiles = withLaterClock(files);

  async function run(resources: Resource[], chartFiles: Map<string, Uint8Array>): Promise<string> {
    const render = (files: Map<string, Uint8Array>) =>
      tools.renderer({
        tool: 'helm',
        folder: chartFolder,
        files,
        release: release.name,
        namespace: release.namespace,
        valuesFiles: values.map(([path]) => path),
        includeCrds: release.includeCrds,
        capabilities: {
          kubeVersion: release.kubeVersion ?? target?.version,
          apiVersions: [...apiNames(resources), ...release.apiVersions],
        },
      });
    const answer = await (answers && callers.size > 0
      ? answers.render(chartFiles, callers, render)
      : render(chartFiles));
    if ('output' in answer) return answer.output;
    throw new Refused(await explainRefusal(answer.refusal, { release, chart, layout, tree }));
  }
  const read = (output: string) => readOutput(output, layout, chart.place);
  const definitionsIn = (documents: Rendered[]) => definedBy(documents.map(({ value }) => value));

  // A chart can ask whether its own CRDs are served, and the answer must not change when they are applied.
  async function runTwice(): Promise<[Rendered[], Rendered[]]> {
    const before = target ? withoutOwnCrds(target) : [];
    const output = await run(before, files);
    const first = read(output);
    const after = [...(target?.resources ?? []), ...definitionsIn(first)];
    const laterOutput = await run(after, laterFiles);
    if (laterOutput === output) return [first, first];
    const later = read(laterOutput);
    if (isDeepStrictEqual(apiNames(before), apiNames(after))) return [first, later];
    // Some charts declare a CRD only while it is missing. The others get to use theirs at once.
    const kept = apiNames(definitionsIn(later));
    return apiNames(definitionsIn(first)).every((name) => kept.includes(name))
      ? [read(await run(after, files)), later]
      : [first, read(await run(before, laterFiles))];
  }

  async function namedByRevision(documents: Rendered[]): Promise<Set<string>> {
    const upgraded = withNextRevision(files);
    if (!upgraded) return new Set();
    const namesIn = (all: Rendered[]) =>
      all.map(({ value }) => `${textAt(value, 'kind')}/${textAt(value, 'metadata', 'name')}`);
    const lasting = namesIn(read(await run([...(target?.resources ?? []), ...definitionsIn(documents)], upgraded)));
    return new Set(namesIn(documents).filter((name) => !lasting.includes(name)));
  }

  const [first, second] = await runTwice();
  nameHooks(release.name, [first, second]);
  const { documents, warnings } = withoutRepeats(first, release.namespace);
  return {
    documents,
    again: second === first ? documents : withoutRepeats(second, release.namespace).documents,
    perRevision: await namedByRevision(documents),
    warnings: [...layout.warnings, ...warnings, ...(answers ? [] : warnOfLookup(namesOf(callers, layout)))],
  };
}

function warnOfLookup(callers: string[]): string[] {
  if (callers.length === 0) return [];
  const more = callers.length > 3 ? ` and ${callers.length - 3} more` : '';
  return [
    `The chart calls lookup, which finds nothing here, so it renders as if the cluster were empty: ${callers.slice(0, 3).join(', ')}${more}.`,
  ];
}

async function readValues(values: Values, chart: Chart, tree: Tree): Promise<Uint8Array> {
  if (values === 'defaults') return chart.files.get('values.yaml') ?? new Uint8Array();
  if ('value' in values) return Buffer.from(formatDocuments([values]));
  return values.bytes ?? tree.read(values.file);
}
