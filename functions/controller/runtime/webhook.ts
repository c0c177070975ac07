import { messageOf } from '../../model/errors.ts';
import type { Clock } from '../../ports/clock.ts';
import type { Delivery, WebhookReader } from '../../ports/forge.ts';
import type { Facts, Log } from '../../ports/log.ts';
import type { Queue } from '../../ports/queue.ts';
import { messageFor } from '../../store/job.ts';

export interface WebhookServices {
  readWebhook: WebhookReader;
  queue: Queue;
  clock: Clock;
  log: Log;
}

/** Verifies a webhook and enqueues its jobs. It answers 202 only once the queue has stored them. */
export async function receiveWebhook(
  { readWebhook, queue, clock, log }: WebhookServices,
  delivery: Delivery,
): Promise<{ status: number; text: string }> {
  let facts: Facts = {};
  try {
    const webhook = await readWebhook(delivery);
    if (webhook.is === 'unsigned') return { status: 401, text: 'The signature is missing or wrong.' };
    if (webhook.is === 'malformed') return { status: 400, text: webhook.reason };
    if (webhook.is === 'irrelevant') return { status: 202, text: 'Nothing to do.' };

    const { id = clock.randomId(), event, repository, installation, keys } = webhook;
    facts = { delivery: id, event, repository };
    const job = { repository, installation, delivery: id, receivedAt: clock.now(), hops: 0 };
    await queue.send(keys.map((key) => messageFor({ ...job, key }, `${id}/${key.kind}`)));
    log.info('Enqueued', { ...facts, jobs: keys.map(({ kind }) => kind).join() });
    return { status: 202, text: 'Enqueued.' };
  } catch (error) {
    log.error('A webhook was not enqueued', { ...facts, error: messageOf(error) });
    log.measure('Failures', 1);
    return { status: 503, text: 'Not enqueued. The resync will find what it was about.' };
  }
}
