import pMap from 'p-map';
import type { StackStatus } from '../../model/run.ts';
import type { PullRequest } from '../../ports/forge.ts';
import { newestPushes, type Push } from '../../store/branch.ts';
import type { Versioned } from '../../store/collection.ts';
import type { Approval } from '../../store/progress.ts';
import type { PendingApproval, PullRecord } from '../../store/reports.ts';
import type { Using } from '../context.ts';
import { scopeOfPull, statusesOf } from '../stack/status.ts';

/** The comment or issue under which a person wrote `/lockstep apply`. */
export interface Report {
  /** Where the stacks that the command names stand now. */
  statuses: StackStatus[];
  /** What it shows as waiting for approval, and since when. */
  pendingApprovals: PendingApproval[];
  /** What the command approves even if the report has not shown it. */
  impliedApprovals: (Approval & { stack: string })[];
  publishSoon?(): Promise<void>;
}

type Context = Using<'store' | 'requeue'>;
type Filter = (one: { stack: string }) => boolean;

/** Undefined until the branch's job has seen the merge. */
export async function pullRequestReport(
  { store, requeue }: Context,
  pull: PullRequest,
  record: Versioned<PullRecord>,
  isNamed: Filter,
): Promise<Report | undefined> {
  const scope = scopeOfPull(await store.branch.read(), pull, record.content);
  if (!scope) return undefined;
  const statuses = (await statusesOf(store, scope)).filter(isNamed);
  return {
    statuses,
    pendingApprovals: record.content.pendingApprovals ?? [],
    impliedApprovals: approvalsOfOwnMerge(statuses, scope.push, pull),
    async publishSoon() {
      // This lifts the throttle.
      await record.save({ lastPublished: undefined });
      await requeue([{ kind: 'pull', number: pull.number }]);
    },
  };
}

/** An issue is about each stack's newest commit. */
export async function issueReport({ store }: Context, number: number, isNamed: Filter): Promise<Report> {
  const [branch, dashboard] = await Promise.all([store.branch.read(), store.dashboard.tryGet()]);
  const named = [...newestPushes(branch)].filter(([stack]) => isNamed({ stack }));
  const statusOf = ([stack, push]: [string, Push]) =>
    statusesOf(store, { push, stacks: push.stacks.filter(({ name }) => name === stack) });
  const statuses = (await pMap(named, statusOf, { concurrency: 16 })).flat();
  // Only the dashboard shows what waits for approval. Every command requeues it.
  const pendingApprovals = (dashboard?.issue === number && dashboard.pendingApprovals) || [];
  return { statuses, pendingApprovals, impliedApprovals: [] };
}

/** A command on a pull request can only mean that pull request's own commit, so the comment need not have named it. */
function approvalsOfOwnMerge(statuses: StackStatus[], { commit, sequence, merges }: Push, { number }: PullRequest) {
  const isOwnCommit = merges.some((merge) => merge.commit === commit && merge.pull?.number === number);
  return statuses
    .filter(
      ({ status, target }) =>
        isOwnCommit && (status === 'manual' || status === 'unapproved') && target?.sequence === sequence,
    )
    .map(({ stack }) => ({ stack, sequence, commit, destructiveChanges: [] }));
}
