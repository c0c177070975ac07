import { isDeepStrictEqual } from 'node:util';
import { describeProblem } from '../../model/errors.ts';
import type { PullRequestPlan } from '../../model/pull-request-plan.ts';
import { plannedStacks } from '../../model/pull-request-plan.ts';
import type { PullRequest, Repository } from '../../ports/forge.ts';
import { checkName } from '../../report/check.ts';
import { needsRetry } from '../../report/markdown/plan.ts';
import type { Push } from '../../store/branch.ts';
import type { Versioned } from '../../store/collection.ts';
import type { PullRecord } from '../../store/reports.ts';
import { findLateMerge } from '../branch/late-merge.ts';
import { missingBranch } from '../branch/missing.ts';
import type { JobContext, Next, Using } from '../context.ts';
import { retryIfTransient } from '../planning.ts';
import { beginCheck, showingDelay, unfinishedCheck } from '../publish/check.ts';
import { publishApply, publishPlan, publishUnseenMerge } from '../publish/comment.ts';
import { reserveWrites, turnOfChecks } from '../publish/pace.ts';
import { scopeOfPull } from '../stack/status.ts';
import { checkOf, planFork, planMerge } from './plan.ts';
import type { PlanReason } from './staleness.ts';
import { isOutOfDate, isStale, lifetimeOf, whyPlan } from './staleness.ts';
import { tellOfMissingBranch } from './stray.ts';

const writesOfPlan = 3;
// Each automatic re-plan costs those writes again. After this many, a plan is only marked out of date.
const mostRefreshes = 3;

/** Brings a pull request's comment and check up to date: with its plan while it is open, and then with its apply. */
export async function reconcilePullRequest(context: JobContext, number: number, replan?: true): Promise<Next> {
  const { repo, store, settings, attempt } = context;
  const [branch, record, turn] = await Promise.all([
    store.branch.read(),
    store.pulls.edit(String(number), {}),
    replan ? undefined : turnOfChecks(context, writesOfPlan),
  ]);
  // Each step of each stack brings a merged pull request here, and a merge is final, so GitHub is not asked again.
  const merged = branch?.pushes.flatMap(({ merges }) => merges).findLast(({ pull }) => pull?.number === number)?.pull;
  const scope = merged && scopeOfPull(branch, merged, record.content);
  if (merged && scope) {
    await cancelOpenCheck(repo, record);
    return publishApply(context, { pull: merged, record, scope }, replan);
  }

  // Reads count against a minute's limit too, and a burst brings each pull request here many times.
  if (turn) return turn;
  const pull = await repo.pullRequest(number);
  const isOpen = pull.state === 'open' && pull.baseBranch === settings.branch;
  if (!isOpen || replan || record.content.openCheck?.head !== pull.head) await cancelOpenCheck(repo, record);
  if (pull.state === 'closed') return undefined;
  if (pull.state === 'open' && !isOpen) return tellOfMissingBranch(context, pull);

  if (pull.state === 'merged')
    return (await findLateMerge(context, pull)) ?? publishUnseenMerge(context, pull, record.content);

  const pushes = branch?.pushes ?? [];
  const reason = replan ? 'new' : whyPlan(record.content, { head: pull.head, pushes, now: store.clock.now() });
  if (reason) {
    // An expired plan has its check already.
    const urgency = reason === 'expired' ? 'report' : 'check';
    // A retry seldom has anything new to write.
    const later =
      reason === 'retry' ? undefined : await reserveWrites(context, writesOfPlan, replan ? 'asked' : urgency);
    return later ?? planPullRequest(context, { pull, record, pushes }, reason);
  }
  if (attempt.isRepeat) await publishAgain(context, pull, record);
  return nextFor(record.content);
}

