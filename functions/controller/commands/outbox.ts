import { RateLimited } from '../../adapters/github/errors.ts';
import { messageOf } from '../../model/errors.ts';
import type { Reaction } from '../../ports/forge.ts';
import type { Versioned } from '../../store/collection.ts';
import type { PullRecord } from '../../store/reports.ts';
import type { JobContext, Next } from '../context.ts';

/** Reacts to a comment, and never throws. After a rate limit it says when to try again. */
export async function acknowledge({ repo, log }: JobContext, commentId: number, reaction: Reaction): Promise<Next> {
  try {
    await repo.react(commentId, reaction);
  } catch (error) {
    log.info('The comment got no reaction', { cause: messageOf(error) });
    if (error instanceof RateLimited) return { at: error.retryAt };
  }
  return undefined;
}

/** Posts the reply that a comment is owed. It was stored, so that no command is carried out again for its sake. */
export async function answer(
  { repo }: JobContext,
  number: number,
  commentId: number,
  record: Versioned<PullRecord>,
  receipt: Promise<Next>,
): Promise<Next> {
  const later = await receipt;
  const { [commentId]: body, ...outbox } = record.content.outbox ?? {};
  if (body) await repo.reply(number, body);
  await record.save({ outbox: later ? { ...outbox, [commentId]: '' } : outbox });
  return later;
}
