import type { Stack } from '../config/stacks.ts';
import { surveyHealthScripts } from './health-scripts.ts';
import type { Release } from './helm/release.ts';
import { findKustomizationFiles } from './kustomize/names.ts';
import type { Staging } from './kustomize/staging.ts';
import { loadBuilders } from './load-builders.ts';
import { findManifestFiles } from './plain-folder.ts';
import type { Remotes } from './remote/remotes.ts';
import type { Survey } from './survey.ts';
import { findVariableFiles } from './variables/values.ts';

export type StackSource =
  | { type: 'gone' }
  | { type: 'refused' }
  | { type: 'plain'; files: string[] }
  | { type: 'kustomize'; staging: Staging; isImplied: boolean }
  | { type: 'helm'; release: Release };

/** Finds what a stack is made from, reading no manifest. The survey is left with its inputs and errors. */
export async function findSource(survey: Survey, stack: Stack, remotes?: Remotes): Promise<StackSource> {
  const refuse = (file: string, message: string): StackSource => {
    survey.inputs.add(file);
    survey.errors.push({ file, message });
    return { type: 'refused' };
  };
  const top = await survey.follow(stack.path);
  if (top.type === 'missing') return { type: 'gone' };
  if (top.type === 'refused') return { type: 'refused' };
  if (top.type === 'file') return refuse(top.path, "A stack is a folder. Set the stack's path to this file's folder.");

  await findVariableFiles(survey, stack);
  await surveyHealthScripts(survey, stack);
  // The code for kustomize and Helm is loaded only for a stack that needs it, which keeps a plain plan quick.
  const kustomize = async (resources?: string[]): Promise<StackSource> => {
    const { stageKustomization } = await loadBuilders();
    const options = { namespace: stack.namespace, remotes, resources };
    const staging = await survey.attempt(() => stageKustomization(survey, top.path, options));
    return staging ? { type: 'kustomize', staging, isImplied: resources !== undefined } : { type: 'refused' };
  };
  // With only `lookup`, the key is about the charts of a kustomization.
  const { lookup, ...aboutChart } = stack.helm ?? {};
  const isChart = stack.helm && (!lookup || Object.values(aboutChart).some(Boolean));
  if (!isChart && (await findKustomizationFiles(survey.tree, top.path)).length > 0) {
    survey.inputs.add(top.path);
    return kustomize();
  }
  if (stack.helm || (await survey.tree.children(top.path)).has('Chart.yaml')) {
    const { surveyRelease } = await loadBuilders();
    const release = await survey.attempt(() => surveyRelease(survey, stack, top.path));
    return release ? { type: 'helm', release } : { type: 'refused' };
  }
  const { files, bases } = await findManifestFiles(survey, top.path, stack);
  return bases.length > 0 ? kustomize([...files, ...bases]) : { type: 'plain', files };
}
