import { isListedBot } from '../../config/operator.ts';
import { messageOf, TransientError } from '../../model/errors.ts';
import type { JobKey } from '../../model/job-key.ts';
import { CommentRefused, type Reaction } from '../../ports/forge.ts';
import { dashboardKeys } from '../../store/branch.ts';
import type { Versioned } from '../../store/collection.ts';
import type { PullRecord } from '../../store/reports.ts';
import type { JobContext, Next, Using } from '../context.ts';
import { joinReplies } from './command.ts';
import { mayHoldCommand } from './command-line.ts';
import { commandsIn } from './parse.ts';
import { runCommand } from './table.ts';

const mostRemembered = 50;

/** Carries out the commands in a comment once, however often its job runs. */
export async function handleComment(
  context: JobContext,
  { number, commentId, onIssue }: Extract<JobKey, { kind: 'comment' }>,
): Promise<Next> {
  const { repo, store, settings } = context;
  const [comment, pull, issue, record] = await Promise.all([
    repo.readComment(commentId),
    onIssue ? undefined : repo.pullRequest(number),
    onIssue && repo.ownIssue(number),
    store.pulls.edit(String(number), {}),
  ]);
  if (!comment) return undefined;
  const { handled = [], outbox = {} } = record.content;
  if (commentId in outbox)
    return sendOutbox(context, { number, commentId, record }, await react(context, commentId, 'eyes'));
  const isUnlistedBot = comment.isBot && !isListedBot(settings, comment.author);
  if (isUnlistedBot || handled.includes(commentId)) return undefined;
  const isServed = pull ? pull.baseBranch === settings.branch : issue !== undefined;
  if (!isServed || !mayHoldCommand(comment.body)) return undefined;
  if (!comment.isBot && !(await repo.canWrite(comment.author))) return react(context, commentId, 'confused');
  const commands = commandsIn(comment.body);
  if (commands.length === 0) return undefined;
  // Anyone with write access can edit someone else's comment, so an edited one says nothing about its author's wish.
  if (comment.edited) return react(context, commentId, 'confused');

  // A pause must not wait for the reaction, or fail with it.
  const reacting = react(context, commentId, 'eyes');
  try {
    const replies = [];
    for (const { verb, words } of commands)
      replies.push(await runCommand(context, verb, { comment, number, pull, record, words }));
    await context.requeue(dashboardKeys(await store.branch.read()));
    await record.save({
      handled: [...handled, commentId].slice(-mostRemembered),
      outbox: { ...outbox, [commentId]: joinReplies(replies) },
    });
  } finally {
    await reacting;
  }
  return sendOutbox(context, { number, commentId, record }, await reacting);
}

/** Never throws. After a rate limit it says when to try again. */
async function react({ repo, log }: Using<'repo' | 'log'>, commentId: number, reaction: Reaction): Promise<Next> {
  try {
    await repo.react(commentId, reaction);
  } catch (error) {
    log.info('The comment got no reaction', { cause: messageOf(error) });
    if (error instanceof TransientError && error.retryAt) return { requeueAt: error.retryAt };
  }
  return undefined;
}

/** The reply is stored before it is posted, so that a failure to post it repeats no command. */
async function sendOutbox(
  { repo, log }: Using<'repo' | 'log'>,
  { number, commentId, record }: { number: number; commentId: number; record: Versioned<PullRecord> },
  reactLater: Next,
): Promise<Next> {
  const { [commentId]: body, ...outbox } = record.content.outbox ?? {};
  try {
    if (body) await repo.reply(number, body);
  } catch (error) {
    if (!(error instanceof CommentRefused)) throw error;
    log.info('The reply was refused', { cause: error.message });
  }
  await record.save({ outbox: reactLater ? { ...outbox, [commentId]: '' } : outbox });
  return reactLater;
}
