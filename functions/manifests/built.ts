import { posix } from 'node:path';
import pMap from 'p-map';
import type { Stack } from '../config/stacks.ts';
import type { Manifest } from '../model/object.ts';
import type { Finish } from './finish.ts';
import type { Answers } from './helm/answers.ts';
import { decrypting } from './helm/decrypting.ts';
import type { Unseal } from './helm/encrypted-values.ts';
import { withLookups } from './helm/lookups.ts';
import type { Rendered } from './helm/output.ts';
import { postRender } from './helm/post-render.ts';
import type { Release } from './helm/release.ts';
import { withHookForms } from './helm/repeats.ts';
import { templateRelease } from './helm/template.ts';
import { buildKustomization } from './kustomize/build.ts';
import type { Staging } from './kustomize/staging.ts';
import type { Rendering, Tools, UncheckedRendering } from './rendering.ts';
import type { Tree } from './tree.ts';
import type { Document } from './yaml/documents.ts';

// The stacks that Helm or kustomize builds.

export { surveyRelease } from './helm/release.ts';
export { stageKustomization } from './kustomize/staging.ts';

const chartOutput = '.lockstep-chart.yaml';

export async function renderChart(
  tree: Tree,
  { release, staging }: { release: Release; staging?: Staging },
  stack: Stack,
  tools: Tools,
  finish: Finish,
): Promise<Rendering> {
  const asIs = (documents: Document[]) => finish(documents, []);
  const buildWith = (staging: Staging) => (documents: Document[]) => {
    const output = new Map([[posix.join(staging.folder, chartOutput), documents]]);
    const top = { value: { resources: [`./${chartOutput}`] }, placeOf: () => ({ file: staging.file }) };
    const configs = new Map(staging.configs).set(staging.top, [top]);
    return buildKustomization(tree, { ...staging, configs }, output, tools.renderer, finish);
  };
  async function render(unseal: Unseal, answers?: Answers): Promise<UncheckedRendering> {
    const { documents, again, perRevision, warnings } = await templateRelease(unseal(release), tree, tools, answers);
    const finished = async (each: Rendered[]) => {
      const rendering = await (staging ? postRender(each, buildWith(staging), asIs) : asIs(each));
      return { ...rendering, manifests: withHookForms(rendering.manifests, release.namespace) };
    };
    const rendering = withWarnings(markPerRevision(await finished(documents), [perRevision]), warnings);
    return again === documents ? rendering : { ...rendering, again: (await finished(again)).manifests };
  }
  return withLookups(await decrypting(render, { releases: [release], tree, stack }, tools), stack, tools);
}

export async function renderKustomization(
  tree: Tree,
  staging: Staging,
  stack: Stack,
  tools: Tools,
  finish: Finish,
): Promise<Rendering> {
  const releases = [...staging.charts.values()].map(({ release }) => release);
  const render = (unseal: Unseal, answers?: Answers) =>
    buildWithCharts(tree, staging, { ...tools, unseal, answers }, finish);
  return withLookups(await decrypting(render, { releases, tree, stack }, tools), stack, tools);
}

async function buildWithCharts(
  tree: Tree,
  staging: Staging,
  tools: Tools & { unseal: Unseal; answers?: Answers },
  finish: Finish,
): Promise<UncheckedRendering> {
  const charts = await pMap(
    staging.charts,
    async ([path, { release, keeps }]) => ({
      path,
      keeps,
      ...(await templateRelease(tools.unseal(release), tree, tools, tools.answers)),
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
  return { ...rendering, again: (await build('again')).manifests };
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
