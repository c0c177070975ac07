import { noticeReply } from '../../report/replies.ts';
import type { Command } from './command.ts';
import { isAfter } from './command.ts';

export const plan: Command = {
  description: 'Plans this pull request again. On a fork, plans the commit that Lockstep last named.',

  async run({ requeue }, { comment, pull, record }) {
    if (pull?.state !== 'open') return noticeReply({ text: 'Only an open pull request is planned.' });
    const { plan, namedAt } = record.content;
    if (pull.fromFork && (plan?.head !== pull.head || plan.outcome === 'fork')) {
      // A comment names no commit, and a push can land between the command and this job.
      if (plan?.head !== pull.head || !namedAt || isAfter(namedAt, comment)) {
        await requeue([{ kind: 'pull', number: pull.number }]);
        const text = 'The fork has a commit that you may not have seen. Read it, and then ask again:';
        return noticeReply({ text, quoted: [pull.head] });
      }
      await record.save({ permitted: pull.head });
    }
    await requeue([{ kind: 'pull', number: pull.number, replan: true }]);
    return undefined;
  },
};
