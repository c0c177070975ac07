import { forbiddenReply } from '../../report/replies.ts';
import type { Using } from '../context.ts';
import { forbiddenTo } from '../stack/approvers.ts';
import type { Invocation } from './command.ts';

/** Which of the stacks the comment's author may do this to, and the reply about the others. */
export async function checkRights(
  context: Using<'repo' | 'settings' | 'store'>,
  { comment }: Invocation,
  deed: 'approve' | 'override' | 'resume' | 'roll back' | 'revert drift in',
  stacks: string[],
): Promise<{ allowed: string[]; refusal: string }> {
  const forbidden = await forbiddenTo(context, comment.author, stacks);
  const allowed = stacks.filter((name) => forbidden.every(({ stack }) => stack !== name));
  return { allowed, refusal: forbiddenReply(deed, forbidden) };
}
