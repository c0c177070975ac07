import { updateCheck } from '../../adapters/github/checks.ts';
import { upsertComment } from '../../adapters/github/comments.ts';
import { branchTip } from '../../adapters/github/commits.ts';
import { pullCheckId } from '../../adapters/github/events.ts';
import { type PullRequest, pullRequest } from '../../adapters/github/pulls.ts';
import { LockstepError } from '../../model/errors.ts';
import type { Review } from '../../model/pull-request-plan.ts';
import { commentMarker, pullRequestComment, shownDestructions } from '../../report/comment.ts';
import { approvalIdOf, destructionsIn } from '../../stacks/apply.ts';
import type { Batch } from '../../store/branch.ts';
import type { Draft } from '../../store/collection.ts';
import type { PullRecord } from '../../store/reports.ts';
import type { Next, Visit } from '../context.ts';
import { beginCheck } from '../publish/check.ts';
import { reportMergedPull } from '../publish/comment.ts';
import { checkOf, reviewFork, reviewMerge, showCommandFor } from './plan.ts';

// Each refresh costs three of GitHub's rationed writes. After these, a plan is only marked out of date for a while.
const mostRefreshes = 3;
const replanAfterMs = { backlog: 2 * 60_000, outOfDate: 60 * 60_000 };

/** Brings a pull request's comment and check up to date: with its plan while it is open, and then with its apply. */
export async function visitPullRequest(visit: Visit, number: number, replan?: true): Promise<Next> {
  const { repo, store, settings } = visit;
  const [pull, record] = await Promise.all([pullRequest(repo, number), store.pulls.edit(String(number), {})]);
  const isOpen = pull.state === 'open' && pull.baseBranch === settings.branch;
  if (!isOpen || record.content.openCheck?.head !== pull.head) await cancelOpenCheck(visit, record);
  if (pull.state === 'merged') return reportMergedPull(visit, pull, record, replan);
  if (!isOpen) return undefined;

  const batches = await batchesNow(visit);
  const { review, openCheck, permitted, replanAt, refreshes = 0 } = record.content;
  const isNew = replan || openCheck || review?.head !== pull.head;
  const isRefresh = !isNew && isOvertaken(record.content, batches);
  if (!isNew && !isRefresh && !(replanAt && replanAt <= store.clock())) return replanAt ? { at: replanAt } : undefined;

  const check = openCheck ?? (await openNewCheck(visit, pull, record));
  const plan = !pull.fromFork || permitted === pull.head ? reviewMerge : reviewFork;
  const fresh: Review =
    isRefresh && review.outcome === 'planned' && review.stacks.length > 0 && refreshes >= mostRefreshes
      ? { ...review, outOfDate: true }
      : await plan(visit, { base: await tipOf(visit), head: pull.head });

  // A slow plan of an old push must not pass for the newest.
  const latest = await pullRequest(repo, number);
  if (latest.head !== pull.head || latest.state !== 'open') return { at: store.clock() };

  await record.save({ ...(await comment(visit, pull, record.content, fresh)), review: fresh });
  await updateCheck(repo, check.id, await checkOf(visit, fresh, number));
  const lifetime = lifetimeOf(fresh, !isNew && !isRefresh);
  await record.save({
    openCheck: undefined,
    serial: batches.at(-1)?.serial,
    refreshes: isNew || isOutOfDate(fresh) ? 0 : refreshes + Number(isRefresh),
    replanAt: lifetime && store.clock() + lifetime,
  });
  if (isNew) visit.log.measure('TimeToComment', (Date.now() - visit.job.receivedAt) / 1000);
  // A merge that came while this plan was being made found nothing yet to refresh.
  const at = isOvertaken(record.content, await batchesNow(visit)) ? store.clock() : record.content.replanAt;
  return at ? { at } : undefined;
}

