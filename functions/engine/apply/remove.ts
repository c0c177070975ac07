import type { Resource } from '../../kubernetes/discovery.ts';
import { onLatestRevision, readObject } from '../../kubernetes/read.ts';
import { prunePolicyOf } from '../../model/annotations.ts';
import { InputError } from '../../model/errors.ts';
import type { LiveObject } from '../../model/object.ts';
import { whyTerminating } from '../health/readiness.ts';
import { ownerOf, removeOwnerLabels } from '../owner-labels.ts';
import { weighContents } from '../plan/contents.ts';
import type { Delete, Forget } from '../task.ts';
import type { Context } from './context.ts';

export async function remove(context: Context, task: Delete): Promise<void> {
  const { planning, inventory } = context;
  const { change, resource, live } = task;
  // The wait for health may have been long.
  if ((await weighContents(planning, task, [])).type !== 'delete') {
    throw new InputError(
      'It is not deleted, because it now holds an object that must stay. The next run plans it again.',
    );
  }
  await deleteRevision(context, resource, live.object, 'Background');

  const left = (await readObject(planning.cluster, { resource, id: change }))?.object;
  if (left?.metadata.uid === live.object.metadata.uid) change.notes.push(whyTerminating(left));
  else inventory.drop(change);
}

export async function forget({ planning, inventory }: Context, { change, labelled }: Forget): Promise<void> {
  if (labelled) await removeOwnerLabels(planning.cluster, labelled.resource, labelled.live.object, planning.owner.id);
  inventory.drop(change);
}

/** Deletes this uid, unless it was given away or protected after it was planned. */
export async function deleteRevision(
  { planning }: Context,
  resource: Resource,
  planned: LiveObject,
  propagation: 'Background' | 'Foreground',
): Promise<void> {
  await onLatestRevision(planning.cluster, resource, planned, async (live) => {
    if (live.metadata.deletionTimestamp) return;
    if (ownerOf(live)?.id !== ownerOf(planned)?.id || prunePolicyOf(live) !== prunePolicyOf(planned)) {
      throw new InputError(
        'It is not deleted, because its owner or its prune policy has changed. The next run plans it again.',
      );
    }
    await planning.cluster.delete(resource, live, propagation);
  });
}
