import pMap from 'p-map';
import { concurrency } from '../../kubernetes/api.ts';
import { listKind } from '../../kubernetes/read.ts';
import { prunePolicyOf } from '../../model/annotations.ts';
import { groupBy } from '../../model/group-by.ts';
import { textAt } from '../../model/json.ts';
import { idOf, keyOf, type LiveObject, nameOf, type ObjectId, typeOf } from '../../model/object.ts';
import type { Change } from '../../model/plan.ts';
import { ownerOf } from '../owner-labels.ts';
import { contains, crdType, defines } from '../prerequisites.ts';
import type { Delete, Removal } from '../task.ts';
import type { Planning } from './request.ts';

/**
 * A Namespace or CRD takes its contents along. Says what they are, or turns the delete into a forget if one of them
 * must stay. `staying` holds this stack's objects that are declared or forgotten.
 */
export async function weighContents(planning: Planning, task: Delete, staying: ObjectId[]): Promise<Removal> {
  const { change, resource, live } = task;
  const contents = await contentsOf(planning, live.object);
  if (!contents) return task;

  const siblings = await planning.siblings.outOfSync();
  const isOthers = (object: LiveObject) =>
    (ownerOf(object)?.id ?? planning.owner.id) !== planning.owner.id ||
    siblings.stackOf(idOf(object), planning.stack.name);
  const kept = contents.filter((object) => prunePolicyOf(object) === 'keep' || isOthers(object)).map(idOf);
  const [first, ...more] = new Map(
    [...kept, ...staying.filter((id) => contains(live.object, id))].map((id) => [keyOf(id), id]),
  ).values();
  if (first) {
    const others = more.length > 0 ? ` and ${more.length} more` : '';
    const warning = `It is not deleted, because it holds what must stay: ${nameOf(first)}${others}. Delete it by hand once it may go.`;
    const { needsApproval: _needsApproval, ...rest } = change;
    return {
      type: 'forget',
      change: { ...rest, action: 'forget', fields: [], warnings: [warning] },
      labelled: { resource, live },
    };
  }
  return { ...task, change: { ...change, takesAlong: countKinds(contents) } };
}

export function countKinds(objects: LiveObject[]): NonNullable<Change['takesAlong']> {
  return [...groupBy(objects, ({ kind }) => kind)].map(([kind, { length }]) => ({ kind, count: length }));
}

/** A Namespace or CRD would come back empty. */
export async function whyNotReplaceable(planning: Planning, container: LiveObject): Promise<string | undefined> {
  const [first] = (await contentsOf(planning, container)) ?? [];
  return first && `a replace would delete all that it holds, such as ${nameOf(idOf(first))}. Remove those first.`;
}

async function contentsOf({ cluster, discovery }: Planning, container: LiveObject): Promise<LiveObject[] | undefined> {
  const isNamespace = typeOf(container) === 'Namespace';
  if (!isNamespace && typeOf(container) !== crdType) return undefined;
  const kinds = isNamespace
    ? discovery.storedKinds().filter(({ namespaced, kind }) => namespaced && kind !== 'Event')
    : discovery.storedKinds().filter((resource) => defines(container, resource));
  const namespace = isNamespace ? textAt(container, 'metadata', 'name') : undefined;
  const lists = await pMap(kinds, (resource) => listKind(cluster, resource, { namespace, metadataOnly: true }), {
    concurrency,
  });
  return lists.flat().flatMap(({ object }) => (object.metadata.deletionTimestamp ? [] : [object]));
}
