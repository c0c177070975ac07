import type { PullRequest } from '../../ports/forge.ts';
import { commentMarker, pullRequestComment, shownHolds } from '../../report/comment.ts';
import type { Versioned } from '../../store/collection.ts';
import type { Position } from '../../store/progress.ts';
import type { PullRecord } from '../../store/reports.ts';
import { findLateMerge } from '../branch/late-merge.ts';
import { type JobContext, type Next, requeueStacks } from '../context.ts';
import { showCommandFor } from '../pull-request/plan.ts';
import { nextPublication, pendingApprovalsIn, positionsOf, retriable, type Scope, throttle } from '../stack/status.ts';

export async function reportMergedPull(
  context: JobContext,
  pull: PullRequest,
  record: Versioned<PullRecord>,
  retry?: true,
): Promise<Next> {
  const scope = await scopeOfPull(context, pull, record.content);
  if (!scope) return findLateMerge(context, pull);
  const later = !retry && (await throttle(context, scope, record.content.lastPublished));
  if (later) return later;
  const positions = await positionsOf(context, scope);
  if (positions.length === 0) return undefined;
  if (retry) await requeueStacks(context, retriable(positions));

  const deployment = context.services.config.name;
  const { plan, commentId, pendingApprovals } = record.content;
  const progress = positions.map(({ progress }) => progress);
  const input = {
    plan: plan?.head === pull.head ? plan : undefined,
    progress,
    deployment,
    showCommand: showCommandFor(context, pull.number),
  };
  const body = pullRequestComment(input);
  const lastPublished = nextPublication(
    retry ? undefined : record.content.lastPublished,
    body,
    progress,
    context.store.clock.now(),
  );
  if (typeof lastPublished !== 'object') return lastPublished === undefined ? undefined : { at: lastPublished };

  const posted = await context.repo.upsertComment(pull.number, {
    marker: commentMarker(deployment),
    body,
    knownId: commentId,
  });
  const named = new Set(shownHolds(input).map(({ held }) => held));
  await record.save({
    lastPublished,
    commentId: posted?.id,
    pendingApprovals: posted && pendingApprovalsIn(positions, named, posted.updatedAt, pendingApprovals),
  });
  return undefined;
}

export async function positionsOfPull(context: JobContext, pull: PullRequest, record: PullRecord): Promise<Position[]> {
  const scope = await scopeOfPull(context, pull, record);
  return scope ? positionsOf(context, scope) : [];
}

/** Undefined until the branch's job has seen the merge. That job then has the pull request looked at again. */
async function scopeOfPull(context: JobContext, pull: PullRequest, { plan }: PullRecord): Promise<Scope | undefined> {
  const isIt = (merge: { pull?: { number: number } }) => merge.pull?.number === pull.number;
  const push = (await context.store.branch.read())?.pushes.findLast(({ merges }) => merges.some(isIt));
  if (!push) return undefined;
  const touched = new Set(push.merges.find(isIt)?.stacks);
  const planned = plan?.outcome === 'planned' && plan.head === pull.head ? plan.stacks : [];
  const stacks = [
    ...push.stacks.filter(({ name }) => touched.has(name)),
    ...planned.filter(({ name }) => !touched.has(name)),
  ];
  return { push, stacks };
}
