import pMap from 'p-map';
import { noticeReply } from '../../report/replies.ts';
import { chooseTargets, isPausedAfter } from './choose.ts';
import type { Command } from './command.ts';

export const pause: Command = {
  usage: '[stack]',
  description: 'Stops all writes to a stack. It still gets plans.',

  async run(context, invocation) {
    const { store } = context;
    const { comment, number, pull, words } = invocation;
    const chosen = await chooseTargets(context, invocation);
    if ('reply' in chosen) return chosen.reply;
    const names = chosen.stacks.map(({ name }) => name);
    const reason = words.slice(1).join(' ') || `Asked for on ${pull ? 'pull request' : 'issue'} ${number}`;
    // The pause is dated by its comment, so that commands which are carried out late keep their order.
    const pause = { by: comment.author, reason, at: comment.createdAt };
    const write = async (name: string) =>
      (await isPausedAfter(store, name, comment)) || store.pauses.write(name, pause);
    await pMap(names, write, { concurrency: 16 });
    return noticeReply({ text: 'Paused, so planned but not applied until resumed:', quoted: names });
  },
};
