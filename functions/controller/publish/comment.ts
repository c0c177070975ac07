import { upsertComment } from '../../adapters/github/comments.ts';
import type { PullRequest } from '../../adapters/github/pulls.ts';
import { commentMarker, pullRequestComment, shownHolds } from '../../report/comment.ts';
import type { Draft } from '../../store/collection.ts';
import type { Position } from '../../store/progress.ts';
import type { PullRecord } from '../../store/reports.ts';
import { findLateMerge } from '../branch/late-merge.ts';
import { type Next, type Visit, wakeStacks } from '../context.ts';
import { showCommandFor } from '../pull-request/plan.ts';
import { nextEdition, offersIn, positionsOf, putOff, retriable, type Scope } from '../stack/status.ts';

export async function reportMergedPull(
  visit: Visit,
  pull: PullRequest,
  record: Draft<PullRecord>,
  retry?: true,
): Promise<Next> {
  const scope = await scopeOfPull(visit, pull, record.content);
  if (!scope) return findLateMerge(visit, pull);
  const later = !retry && (await putOff(visit, scope, record.content.edition));
  if (later) return later;
  const positions = await positionsOf(visit, scope);
  if (positions.length === 0) return undefined;
  if (retry) await wakeStacks(visit, retriable(positions));

  const deployment = visit.services.config.name;
  const { review, commentId, offers } = record.content;
  const progress = positions.map(({ progress }) => progress);
  const input = {
    review: review?.head === pull.head ? review : undefined,
    progress,
    deployment,
    showCommand: showCommandFor(visit, pull.number),
  };
  const body = pullRequestComment(input);
  const edition = nextEdition(retry ? undefined : record.content.edition, body, progress, visit.store.clock());
  if (typeof edition !== 'object') return edition === undefined ? undefined : { at: edition };

  const posted = await upsertComment(visit.repo, pull.number, {
    marker: commentMarker(deployment),
    body,
    knownId: commentId,
  });
  const named = new Set(shownHolds(input).map(({ held }) => held));
  await record.save({
    edition,
    commentId: posted?.id,
    offers: posted && offersIn(positions, named, posted.updatedAt, offers),
  });
  return undefined;
}

export async function positionsOfPull(visit: Visit, pull: PullRequest, record: PullRecord): Promise<Position[]> {
  const scope = await scopeOfPull(visit, pull, record);
  return scope ? positionsOf(visit, scope) : [];
}

/** Undefined until the branch's job has seen the merge. That job then has the pull request looked at again. */
async function scopeOfPull(visit: Visit, pull: PullRequest, { review }: PullRecord): Promise<Scope | undefined> {
  const isIt = (merge: { pull?: { number: number } }) => merge.pull?.number === pull.number;
  const batch = (await visit.store.branch.read())?.batches.findLast(({ merges }) => merges.some(isIt));
  if (!batch) return undefined;
  const touched = new Set(batch.merges.find(isIt)?.stacks);
  const planned = review?.outcome === 'planned' && review.head === pull.head ? review.stacks : [];
  const stacks = [
    ...batch.stacks.filter(({ name }) => touched.has(name)),
    ...planned.filter(({ name }) => !touched.has(name)),
  ];
  return { batch, stacks };
}
