import pMap from 'p-map';
import { stackKeys } from '../../model/job-key.ts';
import { noticeReply, resumeReply } from '../../report/replies.ts';
import { resumeStacks } from '../../stacks/resume.ts';
import { planInTime } from '../planning.ts';
import { chooseTargets, isPausedAfter } from './choose.ts';
import type { Command } from './command.ts';
import { joinReplies } from './command.ts';

export const resume: Command = {
  usage: '[stack]',
  description: 'Ends a pause, which applies the branch and reverts changes made by hand.',
  takesOneWord: true,

  async run(context, invocation) {
    const { store, requeue } = context;
    const chosen = await chooseTargets(context, invocation);
    if ('reply' in chosen) return chosen.reply;
    const pausedNames = await store.pauses.names();
    const paused = chosen.stacks.filter(({ name }) => pausedNames.includes(name));
    if (paused.length === 0) return noticeReply({ text: 'Not paused:', quoted: namesOf(chosen.stacks) });

    const plans = await planInTime(context, chosen.workspace, paused);
    const isNewer = await pMap(plans, ({ name }) => isPausedAfter(store, name, invocation.comment), {
      concurrency: 16,
    });
    const resumed = plans.filter((_, index) => !isNewer[index]);
    const kept = plans.filter((_, index) => isNewer[index]);
    await resumeStacks(store, namesOf(resumed));
    await requeue(stackKeys(namesOf(resumed)));
    const text = 'Paused after your command, so not resumed. Ask again to resume:';
    return joinReplies([
      kept.length > 0 && noticeReply({ text, quoted: namesOf(kept) }),
      resumed.length > 0 && resumeReply(resumed),
    ]);
  },
};

function namesOf(stacks: { name: string }[]): string[] {
  return stacks.map(({ name }) => name);
}
