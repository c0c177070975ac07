import { textAt } from '../../../functions/model/json.ts';
import { type KubeObject, typeOf } from '../../../functions/model/object.ts';

const unitTypes = /^(Application(Set)?\.argoproj\.io|Kustomization\.kustomize\.toolkit\.fluxcd\.io)$/;

export function isUnit(object: KubeObject, helmReleases = false): boolean {
  const type = typeOf(object);
  return unitTypes.test(type) || (helmReleases && type === 'HelmRelease.helm.toolkit.fluxcd.io');
}

/** Whether lockstep.yaml takes the object's place. Once HelmReleases are stacks, nothing needs any of Flux's objects. */
export function isReplaced(object: KubeObject, helmReleases = false): boolean {
  return isUnit(object) || typeOf(object) === 'AppProject.argoproj.io' || (helmReleases && belongsToFlux(object));
}

/** Flux's own kinds, and the controllers that its bootstrap commits. Their namespace may hold other things too. */
function belongsToFlux(object: KubeObject): boolean {
  const isPart = textAt(object, 'metadata', 'labels', 'app.kubernetes.io/part-of') === 'flux';
  const isInstalled = isPart && textAt(object, 'metadata', 'labels', 'app.kubernetes.io/instance') === 'flux-system';
  return /\.(toolkit|extensions)\.fluxcd\.io$/.test(typeOf(object)) || (isInstalled && object.kind !== 'Namespace');
}

/** By its text alone, so that it also holds for a chart's template. */
export function mayHoldUnit(text = '', helmReleases = false): boolean {
  return (
    /apiVersion"?: *["']?kustomize\.toolkit\.fluxcd\.io\/v/.test(text) ||
    // This chart renders the Applications that its values list.
    (/\b(name|chart): *["']?argocd-apps\b/.test(text) && /\b(repo|repoURL|repository):/.test(text)) ||
    (helmReleases && /apiVersion"?: *["']?helm\.toolkit\.fluxcd\.io\/v/.test(text)) ||
    (text.includes('argoproj.io/v') &&
      /(^(- | {2})?kind|"kind"): *["']?Application(Set)?\b/m.test(text) &&
      /\b(destination|generators)"?:/.test(text))
  );
}

export const clusterSecretLabel = 'argocd.argoproj.io/secret-type';
