import type { Context, SQSEvent } from 'aws-lambda';
import { inspection } from '../config/settings.ts';
import { runJob } from '../controller/runtime/worker.ts';
import { messageOf } from '../model/errors.ts';
import { inspectClusters } from '../wiring/inspect.ts';
import type { workerServices } from '../wiring/lambda-worker.ts';

/** Takes a job from the queue, or a question from the CLI. */
export function workerHandler(services: ReturnType<typeof workerServices>) {
  return async (event: SQSEvent, context: Context) => {
    const question = inspection.safeParse(event).data?.inspect;
    if (question === 'config') return services.config;
    if (question === 'clusters') return inspectClusters(services);

    const limit = { deadline: Date.now() + context.getRemainingTimeInMillis(), enforced: true };
    for (const { body, receiptHandle, attributes } of event.Records) {
      await runJob(services, body, limit).catch(async (error) => {
        await services.redeliverSoon(receiptHandle, Number(attributes.ApproximateReceiveCount)).catch((failure) => {
          services.log.error('A failed job waits for its full timeout', { error: messageOf(failure) });
        });
        throw error;
      });
    }
    return undefined;
  };
}
