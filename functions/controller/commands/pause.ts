import pMap from 'p-map';
import { groupsOf } from '../../model/group-by.ts';
import { noticeReply } from '../../report/replies.ts';
import { time } from '../../report/text.ts';
import { parseUntil, pauseStack, untilRemedy } from '../../stacks/pauses.ts';
import { chooseTargets } from './choose.ts';
import type { Command } from './command.ts';
import { joinReplies } from './command.ts';

export const pause: Command = {
  usage: '[stack] [reason] [--until 2h]',
  description: 'Stops all writes to a stack. It still gets plans.',
  options: { until: 1 },

  async run(context, invocation) {
    const { store } = context;
    const { comment, number, pull, words, options } = invocation;
    const chosen = await chooseTargets(context, invocation);
    if ('reply' in chosen) return chosen.reply;
    const names = chosen.stacks.map(({ name }) => name);
    const reason = words.slice(1).join(' ') || `Asked for on ${pull ? 'pull request' : 'issue'} ${number}`;
    const until = options.until === undefined ? undefined : parseUntil(options.until, Date.parse(comment.createdAt));
    // The pause is dated by its comment, so that commands which are carried out late keep their order.
    const pause = { by: comment.author, reason, at: comment.createdAt, until };
    const write = async (name: string) => ({ name, until: (await pauseStack(store, name, pause)).until });
    const stacks = await pMap(names, write, { concurrency: 16 });
    // Someone who is typing a pause wants the writes to stop, so a mistyped end must not keep them going.
    const mistake =
      options.until !== undefined && !until && noticeReply({ text: `The pause has no end. ${untilRemedy}` });
    return joinReplies([
      ...groupsOf(stacks, (stack) => stack.until ?? '').map((alike) =>
        noticeReply({
          text: `Paused, so planned but not applied until ${alike[0].until ? time(alike[0].until) : 'resumed'}:`,
          quoted: alike.map(({ name }) => name),
        }),
      ),
      mistake,
    ]);
  },
};