/** A write of the attempt that failed may have landed over the stored plan's comment or check. */
async function publishAgain(context: JobContext, pull: PullRequest, record: Versioned<PullRecord>): Promise<void> {
  const { repo, config } = context;
  const { plan } = record.content;
  if (!plan) return;
  const { changes, refusal } = await publishPlan(context, pull, record.content, plan);
  await record.save(changes);
  const [newest] = await repo.checksOn(pull.head, checkName(config.name));
  if (!newest) return;
  const check = await checkOf(context, plan, pull.number, refusal);
  // GitHub adds annotations to those that a check has.
  await repo.updateCheck(newest.id, newest.completed ? { ...check, annotations: [] } : check);
}

async function planPullRequest(
  context: JobContext,
  { pull, record, pushes }: { pull: PullRequest; record: Versioned<PullRecord>; pushes: Push[] },
  reason: PlanReason,
): Promise<Next> {
  const { repo, store, log, attempt } = context;
  const { number, head } = pull;
  const { plan: earlier, permitted, refreshes = 0 } = record.content;
  const makePlan = async (): Promise<PullRequestPlan> => {
    if (reason === 'stale' && refreshes >= mostRefreshes && earlier?.outcome === 'planned' && earlier.stacks.length > 0)
      return { ...earlier, outOfDate: true };
    return (!pull.fromFork || permitted === head ? planMerge : planFork)(context, { base: await tipOf(context), head });
  };
  const openCheck = async () => {
    const recordedId = record.content.openCheck?.id;
    const rerun = { kind: 'pull', number, replan: true } as const;
    const unfinished = await unfinishedCheck(context, head, recordedId);
    const id = unfinished ?? (await beginCheck(context, { commit: head, rerun, title: 'Planning' }));
    if (id !== recordedId) await record.save({ openCheck: { id, head } });
    return id;
  };

  // A retry writes to GitHub only if it has something new to show.
  const plan = await (reason === 'retry' ? makePlan() : showingDelay(context, await openCheck(), makePlan));
  if (reason === 'retry' && isDeepStrictEqual(errorsIn(plan), errorsIn(earlier))) return nextFor(record.content);
  // A slow plan of an old push must not pass for the newest.
  const latest = await repo.pullRequest(number);
  if (latest.head !== head || latest.state !== 'open') return { requeueAt: store.clock.now() };

  const checkId = await openCheck();
  const { changes, refusal } = await publishPlan(context, latest, record.content, plan);
  await record.save({ ...changes, plan });
  await repo.updateCheck(checkId, await checkOf(context, plan, number, refusal));
  const lifetime = lifetimeOf(plan, reason, store.clock.now());
  await record.save({
    openCheck: undefined,
    sequence: pushes.at(-1)?.sequence,
    refreshes: reason === 'new' || isOutOfDate(plan) ? 0 : refreshes + Number(reason === 'stale'),
    replanAt: lifetime && store.clock.now() + lifetime,
  });
  if (reason === 'new') log.measure('TimeToComment', (store.clock.now() - attempt.receivedAt) / 1000);
  // A merge that came while this plan was being made found no plan to requeue.
  const isStaleAlready = isStale(record.content, (await store.branch.read())?.pushes ?? []);
  return isStaleAlready ? { requeueAt: store.clock.now() } : nextFor(record.content);
}

function errorsIn(plan: PullRequestPlan | undefined): string[] {
  return plannedStacks(plan).flatMap(({ name, errors }) => errors.map((error) => `${name}: ${describeProblem(error)}`));
}

function nextFor({ plan, replanAt }: PullRecord): Next {
  return retryIfTransient(plannedStacks(plan).filter(needsRetry)) ?? (replanAt ? { requeueAt: replanAt } : undefined);
}

async function cancelOpenCheck(repo: Repository, record: Versioned<PullRecord>): Promise<void> {
  const { openCheck } = record.content;
  if (!openCheck) return;
  const summary = 'The pull request got a newer commit, was closed or was planned again before this plan was finished.';
  await repo.updateCheck(openCheck.id, { conclusion: 'cancelled', title: 'Not planned', summary });
  await record.save({ openCheck: undefined });
}

async function tipOf({ repo, settings }: Using<'repo' | 'settings'>): Promise<string> {
  const tip = await repo.branchTip(settings.branch);
  if (tip) return tip;
  throw missingBranch(settings);
}