/** Whether a merge has changed the inputs of the review's stacks, or let a stack use more files, since it was made. */
export function isOvertaken({ review, serial = 0 }: PullRecord, batches: Batch[]): boolean {
  if (review?.outcome !== 'planned' || review.outOfDate) return false;
  const base = batches.findLast(({ commit }) => commit === review.base);
  const later = batches.filter((batch) => batch.serial > (base?.serial ?? serial));
  // It failed on the branch's own broken lockstep.yaml, so it waits for the merge that mends that.
  if (base?.errors.length && review.errors.length > 0) return later.some(({ errors }) => errors.length === 0);
  const names = new Set(review.stacks.map(({ name }) => name));
  return later.some(({ stacks, reachesFurther }) => reachesFurther || stacks.some(({ name }) => names.has(name)));
}

/** How long until a plan is made again unasked. The earlier merges that one shows are mostly being applied just then. */
function lifetimeOf(review: Review, isRepeat: boolean): number | undefined {
  if (isOutOfDate(review)) return replanAfterMs.outOfDate;
  const stacks = review.outcome === 'planned' ? review.stacks : [];
  const showsBacklog = stacks.some(({ changes }) => changes.some(({ cause }) => cause === 'backlog'));
  return showsBacklog && !isRepeat ? replanAfterMs.backlog : undefined;
}

function isOutOfDate(review: Review): boolean {
  return review.outcome === 'planned' && review.outOfDate === true;
}

async function batchesNow({ store }: Visit): Promise<Batch[]> {
  return (await store.branch.read())?.batches ?? [];
}

async function comment(
  visit: Visit,
  pull: PullRequest,
  record: PullRecord,
  review: Review,
): Promise<Partial<PullRecord>> {
  const deployment = visit.services.config.name;
  const input = { review, deployment, showCommand: showCommandFor(visit, pull.number) };
  const isEmpty =
    review.outcome === 'planned' && review.stacks.length + review.errors.length + review.warnings.length === 0;
  const body = pullRequestComment(input);
  const posted = await upsertComment(visit.repo, pull.number, {
    marker: commentMarker(deployment),
    body,
    knownId: record.commentId,
    create: !isEmpty,
  });
  if (!posted) return { shown: undefined };

  // What was on show before keeps its time, so a plan that is made again just after the merge takes no approval back.
  const earlier = record.shown?.head === pull.head ? record.shown.destructions : [];
  const shownAt = new Map(earlier.map((each) => [`${each.stack} ${approvalIdOf(each)}`, each.at]));
  const destructions = shownDestructions(input).flatMap(({ stack, change }) =>
    destructionsIn([change]).map((each) => ({
      ...each,
      stack,
      at: shownAt.get(`${stack} ${approvalIdOf(each)}`) ?? posted.updatedAt,
    })),
  );
  const namedAt = (record.review?.head === pull.head && record.namedAt) || posted.updatedAt;
  return { commentId: posted.id, namedAt, shown: { head: pull.head, destructions } };
}

async function openNewCheck(visit: Visit, { number, head }: PullRequest, record: Draft<PullRecord>) {
  const start = {
    commit: head,
    externalId: pullCheckId(number),
    title: 'Planning',
  };
  const openCheck = { id: await beginCheck(visit, start), head };
  await record.save({ openCheck });
  return openCheck;
}

async function cancelOpenCheck({ repo }: Visit, record: Draft<PullRecord>): Promise<void> {
  const { openCheck } = record.content;
  if (!openCheck) return;
  const summary = 'The pull request got a newer commit, or was closed, before this plan was finished.';
  await updateCheck(repo, openCheck.id, { conclusion: 'cancelled', title: 'Not planned', summary });
  await record.save({ openCheck: undefined });
}

async function tipOf({ repo, settings }: Visit): Promise<string> {
  const tip = await branchTip(repo, settings.branch);
  if (!tip)
    throw new LockstepError(`${settings.name} has no branch ${settings.branch}. Correct Lockstep's configuration.`);
  return tip;
}
