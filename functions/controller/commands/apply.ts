import pMap from 'p-map';
import { matchesWildcard } from '../../model/field-pattern.ts';
import { stackKeys } from '../../model/job-key.ts';
import type { StackStatus } from '../../model/run.ts';
import { applyReply, noticeReply } from '../../report/replies.ts';
import { anyIs } from '../../report/status.ts';
import { ifUnopenable } from '../../store/codec.ts';
import type { Store } from '../../store/store.ts';
import { approve, needsApproval } from '../stack/approvals.ts';
import { retriable } from '../stack/status.ts';
import type { Command } from './command.ts';
import { isAfter, joinReplies, mergeNotSeen, nameAStack } from './command.ts';
import { correct, correctOnIssue, isOnBranch, isOnDriftIssue } from './correct.ts';
import { override } from './override.ts';
import { issueReport, pullRequestReport } from './reports.ts';
import { checkRights } from './rights.ts';

export const apply: Command = {
  usage: '[stack] [--override reason]',
  description:
    'After the merge: retries, applies a manual stack, approves what is shown as held, or reverts the drift of a stack that you name. An override passes a freeze or `dependsOn` once.',
  options: { override: Number.POSITIVE_INFINITY },
  mostWords: 1,

  async run(context, invocation) {
    const { store, requeue } = context;
    const { comment, pull, words } = invocation;
    if (!pull && words.length === 0) return nameAStack();
    if (pull && (!pull.mergedAt || isAfter(pull.mergedAt, comment)))
      return noticeReply({ text: 'Lockstep applies only what is merged. Merge this pull request to apply it.' });
    const [pattern = '*'] = words;
    const { override: reason } = invocation.options;
    if (reason !== undefined && (pattern.includes('*') || reason === ''))
      return noticeReply({ text: 'An override takes one stack and a reason: `apply STACK --override REASON`' });
    if (await isOnDriftIssue(context, invocation)) return correctOnIssue(context, invocation);
    if (reason !== undefined) return override(context, invocation, reason);
    const matches = ({ stack }: { stack: string }) => matchesWildcard(pattern, stack);
    const report = await (pull
      ? pullRequestReport(context, pull, invocation.record, matches)
      : issueReport(context, invocation.number, matches));
    if (!report) return mergeNotSeen();
    const { statuses } = report;

    const shown = report.pendingApprovals.filter(matches).filter(({ at }) => !isAfter(at, comment));
    const approvals = [...shown, ...report.impliedApprovals];
    const retries = retriable(statuses);
    const asked = [...approvals, ...statuses.filter(needsApproval)].map(({ stack }) => stack);
    const { allowed, refusal } = await checkRights(context, invocation, 'approve', [...new Set(asked)]);
    await approve(
      context,
      comment.author,
      approvals.filter(({ stack }) => allowed.includes(stack)),
    );
    await requeue(stackKeys(retries));

    const isApproved = ({ stack }: StackStatus) => approvals.some((approval) => approval.stack === stack);
    const unseen = statuses.filter(
      (status) => needsApproval(status) && allowed.includes(status.stack) && !isApproved(status),
    );
    if (unseen.length > 0) await report.publishSoon?.();
    const current = await pMap(statuses, (status) => withPause(store, status), { concurrency: 16 });
    const isDone = (status: StackStatus) => anyIs([status], 'healthy', 'unverified', 'superseded');
    const skipped = current.filter(
      (status) => !needsApproval(status) && !isDone(status) && retriable([status]).length === 0,
    );
    const staysAsItIs = asked.length + retries.length === 0 && skipped.every(({ status }) => status === 'pinned');
    if (staysAsItIs && (await isOnBranch(context, pattern)))
      return joinReplies([await correct(context, invocation, [pattern]), applyReply({ unseen, skipped })]);
    if (asked.length + retries.length + skipped.length > 0)
      return joinReplies([refusal, applyReply({ unseen, skipped })]);
    const nothing = 'Nothing here is failed, held or ready to apply by hand';
    return noticeReply(pattern === '*' ? { text: `${nothing}.` } : { text: `${nothing} in`, quoted: [pattern] });
  },
};

/** A stack's job records a pause only when it next runs. */
async function withPause(store: Store, status: StackStatus): Promise<StackStatus> {
  const pause = anyIs([status], 'healthy', 'unverified', 'superseded', 'off')
    ? undefined
    : await store.pauseOn(status.stack).catch(ifUnopenable);
  return pause ? { stack: status.stack, cluster: status.cluster, status: 'paused', pause } : status;
}
