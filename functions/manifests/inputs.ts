import type { Stack } from '../config/stacks.ts';
import type { Json } from '../model/json.ts';
import { surveyHealthScripts } from './health-scripts.ts';
import type { Release } from './helm/release.ts';
import { findKustomizationFiles } from './kustomize/names.ts';
import type { Staging } from './kustomize/staging.ts';
import { loadBuilders } from './load-builders.ts';
import { findManifestFiles } from './plain-folder.ts';
import type { Remotes } from './remote/remotes.ts';
import { placeOfKey } from './stack-places.ts';
import type { Survey } from './survey.ts';
import { findVariableFiles } from './variables/values.ts';
import type { Document } from './yaml/documents.ts';

type StackSource =
  | { type: 'gone' }
  | { type: 'refused' }
  | { type: 'plain'; files: string[] }
  | { type: 'kustomize'; staging: Staging; isImplied: boolean }
  | { type: 'helm'; release: Release; staging?: Staging };

/** Finds what a stack is made from, reading no manifest. The survey is left with its inputs and errors. */
export async function findSource(survey: Survey, stack: Stack, remotes?: Remotes): Promise<StackSource> {
  const refuse = (file: string, message: string): StackSource => {
    survey.inputs.add(file);
    survey.errors.push({ file, message });
    return { type: 'refused' };
  };
  if (stack.retired) return { type: 'plain', files: [] };
  const top = await survey.follow(stack.path);
  if (top.type === 'missing') return { type: 'gone' };
  if (top.type === 'refused') return { type: 'refused' };
  if (top.type === 'file') return refuse(top.path, "A stack is a folder. Set the stack's path to this file's folder.");

  await findVariableFiles(survey, stack);
  await surveyHealthScripts(survey, stack);
  // The code for kustomize and Helm is loaded only for a stack that needs it, which keeps a plain plan quick.
  const stage = async (resources?: string[]) => {
    const { stageKustomization } = await loadBuilders();
    const options = { namespace: stack.namespace, remotes, resources, kustomize: kustomizeKeyOf(stack) };
    return survey.attempt(() => stageKustomization(survey, top.path, options));
  };
  const kustomize = async (resources?: string[]): Promise<StackSource> => {
    const staging = await stage(resources);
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
    const staging = stack.kustomize && (await stage([]));
    return release ? { type: 'helm', release, staging } : { type: 'refused' };
  }
  const { files, bases } = await findManifestFiles(survey, top.path, stack);
  return bases.length > 0 || stack.kustomize ? kustomize([...files, ...bases]) : { type: 'plain', files };
}

/** A copy, because staging rewrites its paths. */
function kustomizeKeyOf(stack: Stack): Document | undefined {
  const placeOf: Document['placeOf'] = (path) => placeOfKey(stack, 'kustomize', path);
  return stack.kustomize && { value: structuredClone(stack.kustomize) as Json, placeOf };
}
