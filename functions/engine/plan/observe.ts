import { isDeepStrictEqual } from 'node:util';
import type { Confirmed } from '../../kubernetes/cluster.ts';
import type { Resource } from '../../kubernetes/discovery.ts';
import { ClusterError } from '../../kubernetes/failures.ts';
import { type ObjectRef, readObjects } from '../../kubernetes/read.ts';
import { keyOf, nameOf, type ObjectId } from '../../model/object.ts';
import type { InventoryEntry } from '../../store/stack-state.ts';
import type { Declared } from '../declared.ts';
import { decryptedPatterns, Sensitivity } from '../fields/sensitive.ts';
import { type Owner, ownerOf, selectorFor } from '../owner-labels.ts';
import { isWithinReach, type Planning } from './request.ts';

/** What state and the cluster say of one object. */
export type ObservedObject = {
  id: ObjectId;
  entry: InventoryEntry | undefined;
  pending: boolean;
  declared: Declared | undefined;
  /** As the base branch declares it, in a pull request's plan. */
  earlier: Declared | undefined;
  /** For the live object, which may still hold what an earlier manifest had encrypted. */
  decrypted: string[][];
  sensitivity: Sensitivity;
} & (
  | { found: 'nothing' }
  | { found: 'ours' | 'unowned'; resource: Resource; live: Confirmed }
  | { found: 'theirs'; resource: Resource; live: Confirmed; owner: Owner }
);

/** Reads all that the stack declares or has in state. A failed read throws, so it cannot pass for "nothing". */
export async function observe(
  planning: Planning,
  declared: Declared[],
  baseline: Declared[],
): Promise<Map<string, ObservedObject>> {
  const { cluster, discovery, state, owner } = planning;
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
  const objects = await readObjects(cluster, [...targets.values()], ownsObjects ? selectorFor(owner.id) : undefined);

  function observedOf(key: string, id: ObjectId): ObservedObject {
    const [entry, declared, earlier] = [entries.get(key), present.get(key), past.get(key)];
    const decrypted = allDecrypted(entry, [declared, earlier]);
    const sensitivity = new Sensitivity(id, planning.stack.sensitive, decrypted);
    const known = { id, entry, declared, earlier, pending: pending.has(key), decrypted, sensitivity };
    const [live, resource] = [objects.get(key), targets.get(key)?.resource];
    if (!live || !resource) return { found: 'nothing', ...known };
    const labelled = ownerOf(live.object);
    if (labelled && labelled.id !== owner.id) return { found: 'theirs', resource, live, owner: labelled, ...known };
    // Under a pending entry, a new uid with our owner labels is our own write, and not someone's recreation.
    const isOurs = entry?.uid === live.object.metadata.uid || (known.pending && labelled);
    return { found: isOurs ? 'ours' : 'unowned', resource, live, ...known };
  }
  return new Map([...ids].map(([key, id]) => [key, observedOf(key, id)]));
}

function allDecrypted(entry: InventoryEntry | undefined, versions: (Declared | undefined)[]): string[][] {
  const all = versions.flatMap((each) => (each ? decryptedPatterns(each.manifest) : [])).concat(entry?.decrypted ?? []);
  return all.length > 1 ? [...new Map(all.map((steps) => [steps.join('\0'), steps])).values()] : all;
}

/** Whether a pull request declares the object otherwise than its base branch does. */
export function isEdited({ declared, earlier }: ObservedObject): boolean {
  return declared?.digest !== earlier?.digest || !isDeepStrictEqual(declared?.object, earlier?.object);
}
