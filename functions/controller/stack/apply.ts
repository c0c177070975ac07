import { isDeepStrictEqual } from 'node:util';
import { timings } from '../../config/timings.ts';
import { Interrupted } from '../../engine/apply/context.ts';
import { describeProblem, InputError } from '../../model/errors.ts';
import type { Change, StackPlan } from '../../model/plan.ts';
import { oldOwnersIn } from '../../model/plan.ts';
import type { Run } from '../../model/run.ts';
import { isFinished } from '../../model/run.ts';
import type { Outcome } from '../../stacks/apply.ts';
import { approving, failedOutcome, runStack, summarize } from '../../stacks/apply.ts';
import { recordHistory } from '../../stacks/history.ts';
import { undoneBy } from '../../stacks/rollback.ts';
import { targetOf } from '../../store/branch.ts';
import type { Claim } from '../../store/claim.ts';
import { withClaim } from '../../store/claim.ts';
import { LeaseBusy } from '../../store/lease.ts';
import type { StackProgress } from '../../store/progress.ts';
import { newOwnersIn } from '../../store/stack-state.ts';
import type { Store } from '../../store/store.ts';
import type { Next, Using } from '../context.ts';
import { planningTooLong } from '../planning.ts';
import { approvedChanges } from './approvals.ts';
import { overrideOf, startOf } from './audit.ts';
import type { Wait } from './decide.ts';
import { shutGates } from './decide.ts';
import { followHandovers } from './handovers.ts';
import type { Candidate } from './observe.ts';
import { siblingsAtTip } from './siblings.ts';
import { stopsOnOldOwners } from './stops.ts';
import type { StoredStack } from './stored.ts';
import { droppedPushes, openMerges } from './stored.ts';

const recheckHeldMs = 3600_000;
const recheckSuspendedMs = 60_000;

type Context = Using<'repo' | 'store' | 'revisions' | 'settings' | 'log' | 'limit' | 'attempt' | 'requeue'>;

/**
 * Runs one stack at one commit under its lease, and records how that went. If the plan would adopt from a stack that is
 * paused or frozen, nothing is written, and this gives that wait.
 */
export async function applyCommit(
  context: Context,
  stored: StoredStack,
  target: Candidate,
): Promise<Next | Wait<Candidate>> {
  const { store, settings, log, attempt } = context;
  const { clock } = store;
  const { stack, commit, rollback } = target;
  const { progress } = stored;
  const merges = rollback ? [] : openMerges(stored, target);
  const start = startOf(stored, target, clock.now());
  const dropped = rollback ? [] : await droppedPushes(context.repo, stored, target);
  const recordStart = () =>
    rollback ? progress.startRollback(rollback, start) : progress.start(target, start, dropped);

  let wait: Wait<Candidate> | undefined;
  const askGatesAgain = async (plan: StackPlan) => {
    const oldOwners = await stopsOnOldOwners(store, stack, oldOwnersIn(plan), target.freezes);
    const facts = { ...target, oldOwners };
    [wait] = shutGates(facts);
    if (wait) throw new Interrupted('A gate is shut.');
    const override = overrideOf(stored, facts);
    if (override) start.override = override;
  };

  let horizons: number[] = [];
  let handovers: { before: string[]; after: string[] } | undefined;
  let outcome: Outcome;
  try {
    const claimant = { name: `The service (commit ${commit.slice(0, 7)})`, repository: settings.name };
    outcome = await withClaim(store, stack.name, claimant, async (claim) => {
      await recordStart();
      const before = newOwnersIn(claim.state);
      const ended = await runClaimed(context, stored, target, { claim, askGatesAgain });
      handovers = { before, after: newOwnersIn(claim.state) };
      horizons = claim.state.pending.map(({ horizon }) => horizon);
      return ended;
    });
  } catch (error) {
    if (error instanceof LeaseBusy) return { requeueAt: clock.now() + timings.leaseRenewal };
    if (!(error instanceof InputError)) throw error;
    // The stack's state does not open, and the pull request must say so.
    await recordStart();
    outcome = failedOutcome(stack, error);
  }
  if (wait) return wait;

  const run = summarize(outcome, start, clock.now());
  const { status, health, errors } = run;
  const needsRetry = status === 'failed' || health === 'unhealthy';
  const recordedAs = await recordAttempt(store, outcome, run, progress.current.rollback ?? progress.current.last);
  await progress.end(run, {
    recordedAs,
    resumedAt: stored.interventions?.resumed?.at,
    retryAt: needsRetry ? new Date(attempt.retryAt).toISOString() : undefined,
  });
  if (handovers) await followHandovers(context, stack.name, { ...handovers, run, needsRetry });
  const facts = { commit, status, health, errors: errors.length, ...run.applied };
  if (needsRetry) log.error('Run ended', { ...facts, error: errors.map(describeProblem)[0] });
  else log.info('Run ended', facts);
  if (isFinished(run))
    for (const { at } of merges) log.measure('TimeToApply', Math.max(0, clock.now() - Date.parse(at)) / 1000);

  if (needsRetry) return { retry: true, transient: outcome.result.retryable && errors.at(-1)?.message };
  if (status === 'interrupted') return { requeueAt: clock.now() };
  // A write that timed out may still land, so the stack is read again once none can.
  const times = horizons.map((horizon) => horizon + timings.clockSkew);
  if (!isFinished(run)) times.push(clock.now() + (run.suspended ? recheckSuspendedMs : recheckHeldMs));
  if (times.length === 0) return undefined;
  return { requeueAt: times.reduce((a, b) => Math.min(a, b)), inSync: isFinished(run) || undefined };
}

