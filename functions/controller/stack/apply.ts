import type { Stack } from '../../config/stacks.ts';
import { timings } from '../../config/timings.ts';
import { LockstepError } from '../../model/errors.ts';
import { action, type StackPlan } from '../../model/plan.ts';
import type { Run } from '../../model/run.ts';
import { approving, failedOutcome, type Outcome, recordHistory, runStack, summarize } from '../../stacks/apply.ts';
import type { Workspace } from '../../stacks/workspace.ts';
import { type PushRef, targetOf } from '../../store/branch.ts';
import { type Claim, withClaim } from '../../store/claim.ts';
import { LeaseBusy } from '../../store/lease.ts';
import { finishedRuns, supersededBy } from '../../store/progress.ts';
import { branchWatcher } from '../branch/reconcile.ts';
import type { JobContext, Next } from '../context.ts';
import { planningTooLong, withOutOfSync } from '../revisions.ts';
import { describeOnce } from './declared-objects.ts';
import { approvalsFor, openMerges } from './holds.ts';
import type { StackJob } from './reconcile.ts';

const lookAtHeldMs = 3600_000;

/** One run of one stack at one commit, under its lease. */
export async function applyCommit(
  context: JobContext,
  job: StackJob,
  workspace: Workspace,
  stack: Stack,
  target: PushRef,
): Promise<Next> {
  const { store, settings, log } = context;
  const merges = openMerges(job, target);
  const isFirstRun = job.progress.last?.sequence !== target.sequence;
  const authors = merges.map(({ pull, author }) => (pull ? `${pull.mergedBy ?? author} (#${pull.number})` : author));
  const start = {
    commit: target.commit,
    by: [...new Set(authors)].join(', ') || 'Lockstep',
    startedAt: new Date(store.clock.now()).toISOString(),
  };

  let horizons: number[] = [];
  let outcome: Outcome;
  try {
    const claimant = { name: `The service (commit ${target.commit.slice(0, 7)})`, repository: settings.name };
    outcome = await withClaim(store, stack.name, claimant, async (claim) => {
      await noteStart(job, target, start);
      const ended = await runClaimed(context, job, workspace, stack, target, claim);
      horizons = claim.state.pending.map(({ horizon }) => horizon);
      return ended;
    });
  } catch (error) {
    if (error instanceof LeaseBusy) return { at: store.clock.now() + timings.leaseRenewal };
    if (!(error instanceof LockstepError)) throw error;
    // State that does not open is news for the pull request too. If another worker has taken over, this note fails.
    await noteStart(job, target, start);
    outcome = failedOutcome(stack, error);
  }

  const run = summarize(outcome, start, store.clock.now());
  const isFinished = run.status === 'applied' && run.health === 'healthy';
  const needsRetry = run.status === 'failed' || run.health === 'unhealthy';
  await noteEnd(job, run, isFinished, needsRetry ? new Date(context.retryAt).toISOString() : undefined);
  if (isFirstRun || Object.keys(run.applied).length > 0) await recordHistory(store, outcome.result, run);

  log.info('Run ended', {
    commit: target.commit,
    status: run.status,
    health: run.health,
    errors: run.errors.length,
    ...run.applied,
  });
  if (isFinished)
    for (const { at } of merges) log.measure('TimeToApply', Math.max(0, store.clock.now() - Date.parse(at)) / 1000);
  if (needsRetry) return 'retry';
  if (run.status === 'interrupted') return { at: store.clock.now() };
  const lookAt = [
    ...horizons.map((horizon) => horizon + timings.clockSkew),
    ...(isFinished ? [] : [store.clock.now() + lookAtHeldMs]),
  ];
  // Only a read after a pending entry's horizon can clear it.
  return lookAt.length > 0
    ? { at: lookAt.reduce((a, b) => Math.min(a, b)), ...(isFinished && { settled: true }) }
    : undefined;
}

async function runClaimed(
  context: JobContext,
  job: StackJob,
  workspace: Workspace,
  stack: Stack,
  target: PushRef,
  claim: Claim,
): Promise<Outcome> {
  const { store, limit } = context;
  // A stack with errors cannot have received an object: the plan that approved its delete would have said so.
  const describeOutOfSync = async (stacks: Stack[]) =>
    (await describeOnce(workspace, target.commit, stacks)).filter(({ broken }) => !broken);
  const outOfSync = withOutOfSync(context, workspace, []);
  const approve = async ({ changes }: StackPlan) =>
    approving(changes.some(({ needsApproval }) => needsApproval) ? await approvalsFor(context, job, target) : []);
  const watchBranch = branchWatcher(context);
  // Only what this job has not seen counts. A manual stack can be behind the branch for as long as people like.
  const seen = targetOf(job.branch, stack.name)?.sequence ?? 0;
  const isOvertaken = async () => {
    watchBranch();
    if ((targetOf(await store.branch.read(), stack.name)?.sequence ?? 0) > seen) return true;
    return target.sequence < seen && ((await store.approvals.read(stack.name))?.sequence ?? 0) > target.sequence;
  };
  const stopAt = limit.deadline - timings.windDown;
  const outcome = await runStack(workspace, stack, {
    claim,
    siblings: workspace.siblings({ planned: [], outOfSync, describeOutOfSync })(stack.cluster),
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

/** A retry goes on showing why the last try failed. */
function noteStart(
  job: StackJob,
  { sequence, commit }: PushRef,
  start: Pick<Run, 'commit' | 'by' | 'startedAt'>,
): Promise<void> {
  const { last } = job.progress;
  const next = job.progress.next && job.progress.next.sequence > sequence ? job.progress.next : undefined;
  if (last?.sequence === sequence) return job.note({ next });
  const run: Run = { ...start, status: 'applying', health: 'unknown', applied: {}, held: [], errors: [] };
  return job.note({
    last: { sequence, commit, after: last?.sequence ?? 0, run },
    next,
    superseded: supersededBy(job.progress, { sequence, commit }),
    earlier: finishedRuns(job.progress),
  });
}

/** One commit may take several runs, and people are told what they did together. */
function noteEnd(job: StackJob, latest: Run, isFinished: boolean, retryAt: string | undefined): Promise<void> {
  const { last, finished } = job.progress;
  if (!last) throw new Error('A run is noted before it starts');
  const counts = action.options.map(
    (each) => [each, (last.run.applied[each] ?? 0) + (latest.applied[each] ?? 0)] as const,
  );
  const run = {
    ...latest,
    by: last.run.by,
    startedAt: last.run.startedAt,
    applied: Object.fromEntries(counts.filter(([, count]) => count > 0)),
  };
  return job.note({
    last: { ...last, run, retryAt },
    finished: isFinished ? { sequence: last.sequence, commit: last.commit, run } : finished,
  });
}
