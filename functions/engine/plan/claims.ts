import { annotationOf } from '../../model/annotations.ts';
import { listAt, textAt, valueAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Declared } from '../declared.ts';
import { managersOf } from '../fields/managers.ts';
import type { ObservedObject } from './observe.ts';
import type { Planning } from './request.ts';

/** Why another stack keeps this one from having the object, if one does. */
export async function rivalClaim(
  { stack, siblings }: Planning,
  { id }: Declared,
  observed: ObservedObject,
): Promise<string | undefined> {
  const declaredTwice = (other: string) =>
    `it is declared by the stacks ${stack.name} and ${other}. Remove it from one of them.`;
  const rival = (await siblings.planned()).stackOf(id, stack.name);
  if (rival) return declaredTwice(rival);
  if (observed.found !== 'theirs') return undefined;

  const { owner } = observed;
  const declarations = await siblings.owner(owner);
  if (declarations?.stackOf(id, stack.name)) return declaredTwice(owner.stack);
  if (declarations?.siblings.some(({ broken }) => broken)) {
    return `it belongs to the stack ${owner.stack}, which has errors and may still declare it. Mend that stack first.`;
  }
  if (declarations) return undefined;

  const letGo =
    'have its owner let go first, with `lockstep state forget` or by removing it with lockstep.dev/prune: keep';
  const where = owner.repository ? `of ${owner.repository}` : 'of another state';
  // Most often it is this very stack, planned without its state.
  const sameName =
    owner.stack === stack.name
      ? ' If that is this stack, name its state with --state, or run `lockstep state rebuild` if that is lost.'
      : '';
  return `it belongs to the stack ${owner.stack} ${where}.${sameName} To move it here, ${letGo}.`;
}

/** Others that will go on writing to an object after its adoption. */
export function otherClaims(live: KubeObject): string[] {
  const managers = managersOf(live).map(({ name }) => name);
  const hasLabel = (name: string) => valueAt(live, 'metadata', 'labels', name) !== undefined;
  const isArgo =
    annotationOf(live, 'argocd.argoproj.io/tracking-id') ||
    hasLabel('argocd.argoproj.io/instance') ||
    managers.some((name) => name.startsWith('argocd'));
  const isFlux = ['kustomize', 'helm'].some(
    (tool) => hasLabel(`${tool}.toolkit.fluxcd.io/name`) || managers.includes(`${tool}-controller`),
  );
  const controller = listAt(live, 'metadata', 'ownerReferences').find((owner) => valueAt(owner, 'controller') === true);

  const claimants = [
    isArgo && 'Argo CD',
    isFlux && 'Flux',
    controller && `${textAt(controller, 'kind')}/${textAt(controller, 'name')}`,
  ];
  return claimants.flatMap((claimant) =>
    claimant ? `${claimant} also claims this object, and may undo changes or delete it.` : [],
  );
}
