import { hash } from 'node:crypto';
import pMap from 'p-map';
import { stacksFileName } from '../../config/stacks.ts';
import type { JobKey } from '../../model/job-key.ts';
import type { StackStatus } from '../../model/run.ts';
import { anyIs, outcomeOf } from '../../report/status.ts';
import type { Push } from '../../store/branch.ts';
import { failedRun, type Position, positionOf } from '../../store/progress.ts';
import type { PendingApproval, Publication } from '../../store/reports.ts';
import { type JobContext, type Next, requeueStacks } from '../context.ts';

// GitHub rations writes, and every start, end and retry of every stack changes a report. After the first few editions
// it is therefore written ever more rarely, save for how the apply ended.
const freePublications = 4;
const publicationGap = { stepMs: 30_000, longestMs: 120_000 };
const fewStacks = 4;

/** What one report is about. */
export interface Scope {
  push: Push;
  stacks: Push['stacks'];
}

/** Everything on GitHub that reports a batch, or one stack of it. */
export function reportsOf({ commit, merges }: Push): JobKey[] {
  const commits = new Set([commit, ...merges.flatMap((merge) => (merge.pull ? [] : merge.commit))]);
  return [
    ...merges.flatMap(({ pull }): JobKey[] => (pull ? [{ kind: 'pull', number: pull.number }] : [])),
    ...[...commits].map((each): JobKey => ({ kind: 'commit', commit: each })),
  ];
}

/** Where a batch stands for each of these stacks. One that the batch did not touch was changed back within it. */
export function positionsOf({ store }: JobContext, { push, stacks }: Scope): Promise<Position[]> {
  if (push.errors.length > 0) {
    const run = failedRun(push.commit, push.sequence, push.errors);
    return Promise.resolve([{ progress: { stack: stacksFileName, cluster: '', status: 'failed', run } }]);
  }
  const touched = new Set(push.stacks.map(({ name }) => name));
  const position = async ({ name: stack, cluster, removedBy }: Push['stacks'][number]): Promise<Position> => {
    const supersededBy = (commit: string): Position => ({ progress: { stack, cluster, status: 'superseded', commit } });
    if (!touched.has(stack)) return supersededBy(push.commit);
    const reached = positionOf((await store.progress.read(stack)) ?? {}, push.sequence, { stack, cluster });
    return removedBy && !anyIs([reached.progress], 'healthy', 'superseded', 'off') ? supersededBy(removedBy) : reached;
  };
  return pMap(stacks, position, { concurrency: 16 });
}

/** The edition to write now, the time at which to come back for it, or nothing if the report would not change. */
export function nextPublication(
  last: Publication | undefined,
  text: string,
  progress: StackStatus[],
  now: number,
): Publication | number | undefined {
  const digest = hash('sha256', text, 'base64url');
  if (digest === last?.digest) return undefined;
  const lastPublished = { digest, count: (last?.count ?? 0) + 1, at: now, outcome: outcomeOf(progress) };
  const isNews = lastPublished.outcome && (lastPublished.outcome !== last?.outcome || progress.length <= fewStacks);
  if (!last || isNews) return lastPublished;
  return dueAfter(last) > now ? dueAfter(last) : lastPublished;
}

function dueAfter({ at, count }: Publication): number {
  return at + Math.min(publicationGap.stepMs * (count + 1 - freePublications), publicationGap.longestMs);
}

/** Puts a large report off without reading every stack, if it is not due and the stack queued last is on its way. */
export async function throttle(
  context: JobContext,
  { push, stacks }: Scope,
  last: Publication | undefined,
): Promise<Next> {
  if (!last || stacks.length <= fewStacks || dueAfter(last) <= context.store.clock.now()) return undefined;
  const sample = await positionsOf(context, { push, stacks: stacks.slice(-1) });
  return outcomeOf(sample.map(({ progress }) => progress)) ? undefined : { at: dueAfter(last) };
}

/** What a report offers to release. An offer that stood already keeps its time. */
export function pendingApprovalsIn(
  positions: Position[],
  named: ReadonlySet<object>,
  at: string,
  earlier: PendingApproval[] = [],
): PendingApproval[] {
  return positions.flatMap(({ progress, target }) => {
    const destructiveChanges = 'run' in progress ? progress.run.held.filter((held) => named.has(held)) : [];
    const needsPerson =
      destructiveChanges.length > 0 || progress.status === 'manual' || progress.status === 'rewritten';
    if (!target || !needsPerson) return [];
    const pendingApproval = {
      stack: progress.stack,
      sequence: target.sequence,
      commit: target.commit,
      destructiveChanges,
    };
    const identity = (each: typeof pendingApproval) =>
      JSON.stringify([each.stack, each.sequence, each.destructiveChanges.map(({ uid, action }) => [uid, action])]);
    return { ...pendingApproval, at: earlier.find((each) => identity(each) === identity(pendingApproval))?.at ?? at };
  });
}

/** Records a person's word, and has the stacks looked at. */
export async function approval(context: JobContext, pendingApprovals: PendingApproval[]): Promise<void> {
  const { approvals, progress } = context.store;
  for (const { stack, sequence, commit, destructiveChanges } of pendingApprovals) {
    const [draft, reached] = await Promise.all([
      approvals.edit(stack, { sequence: 0, commit, destructiveChanges: [] }),
      progress.read(stack),
    ]);
    // An offer can still be on show after its stack has moved on.
    if (sequence < Math.max(draft.content.sequence, reached?.last?.sequence ?? 0)) continue;
    await draft.save({
      sequence,
      commit,
      destructiveChanges: [
        ...(sequence === draft.content.sequence ? draft.content.destructiveChanges : []),
        ...destructiveChanges,
      ],
    });
  }
  await requeueStacks(
    context,
    pendingApprovals.map(({ stack }) => stack),
  );
}

export function retriable(positions: Position[]): string[] {
  return positions.flatMap(({ progress, target }) =>
    target && 'retryAt' in progress && progress.retryAt ? progress.stack : [],
  );
}
