import { LockstepError } from '../../model/errors.ts';
import type { PullRequestPlan } from '../../model/pull-request-plan.ts';
import type { PullRequest } from '../../ports/forge.ts';
import { commentMarker, pullRequestComment, shownDestructiveChanges } from '../../report/comment.ts';
import { approvalIdOf, destructiveChangesIn } from '../../stacks/apply.ts';
import type { Push } from '../../store/branch.ts';
import type { Versioned } from '../../store/collection.ts';
import type { PullRecord } from '../../store/reports.ts';
import type { JobContext, Next } from '../context.ts';
import { beginCheck } from '../publish/check.ts';
import { reportMergedPull } from '../publish/comment.ts';
import { checkOf, planFork, planMerge, showCommandFor } from './plan.ts';

// Each refresh costs three of GitHub's rationed writes. After these, a plan is only marked out of date for a while.
const mostRefreshes = 3;
const replanAfterMs = { backlog: 2 * 60_000, outOfDate: 60 * 60_000 };

/** Brings a pull request's comment and check up to date: with its plan while it is open, and then with its apply. */
export async function reconcilePullRequest(context: JobContext, number: number, replan?: true): Promise<Next> {
  const { repo, store, settings } = context;
  const [pull, record] = await Promise.all([repo.pullRequest(number), store.pulls.edit(String(number), {})]);
  const isOpen = pull.state === 'open' && pull.baseBranch === settings.branch;
  if (!isOpen || record.content.openCheck?.head !== pull.head) await cancelOpenCheck(context, record);
  if (pull.state === 'merged') return reportMergedPull(context, pull, record, replan);
  if (!isOpen) return undefined;

  const pushes = await pushesNow(context);
  const { plan, openCheck, permitted, replanAt, refreshes = 0 } = record.content;
  const isNew = replan || openCheck || plan?.head !== pull.head;
  const isRefresh = !isNew && isOvertaken(record.content, pushes);
  if (!isNew && !isRefresh && !(replanAt && replanAt <= store.clock.now()))
    return replanAt ? { at: replanAt } : undefined;

  const check = openCheck ?? (await openNewCheck(context, pull, record));
  const planHead = !pull.fromFork || permitted === pull.head ? planMerge : planFork;
  const fresh: PullRequestPlan =
    isRefresh && plan.outcome === 'planned' && plan.stacks.length > 0 && refreshes >= mostRefreshes
      ? { ...plan, outOfDate: true }
      : await planHead(context, { base: await tipOf(context), head: pull.head });

  // A slow plan of an old push must not pass for the newest.
  const latest = await repo.pullRequest(number);
  if (latest.head !== pull.head || latest.state !== 'open') return { at: store.clock.now() };

  await record.save({ ...(await comment(context, pull, record.content, fresh)), plan: fresh });
  await repo.updateCheck(check.id, await checkOf(context, fresh, number));
  const lifetime = lifetimeOf(fresh, !isNew && !isRefresh);
  await record.save({
    openCheck: undefined,
    sequence: pushes.at(-1)?.sequence,
    refreshes: isNew || isOutOfDate(fresh) ? 0 : refreshes + Number(isRefresh),
    replanAt: lifetime && store.clock.now() + lifetime,
  });
  if (isNew) context.log.measure('TimeToComment', (store.clock.now() - context.job.receivedAt) / 1000);
  // A merge that came while this plan was being made found nothing yet to refresh.
  const at = isOvertaken(record.content, await pushesNow(context)) ? store.clock.now() : record.content.replanAt;
  return at ? { at } : undefined;
}

