import * as z from 'zod';
import type { Message } from '../ports/ports.ts';
import { Format } from './codec.ts';

/** What to look at, never what to do. The worker asks what is true now, so repeats and reordering are harmless. */
export const subject = z.discriminatedUnion('kind', [
  /** `replan`: a person asked for a new plan although nothing was pushed. */
  z.object({ kind: z.literal('pull'), number: z.number(), replan: z.literal(true).optional() }),
  z.object({ kind: z.literal('comment'), number: z.number(), commentId: z.number() }),
  z.object({ kind: z.literal('merge-group'), commit: z.string(), base: z.string() }),
  /** A commit of the branch, whose check and deployments report its apply. `rerun`: a person asked to retry. */
  z.object({ kind: z.literal('commit'), commit: z.string(), rerun: z.literal(true).optional() }),
  /** Someone asked to run all checks of a commit again. */
  z.object({ kind: z.literal('suite'), commit: z.string() }),
  z.object({ kind: z.literal('button'), commit: z.string(), checkRunId: z.number(), login: z.string() }),
  z.object({ kind: z.literal('branch') }),
  /** One batch of the branch, in which a merged pull request may have passed for a direct push. */
  z.object({ kind: z.literal('batch'), serial: z.number() }),
  z.object({ kind: z.literal('stack'), stack: z.string() }),
  z.object({ kind: z.literal('drift'), cluster: z.string() }),
]);
export type Subject = z.infer<typeof subject>;

/** Without what a person asked for, which is done once and not again at each later look. */
export function unasked(subject: Subject): Subject {
  if (subject.kind === 'pull') return { kind: 'pull', number: subject.number };
  return subject.kind === 'commit' ? { kind: 'commit', commit: subject.commit } : subject;
}

const job = z.object({
  repository: z.string(),
  subject,
  /** The webhook delivery or the sweep that set it off, for following one through the logs. */
  delivery: z.string(),
  receivedAt: z.number(),
  /** How many jobs led to this one. */
  hops: z.number(),
  /** It is done only if a marker says that it is due, which makes the sweep's repeats free. */
  ifDue: z.literal(true).optional(),
});
export type Job = z.infer<typeof job>;

export const jobFormat = new Format({
  schema: job,
  wayOut: 'Delete the message: the sweep finds any work that is due.',
});

/** `id` must differ between any two messages that both matter, because the queue drops a repeated one. */
export function messageFor(job: Job, id: string): Message {
  const { repository, subject } = job;
  // Only the apply function may write state, progress and the branch's documents.
  const queue = ['branch', 'batch', 'stack'].includes(subject.kind) ? 'apply' : 'plan';
  return { queue, group: `${repository}/${groupOf(subject)}`, id, body: jobFormat.write(job) };
}

// All that writes to one comment, check, issue or stack shares a group, so no two workers write it at once.
function groupOf(subject: Subject): string {
  if ('number' in subject) return `pull/${subject.number}`;
  if ('commit' in subject) return `commit/${subject.commit}`;
  if ('stack' in subject) return `stack/${subject.stack}`;
  return 'cluster' in subject ? `drift/${subject.cluster}` : 'branch';
}
