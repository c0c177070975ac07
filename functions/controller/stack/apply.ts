import { timings } from '../../config/timings.ts';
import { describeProblem, InputError } from '../../model/errors.ts';
import type { StackPlan } from '../../model/plan.ts';
import type { Run } from '../../model/run.ts';
import { isFinished } from '../../model/run.ts';
import type { Outcome } from '../../stacks/apply.ts';
import { approving, failedOutcome, recordHistory, runStack, summarize } from '../../stacks/apply.ts';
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
import { followHandovers } from './handovers.ts';
import type { Candidate, StoredStack } from './observe.ts';
import { droppedPushes, openMerges } from './observe.ts';
import { siblingsAtTip } from './siblings.ts';

const recheckHeldMs = 3600_000;
const recheckSuspendedMs = 60_000;

type Context = Using<'repo' | 'store' | 'revisions' | 'settings' | 'log' | 'limit' | 'attempt' | 'requeue'>;

/** Runs one stack at one commit under its lease, and records how that went. */
export async function applyCommit(context: Context, stored: StoredStack, target: Candidate): Promise<Next> {
  const { store, settings, log, attempt } = context;
  const { clock } = store;
  const { stack, commit } = target;
  const { progress } = stored;
  const merges = openMerges(stored, target);
  const authors = merges.map(({ pull, author }) => (pull ? `${pull.mergedBy ?? author} (#${pull.number})` : author));
  const start = {
    commit,
    by: [...new Set(authors)].join(', ') || 'Lockstep',
    startedAt: new Date(clock.now()).toISOString(),
  };

  const dropped = await droppedPushes(context.repo, stored, target);

  let horizons: number[] = [];
  let handovers: { before: string[]; after: string[] } | undefined;
  let outcome: Outcome;
  try {
    const claimant = { name: `The service (commit ${commit.slice(0, 7)})`, repository: settings.name };
    outcome = await withClaim(store, stack.name, claimant, async (claim) => {
      await progress.start(target, start, dropped);
      const before = newOwnersIn(claim.state);
      const ended = await runClaimed(context, stored, target, claim);
      handovers = { before, after: newOwnersIn(claim.state) };
      horizons = claim.state.pending.map(({ horizon }) => horizon);
      return ended;
    });
  } catch (error) {
    if (error instanceof LeaseBusy) return { requeueAt: clock.now() + timings.leaseRenewal };
    if (!(error instanceof InputError)) throw error;
    // The stack's state does not open, and the pull request must say so.
    await progress.start(target, start, dropped);
    outcome = failedOutcome(stack, error);
  }

  const run = summarize(outcome, start, clock.now());
  const { status, health, errors } = run;
  const needsRetry = status === 'failed' || health === 'unhealthy';
  const recordedAs = await recordAttempt(store, outcome, run, progress.current.last);
  await progress.end(run, { recordedAs, retryAt: needsRetry ? new Date(attempt.retryAt).toISOString() : undefined });
  if (handovers) await followHandovers(context, stack.name, { ...handovers, run });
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

async function runClaimed(context: Context, stored: StoredStack, target: Candidate, claim: Claim): Promise<Outcome> {
  const { store, limit } = context;
  const { workspace, stack } = target;
  const approve = async ({ changes }: StackPlan) =>
    approving(changes.some(({ needsApproval }) => needsApproval) ? await approvedChanges(store, stored, target) : []);
  // Only what this job has not seen counts, because a manual stack can be behind the branch for as long as people like.
  const seen = targetOf(stored.branch, stack.name)?.sequence ?? 0;
  const isOvertaken = async () => {
    if ((targetOf(await store.branch.read(), stack.name)?.sequence ?? 0) > seen) return true;
    return target.sequence < seen && ((await store.approvals.read(stack.name))?.sequence ?? 0) > target.sequence;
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
    heeds: () => true,
    approve,
    isOvertaken,
  });
  // A new job starts with the plan again, so it would get no further.
  const isOutOfTime = outcome.interruption && outcome.result.health === 'unknown' && store.clock.now() > stopAt;
  return isOutOfTime ? failedOutcome(stack, planningTooLong()) : outcome;
}

/** Gives the start of the history entry that has the attempt. A retry that changes nothing adds no entry. */
async function recordAttempt(store: Store, { result, hasWritten }: Outcome, run: Run, last: StackProgress['last']) {
  const before = last?.run;
  const recordedAs = last?.recordedAs ?? before?.startedAt;
  if (before?.status === 'interrupted') return recordHistory(store, result, run, recordedAs);
  const isNews =
    hasWritten || Object.keys(run.applied).length > 0 || run.status !== before?.status || run.health !== before.health;
  return isNews ? recordHistory(store, result, run) : recordedAs;
}
