import pMap from 'p-map';
import type { JobKey } from '../../model/job-key.ts';
import type { Queue } from '../../ports/queue.ts';
import { type Job, messageFor } from '../../store/job.ts';
import type { Store } from '../../store/store.ts';

/** Has jobs run for one repository. The schedule makes them durable, and the queue only makes them prompt. */
export function jobQueue(queue: Queue, { schedule, clock }: Store, origin: Omit<Job, 'key' | 'ifDue'>) {
  /** For jobs that the schedule already holds. */
  async function enqueue(keys: JobKey[]): Promise<void> {
    if (keys.length === 0) return;
    await queue.send(keys.map((key) => messageFor({ ...origin, key, ifDue: true }, clock.randomId())));
  }

  async function requeue(keys: JobKey[]): Promise<void> {
    await pMap(distinct(keys), (key) => schedule.makeDue(key), { concurrency: 16 });
    await enqueue(distinct(keys));
  }
  return { enqueue, requeue };
}

export function distinct(keys: JobKey[]): JobKey[] {
  return [...new Map(keys.map((key) => [JSON.stringify(key), key])).values()];
}
