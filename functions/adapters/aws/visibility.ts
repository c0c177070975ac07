import { ChangeMessageVisibilityCommand, SQSClient } from '@aws-sdk/client-sqs';
import { timings } from '../../config/timings.ts';
import { backoffMs } from '../../ports/retry.ts';
import { systemClock } from '../local/clock.ts';
import { awsFailure, timeouts } from './client.ts';

const backoff = { firstMs: 30_000, mostMs: 240_000 };

/** For how long SQS hides a message that was received, and with it the rest of its group. */
export function sqsVisibility(url: string) {
  const client = new SQSClient(timeouts());
  async function hide(action: string, receipt: string, ms: number): Promise<void> {
    const VisibilityTimeout = Math.round(ms / 1000);
    const command = new ChangeMessageVisibilityCommand({ QueueUrl: url, ReceiptHandle: receipt, VisibilityTimeout });
    await client.send(command).catch((error) => {
      throw awsFailure(`${action} ${url}`, 'sqs:ChangeMessageVisibility', error);
    });
  }
  return {
    /**
     * Lambda retries a throttled invocation while the timeout runs down, so a job could start with too little of it
     * left, and its group run twice at once. This starts the timeout anew, and throws if it has already run out.
     */
    restart: (receipt: string) => hide('keep a job from other workers of', receipt, timings.visibility),
    /** A failed message would otherwise block its group for as long as a job may take. */
    shorten: (receipt: string, receives: number) =>
      hide('hand a job back to', receipt, backoffMs(systemClock, receives - 1, backoff)),
  };
}
