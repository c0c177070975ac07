import { objectAt, textAt } from './json.ts';
import type { KubeObject } from './object.ts';

// What people write on an object to steer Lockstep. What they wrote for Helm, Argo CD or Flux keeps its meaning.
export const pruneAnnotation = 'lockstep.dev/prune';
export const replaceAnnotation = 'lockstep.dev/replace';
export const dependsOnAnnotation = 'lockstep.dev/depends-on';
export const waveAnnotation = 'argocd.argoproj.io/sync-wave';

const syncOptions = 'argocd.argoproj.io/sync-options';
const flux = 'kustomize.toolkit.fluxcd.io/';

export function annotationOf(object: KubeObject, name: string): string | undefined {
  return textAt(object, 'metadata', 'annotations', name);
}

/** The items of a comma-separated annotation. */
export function listIn(object: KubeObject, name: string): string[] {
  const items = annotationOf(object, name)?.split(/[,\n]/) ?? [];
  return items.map((item) => item.trim()).filter(Boolean);
}

export function prunePolicyOf(object: KubeObject): 'keep' | 'allow' | undefined {
  const policy = annotationOf(object, pruneAnnotation);
  if (policy === 'keep' || policy === 'allow') return policy;
  const isKept =
    annotationOf(object, 'helm.sh/resource-policy')?.trim().toLowerCase() === 'keep' ||
    listIn(object, syncOptions).some((option) => option === 'Prune=false' || option === 'Delete=false') ||
    fluxSays(object, 'prune', 'disabled') ||
    fluxSays(object, 'reconcile', 'disabled') ||
    fluxSays(object, 'ssa', 'ignore');
  return isKept ? 'keep' : undefined;
}

export function mayBeReplaced(object: KubeObject): boolean {
  return (
    annotationOf(object, replaceAnnotation) === 'allow' ||
    listIn(object, syncOptions).includes('Force=true') ||
    fluxSays(object, 'force', 'enabled')
  );
}

export function waveOf(object: KubeObject): number | undefined {
  const wave = annotationOf(object, waveAnnotation);
  return wave === undefined ? undefined : Number(wave);
}

// Flux takes a label as well as an annotation, in any letter case.
function fluxSays(object: KubeObject, directive: string, value: string): boolean {
  return ['annotations', 'labels'].some(
    (map) => textAt(object, 'metadata', map, flux + directive)?.toLowerCase() === value,
  );
}

// These need no warning: Lockstep follows them, behaves that way anyway, or they only carry information.
const harmlessOptions = ['Prune=false', 'Delete=false', 'Force=true', 'ServerSideApply=true', 'PruneLast=true'];
const harmlessKeys =
  /\/(sync-options|sync-wave|hook|hook-delete-policy|tracking-id|instance|secret-type|prune|force|substitute|decrypt|name|namespace)$/;

/** What the object asks of Argo CD or Flux, and Lockstep does not do. */
export function unheededDirectives(object: KubeObject): string[] {
  const entries = ['annotations', 'labels'].flatMap((map) => Object.entries(objectAt(object, 'metadata', map) ?? {}));
  const others = entries.filter(
    ([key]) => /^(argocd\.argoproj\.io|(kustomize|helm)\.toolkit\.fluxcd\.io)\//.test(key) && !harmlessKeys.test(key),
  );
  const options = listIn(object, syncOptions).filter((option) => !harmlessOptions.includes(option));
  return [...options.map((option) => `${syncOptions}: ${option}`), ...others.map(([key, value]) => `${key}: ${value}`)];
}
