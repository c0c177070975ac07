import { annotationOf, listIn, waveOf } from '../model/annotations.ts';
import type { KubeObject, Manifest } from '../model/object.ts';

/** `post` comes right after the writes, as in Helm, because pods may wait for it. `healthy` comes after the rollout. */
export const phases = ['pre', 'sync', 'post', 'healthy'] as const;
export type Phase = (typeof phases)[number];

export interface Hook {
  /** As written, such as `pre-upgrade` or `PostSync`. */
  events: string[];
  weight: number;
  deleteOnSuccess: boolean;
  deleteOnFailure: boolean;
}

const phaseByEvent = (install: boolean): Record<string, Phase> => ({
  [install ? 'pre-install' : 'pre-upgrade']: 'pre',
  [install ? 'post-install' : 'post-upgrade']: 'post',
  PreSync: 'pre',
  Sync: 'sync',
  PostSync: 'healthy',
});

/** Where an object has both, Argo CD's annotations count, as they do in Argo CD. */
export function hookOf(object: KubeObject): Hook | undefined {
  if (!object.metadata.annotations) return undefined;
  const argo = listIn(object, 'argocd.argoproj.io/hook');
  // Helm 2's crd-install marks an ordinary CRD.
  const helm = listIn(object, 'helm.sh/hook')
    .map((event) => event.toLowerCase())
    .filter((event) => event !== 'crd-install');
  if (argo.length + helm.length === 0) return undefined;
  const policies = listIn(object, `${argo.length > 0 ? 'argocd.argoproj.io' : 'helm.sh'}/hook-delete-policy`);
  return {
    events: argo.includes('Skip') ? ['Skip'] : argo.length > 0 ? argo : helm,
    weight: waveOf(object) ?? (Number.parseInt(annotationOf(object, 'helm.sh/hook-weight') ?? '', 10) || 0),
    deleteOnSuccess: policies.some((policy) => /^hook-?succeeded$/i.test(policy)),
    deleteOnFailure: policies.some((policy) => /^hook-?failed$/i.test(policy)),
  };
}

export function phasesOf({ events }: Hook, install: boolean): Phase[] {
  const mapping = phaseByEvent(install);
  return phases.filter((phase) => events.some((event) => mapping[event] === phase));
}

/** A test, delete or rollback hook, or an object that Argo CD is told to skip. */
export function isSkipped({ object }: Manifest): boolean {
  const hook = hookOf(object);
  return hook !== undefined && phasesOf(hook, true).length + phasesOf(hook, false).length === 0;
}

/** Only these are waited for. Any other hook has run once it is written. */
export function runsToCompletion({ kind }: { kind: string }): boolean {
  return kind === 'Job' || kind === 'Pod';
}
