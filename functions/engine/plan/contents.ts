import pMap from 'p-map';
import { concurrency } from '../../kubernetes/api.ts';
import { listKind } from '../../kubernetes/read.ts';
import { prunePolicyOf } from '../../model/annotations.ts';
import { textAt } from '../../model/json.ts';
import { idOf, keyOf, type LiveObject, nameOf, type ObjectId, typeOf } from '../../model/object.ts';
import { firstFew } from '../first-few.ts';
import { ownerOf } from '../owner-labels.ts';
import { contains, crdType, defines } from '../prerequisites.ts';
import type { Delete, Removal } from '../task.ts';
import { countKinds, type Dependents, flatten } from './dependents.ts';
import type { Planning } from './request.ts';

interface Surroundings {
  /** This stack's objects that are declared or forgotten. */
  staying?: ObjectId[];
  /** The uids of what the change deletes before any Namespace or CRD. Those deletes spare their own dependents. */
  deletedFirst?: Set<string | undefined>;
  /** Left out where an earlier search found none. */
  dependents?: Dependents;
}

/**
 * A Namespace or CRD takes its contents along, and the garbage collector then takes what they own. Says what all that
 * is, or turns the delete into a forget if some of it must stay.
 */
export async function weighContents(
  planning: Planning,
  task: Delete,
  { staying = [], deletedFirst = new Set(), dependents }: Surroundings,
): Promise<Removal> {
  const { change, resource, live } = task;
  const contents = await contentsOf(planning, live.object);
  if (!contents) return task;

  const siblings = await planning.siblings.outOfSync();
  const isOthers = (object: LiveObject) =>
    (ownerOf(object)?.id ?? planning.owner.id) !== planning.owner.id ||
    siblings.stackOf(idOf(object), planning.stack.name);
  const kept = contents.filter((object) => prunePolicyOf(object) === 'keep' || isOthers(object)).map(idOf);
  const isLeft = ({ metadata }: LiveObject) => !deletedFirst.has(metadata.uid);
  const ownedBy = async (objects: LiveObject[]) => flatten((await dependents?.of(live.object, objects)) ?? []);
  const inside = new Set(contents.map(({ metadata }) => metadata.uid));
  const owned = (await ownedBy(contents.filter(isLeft))).filter(
    ({ live: { object } }) => isLeft(object) && !inside.has(object.metadata.uid),
  );
  const needed = owned.flatMap((each) => (each.mustStay ? idOf(each.live.object) : []));
  const held = [...kept, ...needed, ...staying.filter((id) => contains(live.object, id))];
  const names = [...new Map(held.map((id) => [keyOf(id), nameOf(id)])).values()];
  if (names.length > 0) {
    const warning = `It is not deleted, because it holds what must stay: ${firstFew(names, 1)}. Delete it by hand once it may go.`;
    const { needsApproval: _needsApproval, ...rest } = change;
    return {
      type: 'forget',
      change: { ...rest, action: 'forget', fields: [], warnings: [warning] },
      labelled: { resource, live },
    };
  }
  const takesAlong = countKinds([...contents, ...owned.map((each) => each.live.object)]);
  return { ...task, change: { ...change, takesAlong }, hasDependents: (await ownedBy(contents)).length > 0 };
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
