import type { Confirmed } from '../../kubernetes/cluster.ts';
import type { Resource } from '../../kubernetes/discovery.ts';
import { isStatusError, isWebhookDown, type StatusError } from '../../kubernetes/failures.ts';
import { readObject } from '../../kubernetes/read.ts';
import { InputError } from '../../model/errors.ts';
import { idOf, type KubeObject, type LiveObject } from '../../model/object.ts';
import { addsInNewNamespace } from '../../model/plan.ts';
import type { Attempt } from '../../ports/retry.ts';
import { poll, retry } from '../../ports/retry.ts';
import { strategyFor } from '../apply-strategy.ts';
import type { Declared } from '../declared.ts';
import { liveDigestOf } from '../digests.ts';
import { whyTerminating } from '../health/readiness.ts';
import { ownerOf, withOwnerLabels } from '../owner-labels.ts';
import { whyNotReplaceable } from '../plan/contents.ts';
import type { Dependents } from '../plan/dependents.ts';
import { describeChange } from '../plan/describe.ts';
import { checkReplacement, replacementFor } from '../plan/replacement.ts';
import { isAwaitingController, prerequisiteOf } from '../prerequisites.ts';
import { secretFieldsAfter } from '../secret-fields.ts';
import { isDeclaration, type Put, type Replace } from '../task.ts';
import { mayBeOutdated } from './check-health.ts';
import type { Context } from './context.ts';
import { pollBackoff, settlingMs, uninterruptible } from './context.ts';
import { deleteSparing, dependentsOf } from './remove.ts';
import { create, update } from './requests.ts';

const mostConflicts = 8;
/** For pods to start or to stop. */
const podsMs = 120_000;

/** Writes an object that is not a hook, and records what the cluster confirmed. */
export async function write(context: Context, task: Put | Replace): Promise<Confirmed> {
  const { inventory, healthRules, clock } = context;
  const { declared, change } = task;
  const confirmed = await (task.type === 'put' ? put(context, task) : replace(context, task));
  const { state } = await healthRules.check(confirmed.object, declared.sensitivity);
  const isReady = state === 'ready' && !mayBeOutdated(healthRules, declared, confirmed.object);
  const isNewRollout = change.action !== 'unchanged' && !isReady;
  inventory.record(confirmed, {
    digests: { manifest: declared.digest, live: liveDigestOf(declared, confirmed.object) },
    generatedFrom: declared.manifest.generatedFrom,
    secretFields: secretFieldsOf(context, declared, confirmed.object),
    rollout: isNewRollout ? { since: clock.now() } : inventory.entry(change)?.rollout,
  });
  return confirmed;
}

export function secretFieldsOf({ observedObjects }: Context, declared: Declared, written: KubeObject) {
  const observed = observedObjects.get(declared.key);
  const before = observed && observed.found !== 'nothing' ? { ...observed, object: observed.live.object } : undefined;
  return secretFieldsAfter(declared.sensitivity, before, written);
}

export async function put(
  context: Context,
  task: Pick<Put, 'declared' | 'live' | 'adopting' | 'displaces'>,
): Promise<Confirmed> {
  const { planning } = context;
  const { declared } = task;
  let live = task.live?.object;
  if (live?.metadata.deletionTimestamp)
    live = await untilGone(context, declared.resource, live, Number.POSITIVE_INFINITY);

  const isGone = (error: unknown) => live && isStatusError(error, 404) && error.about === declared.id.name;
  const when = (error: unknown, { retries }: Attempt) =>
    Boolean(isStatusError(error, 409) || isGone(error)) && retries < mostConflicts;
  return retry(context.clock, { when, firstMs: 10, signal: context.abort }, async ({ retries }) => {
    if (retries > 0) live = await readAgain(context, declared, live);
    const adopting = task.adopting || (retries > 0 && live !== undefined && !ownerOf(live));
    return retryUntilReady(context, declared, () =>
      live
        ? update(planning, { ...task, adopting }, live)
        : create(planning, declared, withOwnerLabels(declared.object, planning.owner)),
    );
  });
}

