import pMap from 'p-map';
import { matchesWildcard } from '../../model/field-pattern.ts';
import { stackKeys } from '../../model/job-key.ts';
import type { StackStatus } from '../../model/run.ts';
import type { PullRequest } from '../../ports/forge.ts';
import { applyReply, noticeReply } from '../../report/replies.ts';
import { anyIs } from '../../report/status.ts';
import type { Push } from '../../store/branch.ts';
import type { Store } from '../../store/store.ts';
import { approve, needsApproval } from '../stack/approvals.ts';
import { retriable, scopeOfPull, statusesOf } from '../stack/status.ts';
import type { Command } from './command.ts';
import { isAfter } from './command.ts';

export const apply: Command = {
  usage: '[stack]',
  description: 'After the merge: retries, applies a manual stack, or approves what is shown as held.',
  takesOneWord: true,

  async run(context, { comment, pull, record, words: [pattern = '*'] }) {
    const { store, requeue } = context;
    if (!pull.mergedAt || isAfter(pull.mergedAt, comment))
      return noticeReply({ text: 'Lockstep applies only what is merged. Merge this pull request to apply it.' });
    const matches = ({ stack }: { stack: string }) => matchesWildcard(pattern, stack);
    const scope = scopeOfPull(await store.branch.read(), pull, record.content);
    const statuses = scope ? (await statusesOf(store, scope)).filter(matches) : [];

    const shown = (record.content.pendingApprovals ?? []).filter(matches).filter(({ at }) => !isAfter(at, comment));
    const approvals = [...shown, ...(scope ? approvalsOfOwnMerge(statuses, scope.push, pull) : [])];
    const retries = retriable(statuses);
    await approve(context, approvals);
    await requeue(stackKeys(retries));

    const isApproved = ({ stack }: StackStatus) => approvals.some((approval) => approval.stack === stack);
    const unseen = statuses.filter((status) => needsApproval(status) && !isApproved(status));
    if (unseen.length > 0) {
      // This lifts the throttle, so that the comment shows them at once.
      await record.save({ lastPublished: undefined });
      await requeue([{ kind: 'pull', number: pull.number }]);
    }
    const current = await pMap(statuses, (status) => withPause(store, status), { concurrency: 16 });
    const isDone = (status: StackStatus) => anyIs([status], 'healthy', 'unverified', 'superseded');
    const skipped = current.filter(
      (status) => !needsApproval(status) && !isDone(status) && retriable([status]).length === 0,
    );
    if (approvals.length + retries.length + unseen.length + skipped.length > 0) return applyReply({ unseen, skipped });
    if (!scope)
      return noticeReply({ text: 'Lockstep has not seen this merge on the branch yet. Ask again in a minute.' });
    const nothing = 'Nothing here is failed, held or ready to apply by hand';
    return noticeReply(pattern === '*' ? { text: `${nothing}.` } : { text: `${nothing} in`, quoted: [pattern] });
  },
};

/** A command on a pull request can only mean that pull request's own commit, so the comment need not have named it. */
function approvalsOfOwnMerge(statuses: StackStatus[], { commit, sequence, merges }: Push, { number }: PullRequest) {
  const isOwnCommit = merges.some((merge) => merge.commit === commit && merge.pull?.number === number);
  return statuses
    .filter(({ status, target }) => isOwnCommit && status === 'manual' && target?.sequence === sequence)
    .map(({ stack }) => ({ stack, sequence, commit, destructiveChanges: [] }));
}

/** A stack's job records a pause only when it next runs. */
async function withPause(store: Store, status: StackStatus): Promise<StackStatus> {
  const pause = anyIs([status], 'healthy', 'unverified', 'superseded', 'off')
    ? undefined
    : await store.pauses.tryGet(status.stack);
  return pause ? { stack: status.stack, cluster: status.cluster, status: 'paused', pause } : status;
}