async function runClaimed(
  context: Context,
  stored: StoredStack,
  target: Candidate,
  { claim, askGatesAgain }: { claim: Claim; askGatesAgain(plan: StackPlan): Promise<void> },
): Promise<Outcome> {
  const { store, limit } = context;
  const { workspace, stack, rollback } = target;
  const approve = async (plan: StackPlan) => {
    await askGatesAgain(plan);
    if (!plan.changes.some(({ needsApproval }) => needsApproval)) return approving([]);
    const isApproved = approving(await approvedChanges(store, stored, target));
    const isUndone = rollback && (await undoneBy(store, stack.name, rollback));
    return (change: Change) => isApproved(change) || isUndone?.(change) === true;
  };
  // Only what this job has not seen counts, because a manual stack can be behind the branch for as long as people like.
  const seen = targetOf(stored.branch, stack.name)?.sequence ?? 0;
  const isOvertaken = async () => {
    const [branch, interventions] = await Promise.all([store.branch.read(), store.interventions.read(stack.name)]);
    if ((targetOf(branch, stack.name)?.sequence ?? 0) > seen) return true;
    if (!isDeepStrictEqual(interventions?.pin, stored.interventions?.pin)) return true;
    const known = Math.max(target.sequence, stored.approval?.sequence ?? 0);
    return target.sequence < seen && ((await store.approvals.read(stack.name))?.sequence ?? 0) > known;
  };
  // A sibling's errors hold no delete back here. The plan that approved the delete has already weighed them.
  const source = async () => ({ ...(await siblingsAtTip(context, stored, target)), ignoresErrors: true });
  const stopAt = limit.deadline - timings.windDown;
  const outcome = await runStack(workspace, stack, {
    claim,
    siblings: { ...workspace.siblings([], source)(stack.cluster), isBehind: target.sequence < seen },
    killedAt: limit.enforced ? limit.deadline : undefined,
    stopAt,
    signal: limit.signal,
    waitForHealth: true,
    skipsHooks: rollback && !rollback.runsHooks,
    heeds: () => true,
    approve,
    isOvertaken,
  });
  // A new job starts with the plan again, so it would get no further.
  const isOutOfTime = outcome.interruption && outcome.result.health === 'unknown' && store.clock.now() > stopAt;
  return isOutOfTime ? failedOutcome(stack, planningTooLong()) : outcome;
}

/** Gives the start of the history entry that has the attempt. A retry that changes nothing adds no entry. */
async function recordAttempt(
  store: Store,
  { result, hasWritten }: Outcome,
  run: Run,
  last: StackProgress['last' | 'rollback'],
) {
  const before = last?.run;
  const recordedAs = last?.recordedAs ?? before?.startedAt;
  if (before?.status === 'interrupted') return recordHistory(store, result, run, recordedAs);
  const isNews =
    hasWritten ||
    run.resumedBy ||
    Object.keys(run.applied).length > 0 ||
    run.status !== before?.status ||
    run.health !== before.health;
  return isNews ? recordHistory(store, result, run) : recordedAs;
}
