import { pruneAnnotation, prunePolicyOf } from '../../model/annotations.ts';
import { keyOf, nameOf } from '../../model/object.ts';
import { whyTerminating } from '../health/readiness.ts';
import { holdsData } from '../prerequisites.ts';
import type { ObjectProblem } from '../status-errors.ts';
import { changeOf, type Forget, type Removal } from '../task.ts';
import { describeDelete } from './describe.ts';
import { isCreatedFor } from './namespace.ts';
import type { ObservedObject } from './observe.ts';
import { limitOn, omits, type Planning } from './request.ts';

/** Plans one object that state knows and Git no longer declares. Undefined if nothing of ours is left of it. */
export async function planRemoval(
  planning: Planning,
  observed: ObservedObject,
): Promise<Removal | ObjectProblem | undefined> {
  const { id, entry } = observed;
  const forget = (reason: string, labelled?: Forget['labelled']): Forget => {
    const change = changeOf(id, { action: 'forget', uid: entry?.uid, notes: [reason] });
    return { type: 'forget', change, labelled };
  };
  if (!entry && observed.found !== 'ours') return undefined;
  const limit = limitOn(planning, id);
  if (limit)
    return forget(
      `The ${limit.setBy === 'operator' ? 'repository' : 'stack'} may no longer reach it, so it is left as it is.`,
    );
  if (observed.found === 'nothing') return undefined;
  // The plan that moved it has already shown the forget.
  const again = (task: Forget): Forget => ({ ...task, change: { ...task.change, action: 'unchanged' } });
  if (observed.found === 'theirs') {
    const task = forget(`It now belongs to the stack ${observed.owner.stack}.`);
    return entry?.movingTo ? again(task) : task;
  }
  if (observed.found === 'unowned') return forget('Someone else has recreated it, so it stays.');

  const { resource, live } = observed;
  const { uid, deletionTimestamp } = live.object.metadata;
  if (deletionTimestamp) {
    return {
      type: 'terminating',
      change: changeOf(id, { action: 'unchanged', uid, warnings: [whyTerminating(live.object)] }),
      resource,
      live,
    };
  }

  const outOfSync = await planning.siblings.outOfSync();
  const newOwner = outOfSync.stackOf(id, planning.stack.name);
  if (newOwner) {
    const task = { ...forget(`It moves to the stack ${newOwner}.`, { resource, live }), movingTo: newOwner };
    return entry?.movingTo === newOwner && !observed.pending ? again(task) : task;
  }
  if (omits(planning, id)) return forget('It stays, because the stack lists it under omit.', { resource, live });
  if (isCreatedFor(planning.stack, id))
    return forget('It stays, because the stack has createNamespace.', { resource, live });
  if (planning.skipped.has(keyOf(id)))
    return forget('It stays, because it is still declared, as a hook that is not run.', { resource, live });

  // A pending write may have changed the policy since state recorded it. Where the two differ, the safer one counts.
  const policies = [prunePolicyOf(live.object), ...(entry?.uid === uid && !observed.pending ? [entry.prune] : [])];
  if (policies.includes('keep'))
    return forget(`It stays, because it is marked with ${pruneAnnotation}: keep, or with another tool's equivalent.`, {
      resource,
      live,
    });
  if (holdsData(id) && !policies.every((policy) => policy === 'allow')) {
    return forget(`It stays. To delete a ${id.kind}, first apply it with ${pruneAnnotation}: allow.`, {
      resource,
      live,
    });
  }

  const unread = outOfSync.broken.find(({ name }) => name !== planning.stack.name);
  if (unread) {
    const cause = `is not deleted, because it may have moved to the stack ${unread.name}. Fix that stack's errors first.`;
    return { message: `${nameOf(id)} ${cause}`, subject: nameOf(id), cause };
  }
  const approval = entry?.hookRun && !holdsData(id) ? { notes: ['It was a hook.'] } : { needsApproval: true as const };
  const fields = describeDelete(live.object, observed.sensitivity);
  return {
    type: 'delete',
    change: changeOf(id, { action: 'delete', uid, fields, ...approval }),
    resource,
    live,
  };
}
