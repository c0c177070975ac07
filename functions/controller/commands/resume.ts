import pMap from 'p-map';
import { matchesWildcard } from '../../model/field-pattern.ts';
import { stackKeys } from '../../model/job-key.ts';
import { noticeReply, resumeReply } from '../../report/replies.ts';
import { freezeOn } from '../../stacks/freezes.ts';
import { keepsPin, pinOn, resumableStacks, resumeStacks } from '../../stacks/pauses.ts';
import { planInTime } from '../planning.ts';
import { chooseTargets } from './choose.ts';
import type { Command } from './command.ts';
import { isAfter, joinReplies } from './command.ts';
import { checkRights } from './rights.ts';

export const resume: Command = {
  usage: '[stack]',
  description: 'Ends a pause or a rollback, which applies the branch and reverts changes made by hand.',
  mostWords: 1,

  async run(context, invocation) {
    const { store, requeue } = context;
    const { comment, words } = invocation;
    const [pattern] = words;
    const chosen = await chooseTargets(context, invocation);
    const declared = 'reply' in chosen ? [] : chosen.stacks;
    // A stack that was renamed leaves its pause behind, and only its old name reaches that.
    const isWanted = (name: string) =>
      pattern ? matchesWildcard(pattern, name) : declared.some((stack) => stack.name === name);
    const stopped = await resumableStacks(store, isWanted);
    if (stopped.length === 0)
      return 'reply' in chosen
        ? chosen.reply
        : noticeReply({ text: 'Not paused:', quoted: declared.map(({ name }) => name) });
    const { allowed, refusal } = await checkRights(context, invocation, 'resume', stopped);

    const planned = declared.filter(({ name }) => allowed.includes(name));
    const plans = 'reply' in chosen ? [] : await planInTime(context, chosen.workspace, planned);
    const outcomeOf = async (name: string) => {
      // A pause that does not open counts as older, because this command is the way out of it.
      const [pause, pin] = await Promise.all([store.pauses.tryGet(name), pinOn(store, name)]);
      if (pause && isAfter(pause.at, comment)) return 'paused since';
      if (pin && (await keepsPin(store, name, comment.createdAt))) return 'still pinned';
      if (pin && isAfter(pin.at, comment)) return 'pinned since';
      return planned.some((stack) => stack.name === name) ? 'resumed' : 'removed';
    };
    const outcomes = await pMap(allowed, outcomeOf, { concurrency: 16 });
    const that = (...wanted: typeof outcomes) =>
      allowed.filter((_, index) => wanted.some((one) => one === outcomes[index]));
    const resumed = { by: comment.author, at: comment.createdAt };
    const ending = that('resumed', 'still pinned', 'removed');
    await requeue(stackKeys(await resumeStacks(store, ending, resumed, ({ at }) => isAfter(at, comment))));

    const isResumed = ({ name }: { name: string }) => that('resumed').includes(name);
    const frozen = planned.filter(
      (stack) => isResumed(stack) && freezeOn(stack, stack.freezes ?? [], store.clock.now()),
    );
    const notice = (text: string, quoted: string[]) => quoted.length > 0 && noticeReply({ text, quoted });
    return joinReplies([
      refusal,
      notice('Paused after your command, so not resumed. Ask again to resume:', that('paused since')),
      notice('Rolled back after your command, so not resumed. Ask again to resume:', that('pinned since')),
      notice('No longer paused, but still rolled back. Ask again to apply the branch:', that('still pinned')),
      notice('Resumed, so that other stacks may adopt its objects:', that('removed')),
      notice(
        'Frozen, so applied only when the freeze ends:',
        frozen.map(({ name }) => name),
      ),
      plans.some(isResumed) && resumeReply(plans.filter(isResumed)),
    ]);
  },
};
