import type { Propagation } from '../../kubernetes/cluster.ts';
import type { Resource } from '../../kubernetes/discovery.ts';
import { onLatestRevision, readObject } from '../../kubernetes/read.ts';
import { prunePolicyOf } from '../../model/annotations.ts';
import { InputError } from '../../model/errors.ts';
import type { LiveObject } from '../../model/object.ts';
import { idOf } from '../../model/object.ts';
import { whyTerminating } from '../health/readiness.ts';
import { ownerOf, removeOwnerLabels } from '../owner-labels.ts';
import { weighContents } from '../plan/contents.ts';
import type { Dependent } from '../plan/dependents.ts';
import { Dependents, flatten } from '../plan/dependents.ts';
import type { Delete, Forget } from '../task.ts';
import type { Context } from './context.ts';
import { awaitHookEnd } from './running-hook.ts';

export async function remove(context: Context, task: Delete): Promise<void> {
  const { planning, inventory } = context;
  const { change, resource, live } = task;
  // The wait for health may have been long.
  if ((await weighContents(planning, task, [])).type !== 'delete')
    throw new InputError(
      'It is not deleted, because it now holds an object that must stay. The next run plans it again.',
    );
  if (inventory.entry(change)?.hookRun) await awaitHookEnd(context, resource, live);
  await deleteSparing(context, { resource, live, dependents: await dependentsOf(context, task) }, 'Background');

  const left = (await readObject(planning.cluster, { resource, id: change }))?.object;
  if (left?.metadata.uid === live.object.metadata.uid) change.notes.push(whyTerminating(left));
  else inventory.drop(change);
}

export async function forget({ planning, inventory }: Context, { change, labelled, movingTo }: Forget): Promise<void> {
  if (movingTo) return inventory.remark(change, { movingTo });
  const secretFields = inventory.entry(change)?.secretFields;
  if (labelled)
    await removeOwnerLabels(
      planning.cluster,
      { resource: labelled.resource, object: labelled.live.object, secretFields },
      planning.owner.id,
    );
  inventory.drop(change);
}

/** Looks again, since the plan may be minutes old. */
export async function dependentsOf(
  { planning, observedObjects, tasks }: Context,
  { live, hasDependents }: Pick<Delete, 'live' | 'hasDependents'>,
): Promise<Dependent[]> {
  return hasDependents ? new Dependents(planning, observedObjects, tasks).of(live.object) : [];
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
export async function deleteRevision(
  { planning }: Context,
  resource: Resource,
  planned: LiveObject,
  propagation: Propagation,
): Promise<void> {
  await onLatestRevision(planning.cluster, resource, planned, async (live, served) => {
    if (live.metadata.deletionTimestamp) return;
    if (ownerOf(live)?.id !== ownerOf(planned)?.id || prunePolicyOf(live) !== prunePolicyOf(planned))
      throw new InputError(
        'It is not deleted, because its owner or its prune policy has changed. The next run plans it again.',
      );
    await planning.cluster.delete(served, live, propagation);
  });
}
