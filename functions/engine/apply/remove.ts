import type { Propagation } from '../../kubernetes/cluster.ts';
import type { Resource } from '../../kubernetes/discovery.ts';
import { isStatusError } from '../../kubernetes/failures.ts';
import { onLatestRevision, readObject } from '../../kubernetes/read.ts';
import { prunePolicyOf } from '../../model/annotations.ts';
import { InputError } from '../../model/errors.ts';
import type { LiveObject } from '../../model/object.ts';
import { idOf, keyOf } from '../../model/object.ts';
import { type Attempt, retry } from '../../ports/retry.ts';
import { isAdmissionRule, refusalOf } from '../admission.ts';
import { whyTerminating } from '../health/readiness.ts';
import { ownerOf, removeOwnerLabels } from '../owner-labels.ts';
import { weighContents } from '../plan/contents.ts';
import type { Dependent } from '../plan/dependents.ts';
import { Dependents, flatten } from '../plan/dependents.ts';
import type { Delete, Forget } from '../task.ts';
import { type Context, pollBackoff, settlingMs } from './context.ts';
import { awaitHookEnd } from './running-hook.ts';

export async function remove(context: Context, task: Delete): Promise<void> {
  const { planning, inventory } = context;
  const { change, resource, live } = task;
  // The wait for health may have been long.
  const dependents = task.hasDependents ? searchDependents(context) : undefined;
  if ((await weighContents(planning, task, { dependents })).type !== 'delete')
    throw new InputError(
      'It is not deleted, because it now holds an object that must stay. The next run plans it again.',
    );
  if (inventory.entry(change)?.hookRun) await awaitHookEnd(context, resource, live);
  await deleteSparing(context, { resource, live, dependents: await dependentsOf(context, task) }, 'Background');

  const left = (await readObject(planning.cluster, { resource, id: change }))?.object;
  if (left?.metadata.uid === live.object.metadata.uid) change.notes.push(whyTerminating(left));
  else inventory.drop(change);
}

export async function forget(context: Context, { change, labelled, movingTo }: Forget): Promise<void> {
  const { planning, inventory } = context;
  if (movingTo) return inventory.remark(change, { movingTo });
  // An object that someone has recreated has no labels to lose, but it may still hold the secret values.
  const observed = context.observedObjects.get(keyOf(change));
  const recreated = observed?.found === 'unowned' ? observed : undefined;
  const secretFields = recreated
    ? recreated.sensitivity.fieldsIn(recreated.live.object)
    : inventory.entry(change)?.secretFields;
  const left = labelled ?? recreated;
  if (left)
    await onceAdmitted(context, () =>
      removeOwnerLabels(
        planning.cluster,
        { resource: left.resource, object: left.live.object, secretFields },
        planning.owner.id,
      ),
    );
  inventory.drop(change);
}

/** Looks again, since the plan may be minutes old. */
export async function dependentsOf(
  context: Context,
  { live, hasDependents }: Pick<Delete, 'live' | 'hasDependents'>,
): Promise<Dependent[]> {
  return hasDependents ? searchDependents(context).of(live.object) : [];
}

/** It reads the cluster when it is first asked. */
export function searchDependents({ planning, observedObjects, tasks }: Context): Dependents {
  return new Dependents(planning, observedObjects, tasks);
}

/**
 * Deletes an object with its dependents, except those that must stay. Taking an ownerReference off would not do, because
 * the owner's controller puts it back. So the owner orphans them all, and Lockstep deletes the others itself.
 */
export async function deleteSparing(
  context: Context,
  { resource, live, dependents }: Omit<Dependent, 'mustStay'>,
  propagation: Propagation,
): Promise<void> {
  if (!flatten(dependents).some(({ mustStay }) => mustStay))
    return deleteRevision(context, resource, live.object, propagation);
  const doomed = dependents.filter(({ mustStay }) => !mustStay);
  // If this run dies in between, the next plan finds the orphans in state.
  for (const dependent of doomed) context.inventory.record(dependent.live, {});
  await context.save();
  await deleteRevision(context, resource, live.object, 'Orphan');
  for (const dependent of doomed) {
    await deleteSparing(context, dependent, 'Background');
    context.inventory.drop(idOf(dependent.live.object));
  }
}

/** Deletes this uid, unless it was given away or protected after it was planned. */
async function deleteRevision(
  context: Context,
  resource: Resource,
  planned: LiveObject,
  propagation: Propagation,
): Promise<void> {
  const { planning } = context;
  await onLatestRevision(planning.cluster, resource, planned, async (live, served) => {
    if (live.metadata.deletionTimestamp) return;
    if (ownerOf(live)?.id !== ownerOf(planned)?.id || prunePolicyOf(live) !== prunePolicyOf(planned))
      throw new InputError(
        'It is not deleted, because its owner or its prune policy has changed. The next run plans it again.',
      );
    await onceAdmitted(context, () => planning.cluster.delete(served, live, propagation));
  });
}

/** The server heeds a webhook or a policy for a moment after this run has edited or deleted it. */
function onceAdmitted({ tasks, clock, abort }: Context, request: () => Promise<void>): Promise<void> {
  const when = (error: unknown, { elapsedMs }: Attempt) =>
    isStatusError(error) &&
    refusalOf(error) !== undefined &&
    elapsedMs() < settlingMs &&
    tasks.some(({ change }) => isAdmissionRule(change) && change.action !== 'unchanged');
  return retry(clock, { ...pollBackoff, when, signal: abort }, request);
}
