import pMap from 'p-map';
import { InputError } from '../../model/errors.ts';
import { stackKeys } from '../../model/job-key.ts';
import { type Rollback, rollbackReply } from '../../report/replies.ts';
import { pinStack, preparePin } from '../../stacks/rollback.ts';
import { wasPushedBy } from '../../store/branch.ts';
import type { JobContext } from '../context.ts';
import { planInTime } from '../planning.ts';
import { siblingsAtTip } from '../stack/siblings.ts';
import { scopeOfPull } from '../stack/status.ts';
import { readStack } from '../stack/stored.ts';
import { chooseTargets } from './choose.ts';
import { type Command, type Invocation, isAfter, joinReplies } from './command.ts';
import { checkRights } from './rights.ts';

export const rollback: Command = {
  usage: '[stack] [commit] [--hooks]',
  description: 'Applies the last healthy commit, or the one named. The stack stays there until a commit changes it.',
  mostWords: 2,
  options: { hooks: 0 },

  async run(context, invocation) {
    const [first, second] = invocation.words;
    const named = await chooseTargets(context, invocation);
    const isOnlyCommit = 'reply' in named && !second && /^[\da-f]{7,64}$/i.test(first ?? '');
    const chosen = isOnlyCommit ? await chooseTargets(context, { ...invocation, words: [] }) : named;
    if ('reply' in chosen) return chosen.reply;
    const names = chosen.stacks.map(({ name }) => name);
    const { allowed, refusal } = await checkRights(context, invocation, 'roll back', names);

    const asked = { to: isOnlyCommit ? first : second, isNamed: first !== undefined && !isOnlyCommit };
    const attempt = (name: string) =>
      rollBack(context, invocation, name, { ...asked, isOff: chosen.workspace.find(name)?.apply === 'off' }).catch(
        (error) => {
          if (error instanceof InputError) return error.message;
          throw error;
        },
      );
    const results = await pMap(allowed, attempt, { concurrency: 4 });
    const begun = results.filter((result) => typeof result !== 'string');
    const refusals = results.filter((result) => typeof result === 'string');
    return joinReplies([refusal, rollbackReply(begun, refusals)]);
  },
};

/** Throws an InputError that says why the stack is not rolled back. */
async function rollBack(
  context: JobContext,
  { comment, pull, record, options }: Invocation,
  name: string,
  { to, isNamed, isOff }: { to?: string; isNamed: boolean; isOff: boolean },
): Promise<Rollback> {
  const { store, revisions, requeue } = context;
  const stored = await readStack(context, name);
  const { branch, interventions, progress } = stored;
  const { last } = progress.current;
  const started = branch?.pushes.find(({ sequence }) => sequence === last?.sequence);
  const isIntervened = [interventions?.pin, interventions?.resumed].some((each) => each && isAfter(each.at, comment));
  if (isIntervened || (started && !wasPushedBy(started, comment.createdAt)))
    throw new InputError(`${name} has changed since your command. Look at it, and then ask again.`);
  // A person who names no stack means to undo this pull request, and not whatever else a stack last applied.
  const sequence = pull && scopeOfPull(branch, pull, record.content)?.push.sequence;
  if (!isNamed && !(last && sequence && last.after < sequence && sequence <= last.sequence))
    throw new InputError(
      `This pull request is not the last change applied to ${name}. To roll that back, name the stack.`,
    );

  if (isOff) throw new InputError(`${name} has apply: off, so Lockstep applies nothing to it, and no rollback either.`);

  const runsHooks = options.hooks === undefined ? undefined : true;
  const pin = await preparePin(store, branch, name, { by: comment.author, at: comment.createdAt, to, runsHooks });
  const workspace = (await revisions.find(pin.commit))?.workspace;
  const stack = workspace?.find(name);
  if (!workspace || !stack)
    throw new InputError(`The commit that ${name} would go back to is no longer in the repository.`);
  const siblings = () => siblingsAtTip(context, stored, pin);
  const plans = await planInTime(context, workspace, [stack], { siblings, skipsHooks: !runsHooks });
  await pinStack(store, name, pin);
  await requeue(stackKeys([name]));
  return { stack: name, pin, plans };
}
