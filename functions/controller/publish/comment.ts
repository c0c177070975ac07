import type { PullRequestPlan } from '../../model/pull-request-plan.ts';
import { CommentRefused, type PullRequest } from '../../ports/forge.ts';
import { commentMarker, pullRequestComment, unseenMergeComment } from '../../report/comment.ts';
import { approvalIdOf, destructiveChangesIn } from '../../stacks/apply.ts';
import { stateOption } from '../../stacks/retired.ts';
import type { Versioned } from '../../store/collection.ts';
import type { PullRecord } from '../../store/reports.ts';
import type { Store } from '../../store/store.ts';
import type { Next, Using } from '../context.ts';
import { pendingApprovalsIn } from '../stack/approvals.ts';
import type { Scope } from '../stack/status.ts';
import { reserveWrites } from './pace.ts';
import { statusesToPublish } from './statuses.ts';
import { nextPublication } from './throttle.ts';

type Context = Using<'repo' | 'store' | 'config'>;

/** Shows a plan in an open pull request's comment. It gives what merging would now approve, or why it could not. */
export async function publishPlan(
  { repo, store, config, attempt }: Context & Using<'attempt'>,
  pull: PullRequest,
  record: PullRecord,
  plan: PullRequestPlan,
): Promise<{ changes: Partial<PullRecord>; refusal?: string }> {
  const comment = pullRequestComment({ plan, deployment: config.name, showCommand: showCommand(store, pull.number) });
  const isEmpty =
    plan.outcome === 'planned' &&
    !plan.controls &&
    plan.stacks.length + plan.errors.length + plan.warnings.length === 0;
  const posted = await repo
    .upsertComment(pull.number, {
      marker: commentMarker(config.name),
      body: comment.body,
      knownId: record.commentId,
      isNews: record.commentId ? record.plan?.head !== pull.head : pull.comments === 0 && !attempt.isRepeat,
      create: !isEmpty,
    })
    .catch(refusalOf);
  const namedAt = record.plan?.head === pull.head ? record.namedAt : undefined;
  if (posted instanceof CommentRefused) return { changes: { namedAt }, refusal: posted.message };
  if (!posted) return { changes: { shown: undefined } };

  // What was shown before keeps its time, so a plan that is made again just after the merge takes no approval back.
  const earlier = new Map(
    record.shown?.destructiveChanges.map((each) => [`${each.stack} ${approvalIdOf(each)}`, each]),
  );
  const timesOf = (id: string) => {
    const { at = posted.updatedAt, since } = earlier.get(id) ?? {};
    return record.shown?.head === pull.head || !earlier.has(id)
      ? { at, since }
      : { at: posted.updatedAt, since: since ?? at };
  };
  const destructiveChanges = comment.destructiveChanges.flatMap(({ stack, change }) =>
    destructiveChangesIn([change]).map((each) => ({ ...each, stack, ...timesOf(`${stack} ${approvalIdOf(each)}`) })),
  );
  const shown = { head: pull.head, destructiveChanges };
  return { changes: { commentId: posted.id, namedAt: namedAt ?? posted.updatedAt, shown } };
}

function refusalOf(error: unknown): CommentRefused {
  if (error instanceof CommentRefused) return error;
  throw error;
}

/** Shows the apply in a merged pull request's comment. */
export async function publishApply(
  context: Context & Using<'attempt' | 'requeue' | 'log' | 'settings'>,
  { pull, record, scope }: { pull: Pick<PullRequest, 'number' | 'head'>; record: Versioned<PullRecord>; scope: Scope },
  rerun?: true,
): Promise<Next> {
  const { repo, store, config } = context;
  const { plan, commentId, pendingApprovals } = record.content;
  const found = await statusesToPublish(context, { scope, record }, rerun);
  if ('requeueAt' in found) return found;
  const { statuses, last } = found;
  // With nothing to apply, only a comment that shows the plan of an earlier commit has something to correct.
  if (statuses.length === 0 && plan?.head === pull.head) return undefined;

  const { body, holds } = pullRequestComment({
    plan: plan?.head === pull.head ? plan : undefined,
    statuses,
    deployment: config.name,
    showCommand: showCommand(store, pull.number),
  });
  const next = nextPublication(last, body, statuses, store.clock.now());
  if (!next || 'requeueAt' in next) return next;
  const later = await reserveWrites(context, 1, rerun ? 'asked' : 'report');
  if (later) return later;

  const posted = await repo
    .upsertComment(pull.number, {
      marker: commentMarker(config.name),
      body,
      knownId: commentId,
      isNews: commentId !== undefined && !context.attempt.isRepeat,
      create: statuses.length > 0,
    })
    .catch(refusalOf);
  // The commit's check still reports the apply, and its button approves what is held.
  if (posted instanceof CommentRefused)
    return void context.log.info('The comment was refused', { cause: posted.message });
  await record.save({
    lastPublished: next,
    commentId: posted?.id,
    pendingApprovals: posted && pendingApprovalsIn(statuses, new Set(holds), posted.updatedAt, pendingApprovals),
  });
  return undefined;
}

/** Ends the comment of a merged pull request that no push names, unless it has shown an apply. */
export async function publishUnseenMerge(
  { repo, store, config }: Context,
  { number }: PullRequest,
  { plan, commentId, lastPublished }: PullRecord,
): Promise<Next> {
  if (lastPublished) return undefined;
  const body = unseenMergeComment({ plan, deployment: config.name, showCommand: showCommand(store, number) });
  await repo
    .upsertComment(number, { marker: commentMarker(config.name), body, knownId: commentId, create: false })
    .catch(refusalOf);
  return undefined;
}

/** The command that prints a stored plan whole. */
export function showCommand(store: Store, pullOrCommit: number | string): string {
  return `lockstep show ${pullOrCommit} ${stateOption(store)}`;
}
