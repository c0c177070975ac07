import type { Stack } from '../config/stacks.ts';
import { timings } from '../config/timings.ts';
import { type ApplyOptions, applyStack, type Outcome, unapplied } from '../engine/apply/apply.ts';
import { Interrupted } from '../engine/apply/context.ts';
import { belongsInPlan, withError } from '../engine/plan/plan.ts';
import type { Siblings } from '../engine/siblings.ts';
import { objectsOf } from '../manifests/rendering.ts';
import { keyOf } from '../model/object.ts';
import { type Change, countActions, emptyPlan, type Pause } from '../model/plan.ts';
import type { DestructiveChange, Run, RunStart } from '../model/run.ts';
import { repeat } from '../ports/retry.ts';
import type { Claim } from '../store/claim.ts';
import { Damaged, TooNew } from '../store/codec.ts';
import type { Workspace } from './workspace.ts';

const watchEveryMs = 1000;
const mostNotesStored = 50;

interface RunOptions extends Pick<ApplyOptions, 'waitForHealth' | 'approve' | 'corrects'> {
  claim: Claim;
  siblings: Siblings;
  /** When the process will be killed, where something enforces that. */
  killedAt?: number;
  /** When to save and stop. */
  stopAt?: number;
  /** Ctrl-C, or the end of `lockstep serve`. */
  signal?: AbortSignal;
  /** A rollback runs no hook, unless it is asked to. */
  skipsHooks?: boolean;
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
    const pause = await store.pauseOn(stack.name).catch((error) => {
      // A pause that cannot be read, such as one from a newer CLI, still counts.
      if (!(error instanceof Damaged || error instanceof TooNew)) throw error;
      stop(error.message);
    });
    if (pause && options.heeds(pause)) stop(`${pause.by} paused the stack: ${pause.reason}`);
  };

  // A check that fails is repeated in a second. If the store stays down, the lease runs out.
  async function watch(): Promise<void> {
    checkClock();
    const [, overtaken] = await Promise.all([checkPause(), options.isOvertaken?.()]);
    if (overtaken) abortWaits.abort(new Interrupted('A newer commit takes over.'));
  }
  function guardWrite(): void {
    claim.lease.assertHeld();
    checkClock();
  }
  const approve: RunOptions['approve'] = async (plan) => {
    checkClock();
    await checkPause();
    return options.approve(plan);
  };

  signal?.addEventListener('abort', () => stop('It was interrupted.'), { signal: done.signal });
  if (signal?.aborted) stop('It was interrupted.');
  const stopWatching = repeat(store.clock, watchEveryMs, watch);
  try {
    const cluster = workspace.connect(stack, { signal: abort.signal, guardWrite });
    done.signal.addEventListener('abort', () => cluster.close());
    const horizon = (killedAt ?? store.clock.now() + timings.longestFreeze) + timings.landing;
    const request = await workspace.request(stack, cluster, options.siblings);
    const healthRules = await workspace.healthRules(stack, objectsOf(request.rendering));
    const control = { clock: store.clock, log, horizon, abort: abort.signal, abortWaits: abortWaits.signal };
    return await applyStack(
      { ...request, skipsHooks: options.skipsHooks },
      { ...options, ...control, healthRules, approve },
    );
  } catch (error) {
    if (error instanceof Interrupted) return { result: unapplied(emptyPlan(stack)), interruption: error.message };
    if (belongsInPlan(error)) return failedOutcome(stack, error);
    throw error;
  } finally {
    done.abort();
    await stopWatching();
  }
}

export function failedOutcome(stack: Stack, error: unknown): Outcome {
  return { result: unapplied(withError(emptyPlan(stack), error)) };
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

export function summarize({ result, interruption, isOnlyUnhealthy }: Outcome, start: RunStart, now: number): Run {
  const { changes, errors, health, unknownHealth, suspended } = result;
  const withResult = (...results: string[]) => changes.filter(({ result }) => results.includes(result));
  const held = destructiveChangesIn(withResult('held'));
  const isUnwritten = withResult('skipped').some(({ action }) => !['delete', 'forget', 'unchanged'].includes(action));
  // Errors that only say why a rollout is unhealthy leave the writes applied.
  const hasErrors = errors.length > 0 && (!isOnlyUnhealthy || isUnwritten);
  const isFailed = hasErrors || (!interruption && withResult('failed', 'unknown').length > 0);
  const status = isFailed ? 'failed' : interruption ? 'interrupted' : held.length > 0 ? 'held' : 'applied';
  const applied = countActions(withResult('applied').filter(({ action }) => action !== 'unchanged'));
  const notes = {
    ...(unknownHealth && { unknownHealth: unknownHealth.slice(0, mostNotesStored) }),
    ...(suspended && { suspended: suspended.slice(0, mostNotesStored) }),
  };
  return { ...start, finishedAt: new Date(now).toISOString(), status, health, ...notes, applied, held, errors };
}
