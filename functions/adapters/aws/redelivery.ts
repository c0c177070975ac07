import { ChangeMessageVisibilityCommand, SQSClient } from '@aws-sdk/client-sqs';
import { backoffMs } from '../../ports/retry.ts';
import { systemClock } from '../local/clock.ts';
import { awsFailure, timeouts } from './client.ts';

const backoff = { firstMs: 30_000, mostMs: 240_000 };

/** A failed message would otherwise block its group for as long as a job may take. */
export function sqsRedelivery(url: string) {
  const client = new SQSClient(timeouts());
  return async (receipt: string, receives: number): Promise<void> => {
    const VisibilityTimeout = Math.round(backoffMs(systemClock, receives - 1, backoff) / 1000);
    const command = new ChangeMessageVisibilityCommand({ QueueUrl: url, ReceiptHandle: receipt, VisibilityTimeout });
    await client.send(command).catch((error) => {
      throw awsFailure(`hand a job back to ${url}`, 'sqs:ChangeMessageVisibility', error);
    });
  };
}
