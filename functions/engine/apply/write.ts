import type { Confirmed } from '../../kubernetes/cluster.ts';
import type { Resource } from '../../kubernetes/discovery.ts';
import { isStatusError, isWebhookDown, type StatusError } from '../../kubernetes/failures.ts';
import { readObject } from '../../kubernetes/read.ts';
import { InputError } from '../../model/errors.ts';
import { idOf, type LiveObject } from '../../model/object.ts';
import type { Attempt } from '../../ports/retry.ts';
import { poll, retry } from '../../ports/retry.ts';
import { managedFieldsAfterRewrite, mayRewriteHelp, strategyFor, withManagers } from '../apply-strategy.ts';
import type { Declared } from '../declared.ts';
import { liveDigestOf } from '../digests.ts';
import { decryptedPatterns } from '../fields/sensitive.ts';
import { readinessOf, whyTerminating } from '../health/readiness.ts';
import { ownerOf, withOwnerLabels } from '../owner-labels.ts';
import { whyNotReplaceable } from '../plan/contents.ts';
import { checkReplacement, replacementFor } from '../plan/replacement.ts';
import { isAwaitingController, prerequisiteOf } from '../prerequisites.ts';
import { isDeclaration, type Put, type Replace } from '../task.ts';
import { isSilent } from './check-health.ts';
import type { Context } from './context.ts';
import { pollBackoff } from './context.ts';
import { deleteRevision } from './remove.ts';

const mostConflicts = 8;
/** For the server's caches to catch up with an earlier step. */
const settlingMs = 10_000;
/** For pods to start or to stop. */
const podsMs = 120_000;

/** Writes an object that is no hook, and records what the cluster confirmed. */
export async function write(context: Context, task: Put | Replace): Promise<Confirmed> {
  const { inventory, clock } = context;
  const { declared, change } = task;
  const confirmed = await (task.type === 'put' ? put(context, task) : replace(context, task));
  const isReady = readinessOf(confirmed.object).state === 'ready' && !isSilent(declared, confirmed.object);
  const isNewRollout = change.action !== 'unchanged' && !isReady;
  inventory.record(confirmed, {
    digests: { manifest: declared.digest, live: liveDigestOf(declared, confirmed.object) },
    generatedFrom: declared.manifest.generatedFrom,
    decrypted: declared.manifest.decrypted && decryptedPatterns(declared.manifest),
    rollout: isNewRollout ? { since: clock.now() } : inventory.entry(change)?.rollout,
  });
  return confirmed;
}

export async function put(context: Context, task: Pick<Put, 'declared' | 'live' | 'adopting'>): Promise<Confirmed> {
  const { declared, adopting } = task;
  let live = task.live?.object;
  if (live?.metadata.deletionTimestamp) live = await untilGone(context, declared.resource, live);

  const when = (error: unknown, { retries }: Attempt) => isStatusError(error, 409) && retries < mostConflicts;
  return retry(context.clock, { when, firstMs: 10, signal: context.abort }, async ({ retries }) => {
    if (retries > 0) live = await readAgain(context, declared, live);
    return retryUntilReady(context, declared, () =>
      live ? update(context, declared, live, adopting) : create(context, declared),
    );
  });
}

export async function replace(
  context: Context,
  { declared, live }: Pick<Replace, 'declared' | 'live'>,
): Promise<Confirmed> {
  const { cluster, owner } = context.planning;
  // What the plan could not check, or what has changed since, must not cost the old object.
  const obstacle = await whyNotReplaceable(context.planning, live.object);
  if (obstacle) throw new InputError(`It is not replaced: ${obstacle}`);
  const replacement = replacementFor(declared, live.object, owner);
  await retryUntilReady(context, declared, async () => {
    const statusError = await checkReplacement(context.planning, replacement);
    if (statusError) throw statusError;
  });
  // A new Job must not run beside the pods of the old one.
  await deleteRevision(
    context,
    declared.resource,
    live.object,
    declared.id.kind === 'Job' ? 'Foreground' : 'Background',
  );
  await untilGone(context, declared.resource, live.object);
  context.inventory.drop(declared.id);
  return retryUntilReady(context, declared, () => cluster.write({ verb: 'apply', ...replacement }));
}

