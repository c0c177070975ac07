import * as z from 'zod';
import { type JobKey, jobKey } from '../model/job-key.ts';
import type { Message } from '../ports/queue.ts';
import { Codec } from './codec.ts';

const storedPush = z.object({ kind: z.literal('batch'), serial: z.number() });

/** Reads a key from a job or from the schedule. Both store a push as a "batch". */
export const storedJobKey = z.union([
  jobKey,
  storedPush.transform(({ serial }): JobKey => ({ kind: 'push', sequence: serial })),
]);

/** Equal keys give their fields in the same order, so the result can name a folder. */
export function toStoredKey(key: JobKey): z.input<typeof storedJobKey> {
  return key.kind === 'push' ? { kind: 'batch', serial: key.sequence } : jobKey.parse(key);
}

const job = z.object({
  repository: z.string(),
  key: storedJobKey,
  /** The webhook delivery or the resync that set it off, for following one through the logs. */
  delivery: z.string(),
  receivedAt: z.number(),
  /** The App's installation, as the webhook named it. */
  installation: z.number().optional(),
  /** How many jobs led to this one. */
  hops: z.number(),
  /** The job runs only if the schedule says that it is due, so a repeated message costs almost nothing. */
  ifDue: z.literal(true).optional(),
});
export type Job = z.infer<typeof job>;

export const jobCodec = new Codec<Job, z.input<typeof job>>({
  schema: job,
  storedAs: { key: 'subject' },
  remedy: 'Delete the message: the resync finds any work that is due.',
});

/** `id` must differ between any two messages that both matter, because the queue drops a repeated one. */
export function messageFor(job: Job, id: string): Message {
  const { repository, key } = job;
  // Only the apply function may write state, progress and the branch's documents.
  const queue = ['branch', 'push', 'stack', 'correction'].includes(key.kind) ? 'apply' : 'plan';
  return { queue, group: `${repository}/${groupOf(key)}`, id, body: jobCodec.write({ ...job, key: toStoredKey(key) }) };
}

// All that writes to one comment, check, issue or stack shares a group, so no two workers write it at once.
function groupOf(key: JobKey): string {
  if ('number' in key) return `pull/${key.number}`;
  if ('commit' in key) return `commit/${key.commit}`;
  if ('stack' in key) return `stack/${key.stack}`;
  if ('receiver' in key) return `notify/${key.receiver}`;
  if (key.kind === 'dashboard') return key.kind;
  return 'cluster' in key ? `drift/${key.cluster}` : 'branch';
}
