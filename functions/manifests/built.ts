import pMap from 'p-map';
import type { Stack } from '../config/stacks.ts';
import type { Manifest } from '../model/object.ts';
import type { Finish } from './finish.ts';
import { findRandomFields } from './helm/random.ts';
import type { Release } from './helm/release.ts';
import { templateRelease } from './helm/template.ts';
import { buildKustomization } from './kustomize/build.ts';
import type { Staging } from './kustomize/staging.ts';
import type { Rendering, Tools } from './rendering.ts';
import type { Tree } from './tree.ts';

// The stacks that Helm or kustomize builds.

export { surveyRelease } from './helm/release.ts';
export { stageKustomization } from './kustomize/staging.ts';

export async function renderChart(
  tree: Tree,
  release: Release,
  stack: Stack,
  tools: Tools,
  finish: Finish,
): Promise<Rendering> {
  const { documents, again, warnings } = await templateRelease(release, tree, tools);
  const rendering = withWarnings(await finish(documents, []), warnings);
  return again === documents ? rendering : checkAgainst((await finish(again, [])).manifests, rendering, stack, tools);
}

export async function renderKustomization(
  tree: Tree,
  staging: Staging,
  stack: Stack,
  tools: Tools,
  finish: Finish,
): Promise<Rendering> {
  const charts = await pMap(
    staging.charts,
    async ([path, { release, keeps }]) => ({ path, keeps, ...(await templateRelease(release, tree, tools)) }),
    { concurrency: 1 },
  );
  const build = (which: 'documents' | 'again') => {
    const outputs = charts.map(
      (chart) => [chart.path, chart[which].filter(({ value }) => chart.keeps(value))] as const,
    );
    return buildKustomization(tree, staging, new Map(outputs), tools.renderer, finish);
  };
  const rendering = withWarnings(await build('documents'), charts.flatMap(({ warnings }) => warnings).sort());
  if (rendering.errors.length > 0 || charts.every(({ documents, again }) => again === documents)) return rendering;
  // A patch may fix a random field or rename its object, so it is kustomize's output that is compared.
  return checkAgainst((await build('again')).manifests, rendering, stack, tools);
}

async function checkAgainst(again: Manifest[], rendering: Rendering, stack: Stack, tools: Tools): Promise<Rendering> {
  const random = findRandomFields(rendering.manifests, again, stack, (await tools.target?.())?.resources ?? []);
  return { ...rendering, errors: [...rendering.errors, ...random] };
}

function withWarnings(rendering: Rendering, warnings: string[]): Rendering {
  return { ...rendering, warnings: [...warnings, ...rendering.warnings] };
}
