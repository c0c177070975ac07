import { CreateQueueCommand, DeleteMessageCommand, ReceiveMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { describe, expect, onTestFinished, vi } from 'vitest';
import { sqsQueue } from '../../../functions/adapters/aws/queue.ts';
import { InProcessQueue } from '../../../functions/adapters/local/queue.ts';
import { jsonLog, silentLog } from '../../../functions/adapters/log.ts';
import { respond } from '../../sandbox/faults.ts';
import { freshName } from '../../sandbox/names.ts';
import { test } from './fixtures.ts';

const message = (body, more = {}) => ({ queue: 'apply', group: 'a shop → ü', id: `id of ${body}`, body, ...more });

// `drain` hands every message to the handler, as many at once as the queue allows, and ends when none is left.
const inSqs = test.extend({
  async subject({ moto }, use) {
    const sqs = new SQSClient({ endpoint: moto.url });
    const create = async () => {
      const command = new CreateQueueCommand({
        QueueName: `${freshName('q')}.fifo`,
        Attributes: { FifoQueue: 'true' },
      });
      return (await sqs.send(command)).QueueUrl;
    };
    const urls = { plan: await create(), apply: await create() };
    async function drainOne(QueueUrl, handler) {
      const { Messages: [received] = [] } = await sqs.send(new ReceiveMessageCommand({ QueueUrl }));
      if (!received) return;
      const handle = async () => {
        await handler(received.Body);
        await sqs.send(new DeleteMessageCommand({ QueueUrl, ReceiptHandle: received.ReceiptHandle }));
      };
      await Promise.all([handle(), drainOne(QueueUrl, handler)]);
      await drainOne(QueueUrl, handler);
    }
    const drain = (handler) => Promise.all(Object.values(urls).map((url) => drainOne(url, handler)));
    await use({ queue: sqsQueue(urls), drain });
  },
});

const inProcess = test.extend({
  async subject({ task: _ }, use) {
    const queue = new InProcessQueue({ log: silentLog });
    const drain = (handler) => {
      queue.consume(handler);
      return queue.idle();
    };
    await use({ queue, drain });
  },
});

describe.each([
  ['SQS', inSqs],
  ['process', inProcess],
])('a queue in %s', (_, test) => {
  test('keeps a group in order, past the size of a batch', async ({ subject }) => {
    const bodies = Array.from({ length: 12 }, (_, index) => `job ${index}`);
    await subject.queue.send([]);
    await subject.queue.send(bodies.map((body) => message(body)));
    const seen = [];
    await subject.drain(async (body) => seen.push(body));
    expect(seen).toEqual(bodies);
  });

  test('drops a repeated id, but never a repeated body', async ({ subject }) => {
    const seen = [];
    const id = 'x'.repeat(200);
    for (const sent of [
      message('one', { id }),
      message('two', { id }),
      message('one'),
      message('one', { queue: 'plan' }),
    ]) {
      await subject.queue.send([sent]);
    }
    await subject.drain(async (body) => seen.push(body));
    expect(seen).toEqual(['one', 'one', 'one']);
  });

  test('holds a group behind its running message, and no other group', async ({ subject }) => {
    await subject.queue.send([message('slow'), message('next'), message('other', { group: 'other' })]);
    const done = [];
    await subject.drain(async (body) => {
      if (body === 'slow') await vi.waitUntil(() => done.includes('other'), { timeout: 60_000 });
      done.push(body);
    });
    expect(done).toEqual(['other', 'slow', 'next']);
  });
});

test('a batch that SQS takes in part is an error', async ({ moto: _, intercept }) => {
  const answer = { Successful: [], Failed: [{ Id: '1', Code: 'InternalError', SenderFault: false }] };
  const proxy = await intercept('SQS');
  proxy.rule = () => respond(200, JSON.stringify(answer));
  const queue = sqsQueue({ plan: `${proxy.url}/1/plan.fifo`, apply: `${proxy.url}/1/apply.fifo` });
  await expect(queue.send([message('a'), message('b')])).rejects.toThrow(/apply\.fifo: SQS refused 1 of 2/);
});

describe('in process', () => {
  test('each queue has its own limit, and stopping waits only for what runs', async () => {
    const queue = new InProcessQueue({ log: silentLog, concurrency: 2 });
    const [started, done] = [[], []];
    let stopping = false;
    queue.consume(async (body) => {
      started.push(body);
      await vi.waitUntil(() => stopping, { timeout: 60_000 });
      done.push(body);
    });
    await queue.send([...['a', 'b', 'c'].map((group) => message(group, { group })), message('p', { queue: 'plan' })]);
    await expect.poll(() => started).toContain('p');
    stopping = true;
    await queue.stop();
    expect(done.sort()).toEqual(['a', 'b', 'p']);
  });

  test('a failing message comes five times, is logged as dropped, and frees its group', async () => {
    const [lines, seen] = [[], []];
    const queue = new InProcessQueue({ log: jsonLog((line) => lines.push(JSON.parse(line))), redeliveryMs: 1 });
    queue.consume(async (body) => {
      if (seen.push(body) === 1) await queue.send([message('good')]);
      if (body === 'bad') throw new Error('broken');
    });
    await queue.send([message('bad')]);
    await queue.idle();
    expect(seen).toEqual([...Array(5).fill('bad'), 'good']);
    expect(lines.at(-1)).toMatchObject({ level: 'error', message: 'A job failed and was dropped', error: 'broken' });
  });

  // SQS does the same, but moto forgets an id with its message.
  test('an id stays known for five minutes, though its message was handled', async () => {
    vi.useFakeTimers({ toFake: ['Date'] });
    onTestFinished(() => vi.useRealTimers());
    const queue = new InProcessQueue({ log: silentLog });
    const seen = [];
    queue.consume(async (body) => seen.push(body));
    for (const seconds of [0, 299, 300]) {
      vi.setSystemTime(seconds * 1000);
      await queue.send([message(`at ${seconds}`, { id: 'same' })]);
      await queue.idle();
    }
    expect(seen).toEqual(['at 0', 'at 300']);
  });
});
