import { annotationOf } from '../../model/annotations.ts';
import { listAt, textAt, valueAt } from '../../model/json.ts';
import type { KubeObject, ObjectId } from '../../model/object.ts';
import type { Declared } from '../declared.ts';
import { managersOf } from '../fields/managers.ts';
import type { Owner } from '../owner-labels.ts';
import type { ObservedObject } from './observe.ts';
import type { Planning } from './request.ts';

/** Another stack claims the object. `movedTo` is not an error, because only an old commit of this stack declares it. */
type RivalClaim = { conflict: string } | { movedTo: string };

export async function rivalClaim(
  { stack, siblings }: Planning,
  { id }: Declared,
  observed: ObservedObject,
): Promise<RivalClaim | undefined> {
  const declaredTwice = (other: string) => ({
    conflict: `it is declared by the stacks ${stack.name} and ${other}. Remove it from one of them.`,
  });
  const rival = (await siblings.planned()).stackOf(id, stack.name);
  if (rival) return declaredTwice(rival);
  if (observed.found === 'nothing') return undefined;
  // The new owner may adopt it at any moment, and a write of this stack would then take it back.
  if (observed.found !== 'theirs') return laterMove({ stack, siblings }, id);

  const { owner } = observed;
  if (!(await siblings.stateOf(owner))) return { conflict: ownedElsewhere(owner, stack.name) };
  const [ours, theirs] = await Promise.all([siblings.declaredBy(stack.name), siblings.declaredBy(owner.stack)]);
  if (!ours.stackOf(id, owner.stack)) return { movedTo: owner.stack };
  if (theirs.stackOf(id, stack.name)) return declaredTwice(owner.stack);
  if (theirs.broken.length === 0) return undefined;
  return {
    conflict: `it belongs to the stack ${owner.stack}, which has errors and may still declare it. Fix that stack first.`,
  };
}

async function laterMove({ stack, siblings }: Pick<Planning, 'stack' | 'siblings'>, id: ObjectId) {
  if (!siblings.isBehind) return undefined;
  const atTip = await siblings.declaredBy(stack.name);
  if (atTip.stackOf(id, '') || atTip.broken.length > 0) return undefined;
  const movedTo = (await siblings.outOfSync()).stackOf(id, stack.name);
  return movedTo ? { movedTo } : undefined;
}

function ownedElsewhere(owner: Owner, stack: string): string {
  const letGo =
    'first run `lockstep state forget` in its present stack, or mark it lockstep.dev/prune: keep and remove it there';
  const where = owner.repository ? `of ${owner.repository}` : 'of another state';
  // Most often it is this very stack, planned without its state.
  const sameName =
    owner.stack === stack
      ? ' If that is this stack, name its state with --state. If the state is lost, run `lockstep state rebuild`.'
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