function create({ planning: { cluster, owner } }: Context, { resource, object }: Declared): Promise<Confirmed> {
  return cluster.write({ verb: 'apply', resource, object: withOwnerLabels(object, owner) });
}

async function update(
  { planning: { cluster, owner } }: Context,
  declared: Declared,
  read: LiveObject,
  adopting: boolean,
) {
  const { resource, served, id } = declared;
  // The plan could only read it at an older version of its CRD.
  const live = served ? read : ((await cluster.get(resource, id))?.object ?? read);
  const { manifest, merged, rewrite } = strategyFor(
    declared,
    await withManagers(cluster, resource, live),
    owner,
    adopting,
  );
  try {
    if (!rewrite) return await cluster.write({ verb: 'apply', resource, object: manifest });
  } catch (error) {
    if (!mayRewriteHelp(error)) throw error;
  }

  const { object } = await cluster.write({ verb: 'update', resource, object: merged });
  // The update left an entry of its own, which would keep its fields alive after Git drops them.
  const { name, namespace, resourceVersion } = object.metadata;
  const metadata = { name, namespace, resourceVersion, managedFields: managedFieldsAfterRewrite(object) };
  const released = await cluster.write({
    verb: 'merge',
    resource,
    object: { apiVersion: object.apiVersion, kind: object.kind, metadata },
  });
  return cluster.write({
    verb: 'apply',
    resource,
    object: strategyFor(declared, released.object, owner, false).manifest,
  });
}

async function readAgain(
  { planning }: Context,
  declared: Declared,
  planned: LiveObject | undefined,
): Promise<LiveObject | undefined> {
  const live = (await readObject(planning.cluster, declared))?.object;
  const isSame = live?.metadata.uid === planned?.metadata.uid;
  if (!live || isSame || ownerOf(live)?.id === planning.owner.id) return live;
  throw new InputError('Someone else created it after it was planned. The next run plans it again.');
}

/** What could not be checked in the plan is checked now. What it needed is written, and may take a moment to work. */
function retryUntilReady<T>(context: Context, declared: Declared, attempt: () => Promise<T>): Promise<T> {
  const when = (error: unknown, { elapsedMs }: Attempt) =>
    isStatusError(error) && elapsedMs() < timeoutFor(context, declared, error);
  return retry(context.clock, { ...pollBackoff, when, signal: context.abort }, attempt);
}

function timeoutFor({ tasks, planning }: Context, declared: Declared, statusError: StatusError): number {
  if (isWebhookDown(statusError)) return Math.min(podsMs, planning.stack.healthTimeout * 1000);
  const isNeeded = prerequisiteOf(declared, statusError);
  const isJustWritten = () =>
    tasks.some((task) => isDeclaration(task) && task.change.action !== 'unchanged' && isNeeded?.(task.declared.object));
  return isAwaitingController(statusError) || !declared.served || isJustWritten() ? settlingMs : 0;
}

export async function untilGone(context: Context, resource: Resource, old: LiveObject): Promise<undefined> {
  const { planning, clock, abort } = context;
  const timeoutMs = Math.min(podsMs / 2, planning.stack.healthTimeout * 1000);
  await poll(clock, { ...pollBackoff, signal: abort }, async ({ elapsedMs }) => {
    const live = (await readObject(planning.cluster, { resource, id: idOf(old) }))?.object;
    if (live?.metadata.uid !== old.metadata.uid) return true;
    if (elapsedMs() <= timeoutMs) return false;
    throw new InputError(`${whyTerminating(live)} It can be created again only once it is gone.`);
  });
}
