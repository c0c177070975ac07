import { findKustomizationFiles } from '../../functions/manifests/kustomize/names.ts';
import { stageKustomization } from '../../functions/manifests/kustomize/staging.ts';
import { Survey } from '../../functions/manifests/survey.ts';
import { isWithin, type Tree } from '../../functions/manifests/tree.ts';
import type { Findings } from './proposal.ts';

interface Folder {
  path: string;
  kustomization?: string;
  chart?: string;
  manifests: string[];
  /** YAML and JSON files that hold something else. */
  others: string[];
}

const skipped = /^(\..*|node_modules|vendor)$/;
// These tools' own settings look like manifests.
const toolSettings = /^apiVersion: *["']?(skaffold|backstage\.io|eksctl\.io|kind\.x-k8s\.io|k3d\.io)\//m;

/** The charts, the kustomizations that nothing includes, and the folders of plain manifests. */
export async function findDeployable(tree: Tree): Promise<{ paths: string[] } & Pick<Findings, 'leftOut'>> {
  const folders = await walk(tree, '');
  const included = await includedFiles(tree, folders);
  const paths: string[] = [];
  const leftOut: Findings['leftOut'] = [];
  // Whatever lies below one of these is a part of it, or a leftover.
  const covered: string[] = [];

  for (const { path, kustomization, chart, manifests } of folders) {
    const isCovered = covered.some((top) => isWithin(top, path));
    if (kustomization) {
      covered.push(path);
      const isComponent = /^kind: *["']?Component\b/m.test(await textOf(tree, kustomization));
      if (!included.has(kustomization) && !isComponent) paths.push(path);
    } else if (chart) {
      const isLibrary = /^type: *["']?library\b/m.test(await textOf(tree, chart));
      if (!included.has(chart) && !isLibrary) paths.push(path);
    } else if (!isCovered && manifests.some((file) => !included.has(file))) {
      const obstacle = obstacleBelow(path, folders);
      if (obstacle) {
        const reason = `It holds manifests, but a stack there would read ${obstacle} too. Give them a folder of their own.`;
        leftOut.push({ path, reason });
      } else {
        covered.push(path);
        paths.push(path);
      }
    }
  }
  return { paths, leftOut };
}

/** The text of every YAML file, by its path. */
export async function readYamlTexts(
  tree: Tree,
  folder = '',
  texts = new Map<string, string>(),
): Promise<Map<string, string>> {
  for (const [name, { type, path }] of await tree.children(folder)) {
    if (type === 'folder' && !skipped.test(name)) await readYamlTexts(tree, path, texts);
    if (type === 'file' && /\.ya?ml$/i.test(name)) texts.set(path, await textOf(tree, path));
  }
  return texts;
}

/** Each folder comes before those below it. Links are not followed, or a folder would be found twice. */
async function walk(tree: Tree, path: string): Promise<Folder[]> {
  const children = await tree.children(path);
  const [kustomization] = await findKustomizationFiles(tree, path);
  const folder: Folder = { path, kustomization, chart: children.get('Chart.yaml')?.path, manifests: [], others: [] };
  if (folder.chart) return [folder];
  const below: Folder[] = [];
  for (const [name, entry] of children) {
    if (entry.type === 'folder' && !skipped.test(name)) below.push(...(await walk(tree, entry.path)));
    if (entry.type !== 'file' || kustomization || !/\.(ya?ml|json)$/i.test(name)) continue;
    const text = await textOf(tree, entry.path);
    if (looksLikeManifest(text) && !name.startsWith('.')) folder.manifests.push(entry.path);
    else if (/^\s*[^\s#-]|^- /m.test(text)) folder.others.push(entry.path);
  }
  return [folder, ...below];
}

/** It is not parsed, so that a manifest with a mistake still gets its stack, and then its error. */
function looksLikeManifest(text: string): boolean {
  const has = (key: string) => new RegExp(`^${key}:|"${key}" *:`, 'm').test(text);
  return has('apiVersion') && has('kind') && !toolSettings.test(text);
}

async function includedFiles(tree: Tree, folders: Folder[]): Promise<Set<string>> {
  const included = new Set<string>();
  for (const { path, kustomization } of folders) {
    if (!kustomization) continue;
    const survey = new Survey(tree);
    await stageKustomization(survey, path);
    for (const file of survey.inputs) if (file !== kustomization) included.add(file);
  }
  return included;
}

/** A plain stack reads all that lies below its folder. */
function obstacleBelow(top: string, folders: Folder[]): string | undefined {
  const below = folders.filter(({ path }) => isWithin(top, path));
  return below.flatMap(({ kustomization, chart, others }) => kustomization ?? chart ?? others)[0];
}

async function textOf(tree: Tree, file: string): Promise<string> {
  const found = await tree.follow(file);
  return found.type === 'file' ? new TextDecoder().decode(await tree.read(found.path)) : '';
}
