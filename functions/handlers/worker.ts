import type { Context, SQSEvent } from 'aws-lambda';
import { type Inspection, inspection } from '../config/settings.ts';
import { runJob } from '../controller/runtime/worker.ts';
import { messageOf } from '../model/errors.ts';
import type { workerServices } from '../wiring/lambda-worker.ts';

type WorkerServices = ReturnType<typeof workerServices>;

/** Takes a job from the queue, or a question from the CLI. */
export function workerHandler(services: WorkerServices) {
  return async (event: SQSEvent, context: Context) => {
    const question = inspection.safeParse(event).data;
    if (question) return answer(services, question);

    const limit = { deadline: Date.now() + context.getRemainingTimeInMillis(), enforced: true };
    for (const { body, receiptHandle, attributes } of event.Records) {
      await services.visibility.restart(receiptHandle);
      await runJob(services, body, limit).catch(async (error) => {
        await services.visibility
          .shorten(receiptHandle, Number(attributes.ApproximateReceiveCount))
          .catch((failure) => {
            services.log.error('A failed job waits for its full timeout', { error: messageOf(failure) });
          });
        throw error;
      });
    }
    return undefined;
  };
}

// The checks are loaded only now, so that a job does not pay for them.
async function answer(services: WorkerServices, question: Inspection) {
  if (question.inspect === 'config') return services.config;
  const { inspectClusters, inspectWorker } = await import('../wiring/inspect/index.ts');
  return question.inspect === 'all' ? inspectWorker(services, services.worker, question) : inspectClusters(services);
}
