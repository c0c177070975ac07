import pMap from 'p-map';
import { matchesWildcard } from '../../model/field-pattern.ts';
import { stackKeys } from '../../model/job-key.ts';
import type { StackStatus } from '../../model/run.ts';
import { applyReply, noticeReply } from '../../report/replies.ts';
import { anyIs } from '../../report/status.ts';
import type { Store } from '../../store/store.ts';
import { approve, needsApproval } from '../stack/approvals.ts';
import { retriable } from '../stack/status.ts';
import type { Command } from './command.ts';
import { isAfter, nameAStack } from './command.ts';
import { issueReport, pullRequestReport } from './reports.ts';

export const apply: Command = {
  usage: '[stack]',
  description: 'After the merge: retries, applies a manual stack, or approves what is shown as held.',
  takesOneWord: true,

  async run(context, invocation) {
    const { store, requeue } = context;
    const { comment, pull, words } = invocation;
    if (!pull && words.length === 0) return nameAStack();
    if (pull && (!pull.mergedAt || isAfter(pull.mergedAt, comment)))
      return noticeReply({ text: 'Lockstep applies only what is merged. Merge this pull request to apply it.' });
    const [pattern = '*'] = words;
    const matches = ({ stack }: { stack: string }) => matchesWildcard(pattern, stack);
    const report = await (pull
      ? pullRequestReport(context, pull, invocation.record, matches)
      : issueReport(context, invocation.number, matches));
    if (!report)
      return noticeReply({ text: 'Lockstep has not seen this merge on the branch yet. Ask again in a minute.' });
    const { statuses } = report;

    const shown = report.pendingApprovals.filter(matches).filter(({ at }) => !isAfter(at, comment));
    const approvals = [...shown, ...report.impliedApprovals];
    const retries = retriable(statuses);
    await approve(context, approvals);
    await requeue(stackKeys(retries));

    const isApproved = ({ stack }: StackStatus) => approvals.some((approval) => approval.stack === stack);
    const unseen = statuses.filter((status) => needsApproval(status) && !isApproved(status));
    if (unseen.length > 0) await report.publishSoon?.();
    const current = await pMap(statuses, (status) => withPause(store, status), { concurrency: 16 });
    const isDone = (status: StackStatus) => anyIs([status], 'healthy', 'unverified', 'superseded');
    const skipped = current.filter(
      (status) => !needsApproval(status) && !isDone(status) && retriable([status]).length === 0,
    );
    if (approvals.length + retries.length + unseen.length + skipped.length > 0) return applyReply({ unseen, skipped });
    const nothing = 'Nothing here is failed, held or ready to apply by hand';
    return noticeReply(pattern === '*' ? { text: `${nothing}.` } : { text: `${nothing} in`, quoted: [pattern] });
  },
};

/** A stack's job records a pause only when it next runs. */
async function withPause(store: Store, status: StackStatus): Promise<StackStatus> {
  const pause = anyIs([status], 'healthy', 'unverified', 'superseded', 'off')
    ? undefined
    : await store.pauses.tryGet(status.stack);
  return pause ? { stack: status.stack, cluster: status.cluster, status: 'paused', pause } : status;
}
