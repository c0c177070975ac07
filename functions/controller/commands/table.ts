import { helpReply, noticeReply } from '../../report/replies.ts';
import type { JobContext } from '../context.ts';
import { apply } from './apply.ts';
import type { Command, Invocation } from './command.ts';
import { joinReplies } from './command.ts';
import { splitOptions } from './parse.ts';
import { pause } from './pause.ts';
import { plan } from './plan.ts';
import { resume } from './resume.ts';
import { rollback } from './rollback.ts';

const help: Command = { description: 'Shows this list.', run: async () => helpReply(commands) };

export const commands = new Map(Object.entries({ plan, apply, pause, resume, rollback, help }));

/** Gives the reply, if there is one. */
export async function runCommand(
  context: JobContext,
  verb: string,
  invocation: Omit<Invocation, 'options'>,
): Promise<string | undefined> {
  const command = commands.get(verb);
  if (!command)
    return joinReplies([noticeReply({ text: 'There is no such command:', quoted: [verb] }), helpReply(commands)]);
  const { words, options } = splitOptions(invocation.words, command.options ?? {});
  if (words.length > (command.mostWords ?? words.length))
    return noticeReply({ text: 'Name one stack, or a pattern with *, and not:', quoted: [words.join(' ')] });
  return command.run(context, { ...invocation, words, options });
}
