import pMap from 'p-map';
import { concurrency } from '../../kubernetes/api.ts';
import type { Confirmed } from '../../kubernetes/cluster.ts';
import type { Resource } from '../../kubernetes/discovery.ts';
import { isStatusError, unconvertibleType } from '../../kubernetes/failures.ts';
import { listKind } from '../../kubernetes/read.ts';
import { prunePolicyOf } from '../../model/annotations.ts';
import { groupBy } from '../../model/group-by.ts';
import { listAt, textAt } from '../../model/json.ts';
import type { LiveObject } from '../../model/object.ts';
import { idOf, keyOf } from '../../model/object.ts';
import { remember } from '../../model/remember.ts';
import { ownerOf } from '../owner-labels.ts';
import type { Delete, Replace, Task } from '../task.ts';
import { countKinds } from './contents.ts';
import type { ObservedObject } from './observe.ts';
import type { Planning } from './request.ts';

const mostNamed = 5;

/** An object that the garbage collector would delete along with its owner. */
export interface Dependent {
  resource: Resource;
  live: Confirmed;
  /** A stack declares or manages it, or it is marked to be kept. */
  mustStay: boolean;
  dependents: Dependent[];
}

type Found = Pick<Dependent, 'resource' | 'live'>;

/** Finds objects by their ownerReferences. It lists each kind once for a namespace, and reads only metadata. */
export class Dependents {
  readonly #planning: Planning;
  readonly #observed: Map<string, ObservedObject>;
  readonly #doomed: Set<string | undefined>;
  readonly #byNamespace = new Map<string | undefined, Promise<Map<string, Found[]>>>();

  constructor(planning: Planning, observed: Map<string, ObservedObject>, tasks: Task[]) {
    this.#planning = planning;
    this.#observed = observed;
    this.#doomed = new Set(tasks.filter(destroys).map(({ change }) => change.uid));
  }

  async of(owner: LiveObject): Promise<Dependent[]> {
    const { namespace } = owner.metadata;
    const byOwner = await remember(this.#byNamespace, namespace, () => this.#list(namespace));
    if (!byOwner.has(owner.metadata.uid)) return [];
    const siblings = await this.#planning.siblings.outOfSync();
    const seen = new Set([owner.metadata.uid]);
    const below = (uid: string): Dependent[] =>
      (byOwner.get(uid) ?? []).flatMap((found): Dependent[] => {
        const { object } = found.live;
        if (seen.has(object.metadata.uid)) return [];
        seen.add(object.metadata.uid);
        const id = idOf(object);
        const isManaged = this.#observed.has(keyOf(id)) || ownerOf(object) || siblings.stackOf(id, '');
        if (isManaged || isMarkedToKeep(object)) return [{ ...found, mustStay: true, dependents: [] }];
        const hasLivingOwner = ownersOf(object).some((other) => !seen.has(other) && !this.#doomed.has(other));
        return hasLivingOwner ? [] : [{ ...found, mustStay: false, dependents: below(object.metadata.uid) }];
      });
    return below(owner.metadata.uid);
  }

  /** By owner's uid. The dependents of a cluster-scoped object can be anywhere. */
  async #list(namespace: string | undefined): Promise<Map<string, Found[]>> {
    const { cluster, discovery } = this.#planning;
    const kinds = discovery
      .storedKinds()
      .filter(({ namespaced, kind }) => (namespaced || !namespace) && kind !== 'Event');
    const list = async (resource: Resource): Promise<Found[]> => {
      const items = await listKind(cluster, resource, { namespace, metadataOnly: true }).catch((error) => {
        // A kind that Lockstep may not read, or that nobody can, must not block every delete.
        if (isStatusError(error, 403, 405) || unconvertibleType(error)) return [];
        throw error;
      });
      return items.map((live) => ({ resource, live }));
    };
    // The stack's own objects count even where RBAC forbids a list.
    const own = [...this.#observed.values()].flatMap((each) => (each.found === 'nothing' ? [] : each));
    const pairs = [...(await pMap(kinds, list, { concurrency })).flat(), ...own]
      .filter(({ live }) => !live.object.metadata.deletionTimestamp)
      .flatMap(({ resource, live }) => ownersOf(live.object).map((owner) => ({ owner, resource, live })));
    return groupBy(pairs, ({ owner }) => owner);
  }
}

/** Says in each delete and replace what else it takes along, and what it spares. */
export async function describeDependents(
  planning: Planning,
  observed: Map<string, ObservedObject>,
  tasks: Task[],
): Promise<void> {
  const finder = new Dependents(planning, observed, tasks);
  const doomed = tasks.filter(destroys);
  const doomedUids = new Set(doomed.map(({ change }) => change.uid));
  // What a Namespace or a CRD takes along is already known.
  for (const task of doomed.filter(({ change }) => !change.takesAlong)) {
    const all = flatten(await finder.of(task.live.object));
    const objectsOf = (stays: boolean) =>
      all.flatMap(({ live, mustStay }) =>
        mustStay === stays && !doomedUids.has(live.object.metadata.uid) ? [live.object] : [],
      );
    const [taken, spared] = [objectsOf(false), objectsOf(true)];
    task.hasDependents = all.length > 0;
    if (taken.length > 0) {
      task.change.takesAlong = countKinds(taken);
      task.change.notes.push(`The garbage collector also deletes what it owns: ${namesOf(taken)}.`);
    }
    if (spared.length > 0)
      task.change.notes.push(`What it owns stays where that is declared or kept: ${namesOf(spared)}.`);
  }
}

/** Those nearest to the owner come first. */
export function flatten(dependents: Dependent[]): Dependent[] {
  return dependents.length === 0 ? [] : [...dependents, ...flatten(dependents.flatMap((each) => each.dependents))];
}

function destroys(task: Task): task is Delete | Replace {
  return task.type === 'delete' || task.type === 'replace';
}

function ownersOf(object: LiveObject): string[] {
  return listAt(object, 'metadata', 'ownerReferences').flatMap((owner) => textAt(owner, 'uid') ?? []);
}

// A workload's annotations are copied to its revisions, where they say nothing about keeping.
function isMarkedToKeep(object: LiveObject): boolean {
  return prunePolicyOf(object) === 'keep' && !['ReplicaSet', 'ControllerRevision'].includes(object.kind);
}

function namesOf(objects: LiveObject[]): string {
  const names = objects.slice(0, mostNamed).map(({ kind, metadata }) => `${kind}/${metadata.name}`);
  return names.join(', ') + (objects.length > mostNamed ? ` and ${objects.length - mostNamed} more` : '');
}
