import type { Stack } from '../config/stacks.ts';
import { timings } from '../config/timings.ts';
import { type ApplyOptions, applyStack, type Outcome, unapplied } from '../engine/apply/apply.ts';
import { Interrupted } from '../engine/apply/context.ts';
import type { Siblings } from '../engine/siblings.ts';
import { LockstepError } from '../model/errors.ts';
import { keyOf } from '../model/object.ts';
import { type Change, countActions, type Pause } from '../model/plan.ts';
import type { DestructiveChange, Run, StackResult } from '../model/run.ts';
import type { Claim } from '../store/claim.ts';
import { Damaged, TooNew } from '../store/codec.ts';
import type { Store } from '../store/store.ts';
import { failedPlan, type Workspace } from './workspace.ts';

const watchEveryMs = 1000;

interface RunOptions extends Pick<ApplyOptions, 'waitForHealth' | 'approve'> {
  claim: Claim;
  siblings: Siblings;
  /** When the process will be killed, where something enforces that. */
  killedAt?: number;
  /** When to save and stop. */
  stopAt?: number;
  /** Ctrl-C, or the end of `lockstep serve`. */
  signal?: AbortSignal;
  /** Whether a pause that is in force stops this run. */
  heeds(pause: Pause): boolean;
  /** Whether a newer commit makes further waiting pointless. */
  isOvertaken?(): Promise<boolean>;
}

export type { Outcome };

/** Applies one claimed stack, and watches meanwhile for what should stop it. */
export async function runStack(workspace: Workspace, stack: Stack, options: RunOptions): Promise<Outcome> {
  const { claim, killedAt, stopAt = Number.POSITIVE_INFINITY, signal } = options;
  const { store, log } = workspace;
  const [abort, abortWaits, done] = [new AbortController(), new AbortController(), new AbortController()];
  const stop = (why: string) => abort.abort(new Interrupted(why));
  const checkClock = () => store.clock.now() > stopAt && stop('It ran out of time, and goes on in a new job.');
  const checkPause = async () => {
    const pause = await store.pauses.read(stack.name).catch((error) => {
      // A pause that does not open, such as a newer CLI's, is a pause all the same.
      if (!(error instanceof Damaged || error instanceof TooNew)) throw error;
      stop(error.message);
    });
    if (pause && options.heeds(pause)) stop(`${pause.by} paused the stack: ${pause.reason}`);
  };

  async function watch(): Promise<void> {
    for (;;) {
      await store.clock.sleep(watchEveryMs, done.signal);
      checkClock();
      // A look that fails is repeated in a second. If the store stays down, the lease runs out.
      const [, overtaken] = await Promise.all([checkPause(), options.isOvertaken?.()]).catch(() => []);
      if (overtaken) abortWaits.abort(new Interrupted('A newer commit takes over.'));
    }
  }
  function guardWrite(): void {
    claim.lease.assertHeld();
    checkClock();
    abort.signal.throwIfAborted();
  }
  const approve: RunOptions['approve'] = async (plan) => {
    checkClock();
    await checkPause();
    return options.approve(plan);
  };

  signal?.addEventListener('abort', () => stop('It was interrupted.'), { signal: done.signal });
  if (signal?.aborted) stop('It was interrupted.');
  const watching = watch().catch(() => {});
  try {
    const cluster = workspace.connect(stack, { signal: abort.signal, guardWrite });
    done.signal.addEventListener('abort', () => cluster.close());
    const horizon = (killedAt ?? store.clock.now() + timings.longestFreeze) + timings.landing;
    const request = await workspace.request(stack, cluster, options.siblings);
    const control = { clock: store.clock, log, horizon, abort: abort.signal, abortWaits: abortWaits.signal };
    return await applyStack(request, { ...options, ...control, approve });
  } catch (error) {
    // Rendering a chart asks the cluster, which heeds the halt.
    if (error instanceof Interrupted)
      return { result: { ...failedOutcome(stack, error).result, errors: [] }, interruption: error.message };
    if (error instanceof LockstepError) return failedOutcome(stack, error);
    throw error;
  } finally {
    done.abort();
    await watching;
  }
}

export function failedOutcome(stack: Stack, error: unknown): Outcome {
  return { result: unapplied(failedPlan(stack, error)) };
}

export function destructiveChangesIn(changes: Change[]): DestructiveChange[] {
  return changes.flatMap(({ group, kind, namespace, name, uid, action, needsApproval }) =>
    needsApproval && uid && (action === 'delete' || action === 'replace')
      ? [{ group, kind, namespace, name, uid, action }]
      : [],
  );
}

/** An approval is of one action on one uid. */
export function approving(approved: DestructiveChange[]): (change: Change) => boolean {
  const ids = new Set(approved.map(approvalIdOf));
  return (change) => ids.has(approvalIdOf(change));
}

export function approvalIdOf(change: Change | DestructiveChange): string {
  return `${change.action} ${change.uid} ${keyOf(change)}`;
}

export function summarize(
  { result, interruption, isOnlyUnhealthy }: Outcome,
  start: Pick<Run, 'commit' | 'by' | 'startedAt'>,
  now: number,
): Run {
  const { changes, errors, health } = result;
  const withResult = (...results: string[]) => changes.filter(({ result }) => results.includes(result));
  const held = destructiveChangesIn(withResult('held'));
  const isUnwritten = withResult('skipped').some(({ action }) => !['delete', 'forget', 'unchanged'].includes(action));
  // Errors that only say why a rollout is unhealthy leave the writes applied.
  const hasErrors = errors.length > 0 && (!isOnlyUnhealthy || isUnwritten);
  const isFailed = hasErrors || (!interruption && withResult('failed', 'unknown').length > 0);
  const status = isFailed ? 'failed' : interruption ? 'interrupted' : held.length > 0 ? 'held' : 'applied';
  const applied = countActions(withResult('applied').filter(({ action }) => action !== 'unchanged'));
  return { ...start, finishedAt: new Date(now).toISOString(), status, health, applied, held, errors };
}

export async function recordHistory(store: Store, { name, changes }: StackResult, run: Run): Promise<void> {
  const changed = changes
    .filter(({ action }) => action !== 'unchanged')
    .map(({ group, kind, namespace, name, action, result }) => ({ group, kind, namespace, name, action, result }));
  await store.history.write(`${name}/${run.startedAt.replaceAll(':', '')}`, { ...run, changes: changed });
}
