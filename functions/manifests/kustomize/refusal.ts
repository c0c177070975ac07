import { posix } from 'node:path';
import type { Place, Problem } from '../../model/errors.ts';
import { isJsonObject, type Json, type Path } from '../../model/json.ts';
import type { RenderAnswer } from '../../ports/renderer.ts';
import { causes } from './causes.ts';
import type { Edit } from './edits.ts';
import type { Staging } from './staging.ts';

const unknownCause =
  "kustomize cannot build this. Its own message may quote a secret, so run `kubectl kustomize` in the stack's folder to read it.";
const unknownInEdit =
  'kustomize cannot apply this. Its own message may quote a secret, so copy this into a kustomization and run `kubectl kustomize` to read it.';

/** kustomize does not say which patch failed, so this finds the first of the stack's edits that brings the same refusal. */
export async function blame(
  refusal: string,
  staging: Staging,
  build: (edits: Edit[]) => Promise<RenderAnswer>,
): Promise<Problem> {
  const problem = explainRefusal(refusal, staging);
  let [low, high] = [0, staging.edits.length];
  while (low < high) {
    const count = Math.floor((low + high) / 2);
    const answer = await build(staging.edits.slice(0, count));
    if ('refusal' in answer && explainRefusal(answer.refusal, staging).message === problem.message) high = count;
    else low = count + 1;
  }
  const culprit = staging.edits[high - 1];
  const isInComponent = problem.file !== staging.configs.get(staging.top)?.[0]?.placeOf().file;
  if (!culprit || (culprit.key === 'components' && isInComponent)) return problem;
  return { message: problem.message === unknownCause ? unknownInEdit : problem.message, ...culprit.placeOf() };
}

/** kustomize quotes literals, patches and whole objects, so its text is only ever recognised and never passed on. */
function explainRefusal(refusal: string, staging: Staging): Problem {
  const folder = [...refusal.matchAll(/(?:accumulation of|target for) path '([^']*)'/g)].at(-1)?.[1] ?? staging.folder;
  const inFolder = (path: string) => posix.dirname(path) === (folder || '.');
  const config = [...staging.configs].find(([path]) => inFolder(path))?.[1][0];
  const placeOf = (path?: Path): Place => {
    const place = config?.placeOf(path) ?? { file: staging.file };
    return path ? place : { file: place.file };
  };

  for (const { pattern, message, blame } of causes) {
    const match = pattern.exec(refusal);
    if (!match) continue;
    const group = match[1] ?? '';
    const patchFile = /\[path: "([^"]+)"\]/.exec(refusal)?.[1];
    const culprit =
      search(config?.value, (key, value) => key === 'path' && value === patchFile) ??
      search(config?.value, (key, value) => blame?.(key, value, group) ?? false);
    return { message: message.replace('$1', () => readable(group)), ...placeOf(culprit) };
  }
  return { message: unknownCause, ...placeOf() };
}

/** `Deployment.v1.apps/web.[noNs]` becomes `Deployment/web`. */
function readable(group: string): string {
  const [, kind, name, namespace] = /^([\w[\]]+)\.[^/]*\.[^/]*\/(.*)\.([^.]+)$/.exec(group) ?? [];
  return kind ? [kind, namespace, name].filter((part) => !part?.startsWith('[no')).join('/') || 'as written' : group;
}

function search(value: Json | undefined, test: (key: string, value: Json | undefined) => boolean): Path | undefined {
  const children = Array.isArray(value) ? [...value.entries()] : Object.entries(isJsonObject(value) ? value : {});
  for (const [step, child] of children) {
    const below = test(String(step), child) ? [] : search(child, test);
    if (below) return [step, ...below];
  }
  return undefined;
}