/** Whether a merge has changed the inputs of the review's stacks, or let a stack use more files, since it was made. */
export function isOvertaken({ plan, sequence = 0 }: PullRecord, pushes: Push[]): boolean {
  if (plan?.outcome !== 'planned' || plan.outOfDate) return false;
  const base = pushes.findLast(({ commit }) => commit === plan.base);
  const later = pushes.filter((push) => push.sequence > (base?.sequence ?? sequence));
  // It failed on the branch's own broken lockstep.yaml, so it waits for the merge that mends that.
  if (base?.errors.length && plan.errors.length > 0) return later.some(({ errors }) => errors.length === 0);
  const names = new Set(plan.stacks.map(({ name }) => name));
  return later.some(({ stacks, reachesFurther }) => reachesFurther || stacks.some(({ name }) => names.has(name)));
}

/** How long until a plan is made again unasked. The earlier merges that one shows are mostly being applied just then. */
function lifetimeOf(plan: PullRequestPlan, isRepeat: boolean): number | undefined {
  if (isOutOfDate(plan)) return replanAfterMs.outOfDate;
  const stacks = plan.outcome === 'planned' ? plan.stacks : [];
  const showsBacklog = stacks.some(({ changes }) => changes.some(({ cause }) => cause === 'backlog'));
  return showsBacklog && !isRepeat ? replanAfterMs.backlog : undefined;
}

function isOutOfDate(plan: PullRequestPlan): boolean {
  return plan.outcome === 'planned' && plan.outOfDate === true;
}

async function pushesNow({ store }: JobContext): Promise<Push[]> {
  return (await store.branch.read())?.pushes ?? [];
}

async function comment(
  context: JobContext,
  pull: PullRequest,
  record: PullRecord,
  plan: PullRequestPlan,
): Promise<Partial<PullRecord>> {
  const deployment = context.services.config.name;
  const input = { plan, deployment, showCommand: showCommandFor(context, pull.number) };
  const isEmpty = plan.outcome === 'planned' && plan.stacks.length + plan.errors.length + plan.warnings.length === 0;
  const body = pullRequestComment(input);
  const posted = await context.repo.upsertComment(pull.number, {
    marker: commentMarker(deployment),
    body,
    knownId: record.commentId,
    create: !isEmpty,
  });
  if (!posted) return { shown: undefined };

  // What was on show before keeps its time, so a plan that is made again just after the merge takes no approval back.
  const earlier = record.shown?.head === pull.head ? record.shown.destructiveChanges : [];
  const shownAt = new Map(earlier.map((each) => [`${each.stack} ${approvalIdOf(each)}`, each.at]));
  const destructiveChanges = shownDestructiveChanges(input).flatMap(({ stack, change }) =>
    destructiveChangesIn([change]).map((each) => ({
      ...each,
      stack,
      at: shownAt.get(`${stack} ${approvalIdOf(each)}`) ?? posted.updatedAt,
    })),
  );
  const namedAt = (record.plan?.head === pull.head && record.namedAt) || posted.updatedAt;
  return { commentId: posted.id, namedAt, shown: { head: pull.head, destructiveChanges } };
}

async function openNewCheck(context: JobContext, { number, head }: PullRequest, record: Versioned<PullRecord>) {
  const start = {
    commit: head,
    rerun: { kind: 'pull', number, replan: true } as const,
    title: 'Planning',
  };
  const openCheck = { id: await beginCheck(context, start), head };
  await record.save({ openCheck });
  return openCheck;
}

async function cancelOpenCheck({ repo }: JobContext, record: Versioned<PullRecord>): Promise<void> {
  const { openCheck } = record.content;
  if (!openCheck) return;
  const summary = 'The pull request got a newer commit, or was closed, before this plan was finished.';
  await repo.updateCheck(openCheck.id, { conclusion: 'cancelled', title: 'Not planned', summary });
  await record.save({ openCheck: undefined });
}

async function tipOf({ repo, settings }: JobContext): Promise<string> {
  const tip = await repo.branchTip(settings.branch);
  if (!tip)
    throw new LockstepError(`${settings.name} has no branch ${settings.branch}. Correct Lockstep's configuration.`);
  return tip;
}
