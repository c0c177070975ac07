import pMap from 'p-map';
import { removeOwnerLabels } from '../engine/owner-labels.ts';
import { recordedSecretFields } from '../engine/secret-fields.ts';
import { summarizeStatusError } from '../engine/status-errors.ts';
import { concurrency } from '../kubernetes/api.ts';
import type { Cluster } from '../kubernetes/cluster.ts';
import { isStatusError } from '../kubernetes/failures.ts';
import { identify, isSameCluster } from '../kubernetes/identity.ts';
import { readObjects } from '../kubernetes/read.ts';
import { InputError } from '../model/errors.ts';
import { matchesWildcard } from '../model/field-pattern.ts';
import { keyOf, nameOf, type ObjectId } from '../model/object.ts';
import type { Claim } from '../store/claim.ts';
import { newOwnersIn, type StackState } from '../store/stack-state.ts';
import type { Store } from '../store/store.ts';
import { type Person, whenClaimed } from './when-claimed.ts';

export function matching<Id extends ObjectId>(ids: Id[], patterns: string[]): Id[] {
  return ids.filter((id) => patterns.some((pattern) => matchesWildcard(pattern, nameOf(id))));
}

interface Forgetting {
  patterns: string[];
  dryRun: boolean;
  person: Person;
  /** Absent where only state is to change, because the cluster is gone. */
  connect?(guardWrite: () => void): Cluster;
}

/** Lets objects go: they stay in the cluster, without the owner labels. Gives those that matched. */
export async function forgetObjects(
  store: Store,
  stack: string,
  { patterns, dryRun, person, connect }: Forgetting,
): Promise<ObjectId[]> {
  const matchesIn = (state: StackState | undefined) => {
    const ids = matching([...(state?.pending ?? []), ...(state?.objects ?? [])], patterns);
    return [...new Map(ids.map((id) => [keyOf(id), id])).values()];
  };
  const found = matchesIn(await store.states.read(stack));
  if (dryRun || found.length === 0) return found;

  return whenClaimed(store, stack, person, async (claim) => {
    const ids = matchesIn(claim.state);
    const cluster = connect?.(() => claim.lease.assertHeld());
    if (cluster) await unlabelAll(cluster, claim, ids).finally(() => cluster.close());
    const keys = new Set(ids.map(keyOf));
    const isKept = (id: ObjectId) => !keys.has(keyOf(id));
    await claim.save({ objects: claim.state.objects.filter(isKept), pending: claim.state.pending.filter(isKept) });
    return ids;
  });
}

async function unlabelAll(cluster: Cluster, { state }: Claim, ids: ObjectId[]): Promise<void> {
  const [discovery, identity] = await Promise.all([cluster.discover(), identify(cluster)]);
  if (state.cluster && !isSameCluster(state.cluster, identity)) {
    throw new InputError(
      `This state belongs to another cluster, at ${state.cluster.server}. Name it with --context, or pass --state-only if it is gone.`,
    );
  }
  const unreadable = ids.find((id) => discovery.brokenGroups.has(id.group) && discovery.versionsOf(id).length === 0);
  if (unreadable) {
    throw new InputError(
      `${nameOf(unreadable)} would keep its owner labels, because the API ${unreadable.group} does not answer. Repair its APIService, or pass --state-only.`,
    );
  }
  const targets = ids.flatMap((id) =>
    discovery
      .versionsOf(id)
      .slice(0, 1)
      .map((resource) => ({ resource, id })),
  );
  const found = await readObjects(cluster, targets);
  const secretFields = recordedSecretFields(state);
  const unlabel = async ({ resource, id }: (typeof targets)[number]) => {
    const live = found.get(keyOf(id));
    if (!live) return;
    const labelled = { resource, object: live.object, secretFields: secretFields.get(keyOf(id)) };
    await removeOwnerLabels(cluster, labelled, state.owner).catch((error) => {
      // Without lockstep.yaml it is not known which objects hold a secret value.
      throw isStatusError(error) ? new InputError(`${nameOf(id)}: ${summarizeStatusError(error, true)}`) : error;
    });
  };
  await pMap(targets, unlabel, { concurrency });
}

/** Ends the handovers of a stack that was applied before its objects' new owners. */
export async function dropAdopted(store: Store, stack: string, person: Person): Promise<void> {
  const newOwners = newOwnersIn(await store.states.read(stack));
  if (newOwners.length === 0) return;
  const states = await Promise.all(newOwners.map((name) => store.states.read(name)));
  const adopted = new Set(
    states.flatMap((state) => state?.objects.flatMap(({ uid, movingTo }) => (movingTo ? [] : uid))),
  );
  await whenClaimed(store, stack, person, (claim) =>
    claim.save({ objects: claim.state.objects.filter(({ uid, movingTo }) => !movingTo || !adopted.has(uid)) }),
  );
}
