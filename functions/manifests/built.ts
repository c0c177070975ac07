import pMap from 'p-map';
import type { Stack } from '../config/stacks.ts';
import type { Manifest } from '../model/object.ts';
import type { Finish } from './finish.ts';
import type { Answers } from './helm/answers.ts';
import { withLookups } from './helm/lookups.ts';
import { findRandomFields } from './helm/random.ts';
import type { Release } from './helm/release.ts';
import { withHookForms } from './helm/repeats.ts';
import { templateRelease } from './helm/template.ts';
import { buildKustomization } from './kustomize/build.ts';
import type { Staging } from './kustomize/staging.ts';
import type { Rendering, Tools } from './rendering.ts';
import type { Tree } from './tree.ts';
import type { Document } from './yaml/documents.ts';

// The stacks that Helm or kustomize builds.

export { surveyRelease } from './helm/release.ts';
export { stageKustomization } from './kustomize/staging.ts';

export function renderChart(
  tree: Tree,
  release: Release,
  stack: Stack,
  tools: Tools,
  finish: Finish,
): Promise<Rendering> {
  async function render(answers?: Answers): Promise<Rendering> {
    const { documents, again, perRevision, warnings } = await templateRelease(release, tree, tools, answers);
    const finished = async (each: Document[]) => {
      const rendering = await finish(each, []);
      return { ...rendering, manifests: withHookForms(rendering.manifests, release.namespace) };
    };
    const rendering = withWarnings(markPerRevision(await finished(documents), [perRevision]), warnings);
    return again === documents ? rendering : checkAgainst((await finished(again)).manifests, rendering, stack, tools);
  }
  return withLookups(render, stack, tools);
}

export function renderKustomization(
  tree: Tree,
  staging: Staging,
  stack: Stack,
  tools: Tools,
  finish: Finish,
): Promise<Rendering> {
  return withLookups((answers) => buildWithCharts(tree, staging, stack, { ...tools, answers }, finish), stack, tools);
}

async function buildWithCharts(
  tree: Tree,
  staging: Staging,
  stack: Stack,
  tools: Tools & { answers?: Answers },
  finish: Finish,
): Promise<Rendering> {
  const charts = await pMap(
    staging.charts,
    async ([path, { release, keeps }]) => ({
      path,
      keeps,
      ...(await templateRelease(release, tree, tools, tools.answers)),
    }),
    { concurrency: 1 },
  );
  const build = (which: 'documents' | 'again') => {
    const outputs = charts.map(
      (chart) => [chart.path, chart[which].filter(({ value }) => chart.keeps(value))] as const,
    );
    return buildKustomization(tree, staging, new Map(outputs), tools.renderer, finish);
  };
  const rendering = withWarnings(
    markPerRevision(
      await build('documents'),
      charts.map(({ perRevision }) => perRevision),
    ),
    charts.flatMap(({ warnings }) => warnings).sort(),
  );
  if (rendering.errors.length > 0 || charts.every(({ documents, again }) => again === documents)) return rendering;
  // A patch may fix a random field or rename its object, so it is kustomize's output that is compared.
  return checkAgainst((await build('again')).manifests, rendering, stack, tools);
}

async function checkAgainst(again: Manifest[], rendering: Rendering, stack: Stack, tools: Tools): Promise<Rendering> {
  const random = findRandomFields(rendering.manifests, again, stack, (await tools.target?.())?.resources ?? []);
  return { ...rendering, errors: [...rendering.errors, ...random] };
}

function markPerRevision(rendering: Rendering, names: Set<string>[]): Rendering {
  const isNamed = ({ object }: Manifest) => names.some((each) => each.has(`${object.kind}/${object.metadata.name}`));
  return {
    ...rendering,
    manifests: rendering.manifests.map((each) => (isNamed(each) ? { ...each, isPerRevision: true } : each)),
  };
}

function withWarnings(rendering: Rendering, warnings: string[]): Rendering {
  return { ...rendering, warnings: [...warnings, ...rendering.warnings] };
}
