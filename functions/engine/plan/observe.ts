import { isDeepStrictEqual } from 'node:util';
import type { Confirmed } from '../../kubernetes/cluster.ts';
import type { Resource } from '../../kubernetes/discovery.ts';
import type { StatusError } from '../../kubernetes/failures.ts';
import { ClusterError, isStatusError, unconvertibleType } from '../../kubernetes/failures.ts';
import { type ObjectRef, readObjects } from '../../kubernetes/read.ts';
import type { LiveObject } from '../../model/object.ts';
import { keyOf, nameOf, type ObjectId, typeOf } from '../../model/object.ts';
import type { InventoryEntry } from '../../store/stack-state.ts';
import type { Declared } from '../declared.ts';
import type { Sensitivity } from '../fields/sensitive.ts';
import { type Owner, ownerOf, selectorFor } from '../owner-labels.ts';
import { contains } from '../prerequisites.ts';
import { sensitivityOf } from '../secret-fields.ts';
import { isWithinReach, type Planning } from './request.ts';

/** What state and the cluster say of one object. */
export type ObservedObject = {
  id: ObjectId;
  entry: InventoryEntry | undefined;
  pending: boolean;
  declared: Declared | undefined;
  /** As the base branch declares it, in a pull request's plan. */
  earlier: Declared | undefined;
  /** Covers the live object too, which may hold what is no longer declared as secret. */
  sensitivity: Sensitivity;
  /** Its Namespace or CRD, if that is being deleted and will take it along. */
  goesWith?: LiveObject;
} & (
  | { found: 'nothing' }
  | { found: 'ours' | 'unowned'; resource: Resource; live: Confirmed }
  | { found: 'theirs'; resource: Resource; live: Confirmed; owner: Owner }
);

interface Observation {
  observedObjects: Map<string, ObservedObject>;
  /** The kinds that cannot be read because their conversion webhook fails. Their objects are left out. */
  unreadable: Unreadable[];
}

export interface Unreadable {
  type: Pick<ObjectId, 'group' | 'kind'>;
  error: StatusError;
}

/** Reads all that the stack declares or has in state. A failed read throws, so it cannot pass for "nothing". */
export async function observe(planning: Planning, declared: Declared[], baseline: Declared[]): Promise<Observation> {
  const { discovery, state, owner } = planning;
  const entries = new Map(state?.objects.map((entry) => [keyOf(entry), entry]));
  const pending = new Map(state?.pending.map((entry) => [keyOf(entry), entry]));
  const byKey = (objects: Declared[]) => new Map(objects.map((each) => [each.key, each]));
  const [present, past] = [byKey(declared), byKey(baseline)];
  const ids = new Map<string, ObjectId>([...entries, ...pending, ...declared.map(({ key, id }) => [key, id] as const)]);

  const targets = new Map<string, ObjectRef>();
  for (const [key, id] of ids) {
    const resource = present.get(key)?.served ? present.get(key)?.resource : discovery.versionsOf(id)[0];
    if (resource && isWithinReach(planning, id)) targets.set(key, { resource, id });
    if (!resource && discovery.brokenGroups.has(id.group)) {
      throw new ClusterError(
        `${nameOf(id)} cannot be read: the API ${id.group} does not answer. Repair its APIService.`,
      );
    }
  }
  const ownsObjects = entries.size + pending.size > 0;
  const label = ownsObjects ? selectorFor(owner.id) : undefined;
  const { objects, unreadable } = await readConvertible(planning, targets, present, label);
  const owners = new Map([...objects].map(([key, { object }]) => [key, ownerOf(object)]));
  const records = await recordsOf(planning, [owner, ...owners.values()]);
  // An object whose labels were wiped does not say which stack had it, and that stack may know of secret values.
  const unlabelled = new Set([...objects.keys()].filter((key) => !owners.get(key) && !entries.has(key)));
  const formerRecords = unlabelled.size > 0 ? await planning.siblings.laggingRecords() : undefined;
  const terminating = [...objects.values()].flatMap(({ object }) =>
    object.metadata.deletionTimestamp ? [object] : [],
  );

  function observedOf(key: string, id: ObjectId): ObservedObject {
    const [entry, declared, earlier] = [entries.get(key), present.get(key), past.get(key)];
    const [live, resource, labelled] = [objects.get(key), targets.get(key)?.resource, owners.get(key)];
    const ofOwner = records.get(labelled?.id ?? owner.id);
    const sensitivity = sensitivityOf(id, {
      rules: [...planning.stack.sensitive, ...(ofOwner?.rules ?? [])],
      records: [
        entry,
        pending.get(key),
        ofOwner?.entries.get(key),
        ofOwner?.pending.get(key),
        ...((unlabelled.has(key) && formerRecords?.get(key)) || []),
      ],
      manifests: [declared?.manifest, earlier?.manifest],
      live: live?.object,
      quotesSecret: planning.rendering.quotesSecret,
    });
    if (declared && live) declared.liveHoldsSecrets = sensitivity.guards(live.object);
    const goesWith = terminating.find((container) => contains(container, id));
    const known = { id, entry, declared, earlier, pending: pending.has(key), sensitivity, goesWith };
    if (!live || !resource) return { found: 'nothing', ...known };
    if (labelled && labelled.id !== owner.id) return { found: 'theirs', resource, live, owner: labelled, ...known };
    // Under a pending entry, a new uid with our owner labels is our own write, and not someone's recreation.
    const isOurs = entry?.uid === live.object.metadata.uid || (known.pending && labelled);
    return { found: isOurs ? 'ours' : 'unowned', resource, live, ...known };
  }
  const readable = [...ids].filter(([, id]) => !unreadable.some(({ type }) => typeOf(type) === typeOf(id)));
  return { observedObjects: new Map(readable.map(([key, id]) => [key, observedOf(key, id)])), unreadable };
}

