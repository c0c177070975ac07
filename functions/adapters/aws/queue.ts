import { hash } from 'node:crypto';
import { SendMessageBatchCommand, SQSClient } from '@aws-sdk/client-sqs';
import type { Message, Queue, QueueName } from '../../ports/queue.ts';
import { awsFailure, timeouts } from './client.ts';

const batchSize = 10;

/** SQS takes ids of up to 128 ASCII characters, with no space. */
const sqsId = (text: string) => hash('sha256', text);

export function sqsQueue(urls: Record<QueueName, string>): Queue {
  const client = new SQSClient(timeouts());

  async function sendBatch(url: string, messages: Message[]) {
    const Entries = messages.map(({ group, id, body }, index) => ({
      Id: String(index),
      MessageGroupId: sqsId(group),
      MessageDeduplicationId: sqsId(id),
      MessageBody: body,
    }));
    try {
      const { Failed = [] } = await client.send(new SendMessageBatchCommand({ QueueUrl: url, Entries }));
      const [first] = Failed;
      if (first) throw new Error(`SQS refused ${Failed.length} of ${messages.length}: ${first.Message ?? first.Code}`);
    } catch (error) {
      throw awsFailure(`send jobs to ${url}`, 'sqs:SendMessage', error);
    }
  }

  return {
    async send(messages) {
      // One batch after another, which keeps each group in order.
      for (const [name, url] of Object.entries(urls)) {
        const unsent = messages.filter(({ queue }) => queue === name);
        while (unsent.length > 0) await sendBatch(url, unsent.splice(0, batchSize));
      }
    },
  };
}
