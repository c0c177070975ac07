import type { Confirmed } from '../../kubernetes/cluster.ts';
import type { Resource } from '../../kubernetes/discovery.ts';
import { prunePolicyOf } from '../../model/annotations.ts';
import { groupBy } from '../../model/group-by.ts';
import type { LiveObject } from '../../model/object.ts';
import { idOf, keyOf, typeOf } from '../../model/object.ts';
import type { Change } from '../../model/plan.ts';
import { remember } from '../../model/remember.ts';
import { firstFew } from '../first-few.ts';
import { ownerOf } from '../owner-labels.ts';
import { crdType } from '../prerequisites.ts';
import type { Task } from '../task.ts';
import { type Found, type Listing, type Listings, listAll, listingOf, ownersOf } from './listing.ts';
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

/** Finds objects by their ownerReferences. It lists each kind once for a namespace, and reads only metadata. */
export class Dependents {
  readonly #planning: Planning;
  readonly #observed: Map<string, ObservedObject>;
  readonly #doomed: Set<string | undefined>;
  readonly #byNamespace = new Map<string | undefined, Promise<Listing>>();

  constructor(planning: Planning, observed: Map<string, ObservedObject>, tasks: Task[]) {
    this.#planning = planning;
    this.#observed = observed;
    this.#doomed = new Set(tasks.filter(destroys).map(({ change }) => change.uid));
  }

  /** `contents` are the objects that go along with a Namespace or a CRD. Their dependents are found too. */
  async of(owner: LiveObject, contents: LiveObject[] = []): Promise<Dependent[]> {
    const { namespace } = owner.metadata;
    const { all, byOwner } = await remember(this.#byNamespace, namespace, () => this.#list(namespace));
    const roots = [owner, ...contents];
    if (!roots.some(({ metadata }) => byOwner.has(metadata.uid))) return [];
    const siblings = await this.#planning.siblings.outOfSync();
    const isProtected = ({ live: { object } }: Found) =>
      this.#observed.has(keyOf(idOf(object))) ||
      ownerOf(object) ||
      siblings.stackOf(idOf(object), '') ||
      isMarkedToKeep(object);
    const going = new Set(roots.map(({ metadata }) => metadata.uid));
    const spared = new Set<string>();
    const below = ({ metadata: parent }: LiveObject): Dependent[] =>
      (byOwner.get(parent.uid) ?? []).flatMap((found): Dependent[] => {
        const { object } = found.live;
        const { uid } = object.metadata;
        // The garbage collector follows no reference out of a namespace.
        const isOutside = parent.namespace && parent.namespace !== object.metadata.namespace;
        if (going.has(uid) || spared.has(uid) || isOutside) return [];
        if (isProtected(found) || heldBy(object, all).some(isProtected)) {
          spared.add(uid);
          return [{ ...found, mustStay: true, dependents: [] }];
        }
        if (ownersOf(object).some((other) => !going.has(other) && !this.#doomed.has(other))) return [];
        going.add(uid);
        return [{ ...found, mustStay: false, dependents: below(object) }];
      });
    return roots.flatMap(below);
  }

  async #list(namespace: string | undefined): Promise<Listing> {
    const shared: Listings = this.#planning.listings ?? new Map();
    const listing = await remember(shared, namespace, () => listAll(this.#planning, namespace));
    // Where RBAC forbids a list, the stack's own objects count as the plan read them.
    const own = [...this.#observed.values()].flatMap((each) =>
      each.found === 'nothing' || listing.types.has(typeOf(each.id)) ? [] : each,
    );
    return own.length === 0 ? listing : listingOf([...listing.all, ...own], listing.types);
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
  const owners = new Set(
    [...observed.values()].flatMap((each) => (each.found === 'nothing' ? [] : ownersOf(each.live.object))),
  );
  for (const task of doomed) {
    // What a Namespace or a CRD takes along is already known.
    if (task.change.takesAlong) continue;
    // A search lists every kind, and hooks run with each change. The apply searches before it deletes one.
    if (task.type === 'hook' && !task.change.needsApproval && !owners.has(task.live.object.metadata.uid)) continue;
    const all = flatten(await finder.of(task.live.object));
    const objectsOf = (stays: boolean) =>
      all.flatMap(({ live, mustStay }) =>
        mustStay === stays && !doomedUids.has(live.object.metadata.uid) ? [live.object] : [],
      );
    const [taken, spared] = [objectsOf(false), objectsOf(true)];
    if (task.type !== 'hook') task.hasDependents = all.length > 0;
    if (taken.length > 0) {
      task.change.takesAlong = countKinds(taken);
      task.change.notes.push(`The garbage collector also deletes what it owns: ${namesOf(taken)}.`);
    }
    if (spared.length > 0)
      task.change.notes.push(
        `An object that it owns stays if it is declared or marked to be kept: ${namesOf(spared)}.`,
      );
  }
}

/** Those nearest to the owner come first. */
export function flatten(dependents: Dependent[]): Dependent[] {
  return dependents.length === 0 ? [] : [...dependents, ...flatten(dependents.flatMap((each) => each.dependents))];
}

export function countKinds(objects: LiveObject[]): NonNullable<Change['takesAlong']> {
  return [...groupBy(objects, ({ kind }) => kind)].map(([kind, { length }]) => ({ kind, count: length }));
}

function destroys(task: Task): task is Extract<Task, { type: 'delete' | 'replace' | 'hook' }> & { live: Confirmed } {
  return task.type === 'delete' || task.change.action === 'replace';
}

/** A dependent that is a Namespace or a CRD takes its own contents along. */
function heldBy(object: LiveObject, all: Found[]): Found[] {
  const { name } = object.metadata;
  if (typeOf(object) === 'Namespace') return all.filter(({ live }) => live.object.metadata.namespace === name);
  return typeOf(object) === crdType
    ? all.filter(({ resource }) => `${resource.plural}.${resource.group}` === name)
    : [];
}

// A workload's annotations are copied to its revisions, where they say nothing about keeping.
function isMarkedToKeep(object: LiveObject): boolean {
  return prunePolicyOf(object) === 'keep' && !['ReplicaSet', 'ControllerRevision'].includes(object.kind);
}

function namesOf(objects: LiveObject[]): string {
  const names = objects.map(({ kind, metadata }) => `${kind}/${metadata.name}`);
  return firstFew(names, mostNamed);
}