/** Where Git declares no object of an unreadable kind, `targets` move on to a version that needs no conversion. */
async function readConvertible(
  { cluster, discovery }: Planning,
  targets: Map<string, ObjectRef>,
  declared: Map<string, Declared>,
  label: string | undefined,
) {
  const unreadable: Unreadable[] = [];
  for (let refs = [...targets.values()]; ; ) {
    try {
      return { objects: await readObjects(cluster, refs, label), unreadable };
    } catch (error) {
      const type = unconvertibleType(error);
      const failed = refs.filter(({ id }) => type && typeOf(id) === typeOf(type));
      if (!type || !isStatusError(error) || !failed[0]) throw error;
      refs = refs.filter(({ id }) => typeOf(id) !== typeOf(type));
      const [versions, tried] = [discovery.versionsOf(type), failed[0].resource.version];
      const next = versions[versions.findIndex(({ version }) => version === tried) + 1];
      if (!next || failed.some(({ id }) => declared.has(keyOf(id)))) {
        unreadable.push({ type, error });
        continue;
      }
      for (const { id } of failed) {
        targets.set(keyOf(id), { resource: next, id });
        refs.push({ resource: next, id });
      }
    }
  }
}

/** By owner id, what each owner's state knows of secret values. */
async function recordsOf({ siblings, state: own, owner: self, appliedRules }: Planning, owners: (Owner | undefined)[]) {
  const distinct = new Map(owners.flatMap((owner) => (owner ? [[owner.id, owner]] : [])));
  const read = async (owner: Owner) => {
    const state = owner.id === self.id ? own : await siblings.stateOf(owner);
    const rules = state?.objects.length && !state.tracksRules ? await appliedRules?.(owner.stack) : [];
    const byKey = <Id extends ObjectId>(ids: Id[] = []) => new Map(ids.map((id) => [keyOf(id), id]));
    return [owner.id, { rules, entries: byKey(state?.objects), pending: byKey(state?.pending) }] as const;
  };
  return new Map(await Promise.all([...distinct.values()].map(read)));
}

/** Whether a pull request declares the object differently from its base branch. */
export function isEdited({ declared, earlier }: ObservedObject): boolean {
  return declared?.digest !== earlier?.digest || !isDeepStrictEqual(declared?.object, earlier?.object);
}