export async function replace(
  context: Context,
  task: Pick<Replace, 'declared' | 'live' | 'hasDependents'>,
  search?: Dependents,
): Promise<Confirmed> {
  const { declared, live } = task;
  const { resource } = declared;
  // Check again before the delete. The plan may have skipped a check, or the cluster may have changed since.
  const obstacle = await whyNotReplaceable(context.planning, live.object);
  if (obstacle) throw new InputError(`It is not replaced: ${obstacle}`);
  const replacement = replacementFor(declared, live.object, context.planning.owner);
  await retryUntilReady(context, declared, async () => {
    const statusError = await checkReplacement(context.planning, replacement);
    if (statusError) throw statusError;
  });
  const dependents = await (search?.of(live.object) ?? dependentsOf(context, task));

  // A pause between the delete and the create would leave the cluster without the object.
  const steady = uninterruptible(context);
  // A new Job must not run beside the pods of the old one.
  await deleteSparing(steady, { resource, live, dependents }, declared.id.kind === 'Job' ? 'Foreground' : 'Background');
  await untilGone(steady, resource, live.object);
  context.inventory.drop(declared.id);
  return retryUntilReady(steady, declared, () => create(steady.planning, declared, replacement.object)).catch(
    (error) => {
      // The first attempt may have landed although its answer was lost.
      if (isStatusError(error, 409)) return put(steady, { declared, adopting: false });
      throw error;
    },
  );
}

/** Throws if the object is now someone else's, because nobody has seen what writing it would change. */
async function readAgain(
  context: Context,
  declared: Declared,
  planned: LiveObject | undefined,
): Promise<LiveObject | undefined> {
  const { cluster, owner } = context.planning;
  const live = (await readObject(cluster, declared))?.object;
  if (!live) return undefined;
  const ownerId = ownerOf(live)?.id;
  const isAsPlanned = live.metadata.uid === planned?.metadata.uid && (!ownerId || ownerId === ownerOf(planned)?.id);
  if (isAsPlanned || ownerId === owner.id || (!ownerId && cameWithNamespace(context, declared, live))) return live;
  throw new InputError('Someone else created or took it after it was planned. The next run plans it again.');
}

/** Controllers fill a new Namespace, as with its default ServiceAccount. Adding to such an object costs nobody anything. */
function cameWithNamespace({ tasks, planning }: Context, declared: Declared, live: LiveObject): boolean {
  const { merged } = strategyFor(declared, live, planning.owner, { adopting: true });
  const change = { ...declared.id, fields: describeChange(live, merged, declared.sensitivity) };
  return addsInNewNamespace(
    change,
    tasks.map((task) => task.change),
  );
}

/** What could not be checked in the plan is checked now. What it needed is written, and may take a moment to work. */
function retryUntilReady<T>(context: Context, declared: Declared, attempt: () => Promise<T>): Promise<T> {
  const when = (error: unknown, { elapsedMs }: Attempt) =>
    isStatusError(error) && error.status !== 409 && elapsedMs() < timeoutFor(context, declared, error);
  return retry(context.clock, { ...pollBackoff, when, signal: context.abort }, attempt);
}

function timeoutFor({ tasks, planning, unblockers }: Context, declared: Declared, statusError: StatusError): number {
  if (isWebhookDown(statusError)) return Math.min(podsMs, planning.stack.healthTimeout * 1000);
  const isNeeded = prerequisiteOf(declared, statusError);
  const isJustWritten = () =>
    tasks.some((task) => isDeclaration(task) && task.change.action !== 'unchanged' && isNeeded?.(task.declared.object));
  return isAwaitingController(statusError) || !declared.served || unblockers.has(declared) || isJustWritten()
    ? settlingMs
    : 0;
}

export async function untilGone(
  context: Context,
  resource: Resource,
  old: LiveObject,
  longestMs = podsMs / 2,
): Promise<undefined> {
  const { planning, clock, abort } = context;
  const timeoutMs = Math.min(longestMs, planning.stack.healthTimeout * 1000);
  await poll(clock, { ...pollBackoff, signal: abort }, async ({ elapsedMs }) => {
    const live = (await readObject(planning.cluster, { resource, id: idOf(old) }))?.object;
    if (live?.metadata.uid !== old.metadata.uid) return true;
    if (elapsedMs() <= timeoutMs) return false;
    throw new InputError(`${whyTerminating(live)} It can be created again only once it is gone.`);
  });
}
