import { isSigned, jobKeysOf } from '../../adapters/github/events.ts';
import type { OperatorConfig } from '../../config/operator.ts';
import { LockstepError, messageOf } from '../../model/errors.ts';
import type { Log, Queue, Secret } from '../../ports/ports.ts';
import { messageFor } from '../../store/job.ts';

export interface Reception {
  config: OperatorConfig;
  queue: Queue;
  /** Undefined until the App is set up. */
  webhookSecret(): Promise<Secret | undefined>;
  log: Log;
}

export interface Delivery {
  /** By lower-case name. */
  headers: Record<string, string | undefined>;
  body: string;
}

/** Verifies a webhook and enqueues what it is about. 202 is said only once the jobs are stored. */
export async function receiveWebhook(
  reception: Reception,
  { headers, body }: Delivery,
): Promise<{ status: number; text: string }> {
  const { config, queue } = reception;
  const { 'x-github-event': event = '', 'x-github-delivery': delivery = crypto.randomUUID() } = headers;
  const log = reception.log.with({ delivery });
  try {
    const secret = await reception.webhookSecret();
    if (!secret || !(await isSigned(body, headers['x-hub-signature-256'], secret))) {
      return { status: 401, text: 'The signature is missing or wrong.' };
    }
    const about = read(event, body, config);
    if (about instanceof LockstepError) return { status: 400, text: about.message };
    if (!about) return { status: 202, text: 'Nothing to do.' };

    const { repository, keys } = about;
    const jobs = keys.map((key) => ({ repository, key, delivery, receivedAt: Date.now(), hops: 0 }));
    await queue.send(jobs.map((job) => messageFor(job, `${delivery}/${job.key.kind}`)));
    log.info('Enqueued', { event, repository, jobs: keys.map(({ kind }) => kind).join() });
    return { status: 202, text: 'Enqueued.' };
  } catch (error) {
    log.error('A webhook was not enqueued', { event, error: messageOf(error) });
    log.measure('Failures', 1);
    return { status: 503, text: 'Not enqueued. The sweep will find what it was about.' };
  }
}

function read(event: string, body: string, config: OperatorConfig) {
  try {
    return jobKeysOf(event, body, config);
  } catch (error) {
    if (error instanceof LockstepError) return error;
    throw error;
  }
}
