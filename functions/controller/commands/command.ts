import type { Comment, PullRequest } from '../../ports/forge.ts';
import { noticeReply } from '../../report/replies.ts';
import type { Versioned } from '../../store/collection.ts';
import type { PullRecord } from '../../store/reports.ts';
import type { JobContext } from '../context.ts';

/** One command, as a writer gave it on a pull request or on one of Lockstep's issues. */
export interface Invocation {
  comment: Comment;
  /** Of the pull request or the issue. */
  number: number;
  /** Absent on an issue, where a command must name its stacks. */
  pull?: PullRequest;
  record: Versioned<PullRecord>;
  /** What follows the verb, less the options. */
  words: string[];
  /** By name, without the dashes. A flag's value is empty. */
  options: Partial<Record<string, string>>;
}

export interface Command {
  /** For the help: the words that it takes, and what it does. */
  usage?: string;
  description: string;
  /** It refuses more words than this, because in "apply web but not db" the other words matter. */
  mostWords?: number;
  /** By name, how many words each option takes. */
  options?: Record<string, number>;
  /** Gives the reply, where the reaction is not answer enough. */
  run(context: JobContext, invocation: Invocation): Promise<string | undefined>;
}

/** Commands can be carried out late, so each is compared with what happened after it was written. */
export function isAfter(time: string, { createdAt }: Comment): boolean {
  return Date.parse(time) > Date.parse(createdAt);
}

/** An issue is about every stack, and a command there must not reach them all by accident. */
export function nameAStack(): string {
  return noticeReply({ text: 'On an issue, name a stack after the command, or a pattern with `*`.' });
}

export function mergeNotSeen(): string {
  return noticeReply({ text: 'Lockstep has not seen this merge on the branch yet. Ask again in a minute.' });
}

export function joinReplies(replies: (string | false | undefined)[]): string {
  return replies.filter(Boolean).join('\n\n');
}
