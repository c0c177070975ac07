import { createHmac } from 'node:crypto';
import { test as base, expect } from 'vitest';
import { httpNotifier } from '../../../functions/adapters/notifier/http.ts';
import { InputError, TransientError } from '../../../functions/model/errors.ts';
import type { StackEvent } from '../../../functions/model/notification.ts';
import { summaryOf } from '../../../functions/report/notification.ts';
import { slackMessage } from '../../../functions/report/slack.ts';
import { MemoryNotifier } from '../../memory/notifier.ts';
import { startReceiver } from '../../sandbox/receiver.ts';

const failure: StackEvent = {
  id: '1',
  event: 'failed',
  at: '2026-01-15T10:00:00.000Z',
  repository: 'example/shop',
  stack: 'shop',
  cluster: 'production',
  commit: 'a'.repeat(40),
  title: 'shop on production: apply failed',
  cause: 'shop/web.yaml:3: It was denied.',
  nextStep: 'Merge a fix.',
  pullRequests: [7],
  url: 'https://github.com/example/shop/pull/7',
};

const test = base.extend({
  async receiver({ task: _ }, use) {
    const receiver = await startReceiver();
    await use(receiver);
    await receiver.stop();
  },
  secrets: ({ receiver }, use) => use({ address: `${receiver.url}/services/t0ken\n`, key: 'the key' }),
  notifier({ secrets }, use) {
    const notifications = {
      chat: { type: 'slack', urlSecret: 'address' },
      audit: { type: 'webhook', urlSecret: 'address', signingSecret: 'key' },
    };
    const store = { read: async (name) => (secrets[name] ? { value: secrets[name] } : undefined) };
    return use((timeoutMs?) => httpNotifier({ notifications }, store, slackMessage, timeoutMs));
  },
});

test.for(['memory', 'http'])(
  'the %s notifier delivers, or fails as transient',
  async (kind, { notifier, receiver }) => {
    const memory = new MemoryNotifier();
    const port = kind === 'memory' ? memory : notifier();
    await port.send('audit', failure);
    expect([...memory.take('audit'), ...receiver.requests.map(({ body }) => JSON.parse(body))]).toEqual([failure]);

    memory.dead.add('audit');
    await receiver.stop();
    await expect(port.send('audit', failure)).rejects.toThrow(TransientError);
  },
);

test('a webhook is signed over its exact body, with the key as it is now', async ({ notifier, receiver, secrets }) => {
  const port = notifier();
  for (const key of ['the key', 'the next key']) {
    secrets.key = key;
    await port.send('audit', { ...failure, cause: 'größer als 🙂' });
    const { headers, body } = receiver.requests.at(-1);
    expect(headers['x-lockstep-signature-256']).toBe(`sha256=${createHmac('sha256', key).update(body).digest('hex')}`);
  }
});

test('a Slack message names the stack, the cause and the next step, and links', async ({ notifier, receiver }) => {
  await notifier().send('chat', failure);
  expect(JSON.parse(receiver.requests[0].body).text.split('\n')).toEqual([
    '*Lockstep: shop on production: apply failed*',
    '```shop/web.yaml:3: It was denied.```',
    'Merge a fix.',
    '<https://github.com/example/shop/pull/7|example/shop#7>',
  ]);
});

test("users' text mentions nobody and links nowhere in Slack", async ({ notifier, receiver }) => {
  const text = '``` <!channel> <@U1> <https://example.com|here> &lt;';
  const event = { ...failure, title: text.slice(3), cause: text, nextStep: text.slice(3) };
  for (const notification of [event, summaryOf([event, event])]) await notifier().send('chat', notification);
  for (const { body } of receiver.requests) {
    expect(body.match(/<[^>]*>/g)).toEqual(['<https://github.com/example/shop/pull/7|example/shop#7>']);
    expect(body.match(/```/g)).toHaveLength(2);
    expect(body).toContain('&lt;!channel&gt; &lt;@U1&gt; &lt;https://example.com|here&gt; &amp;lt;');
  }
});

test('a summary of 1,500 stacks is one short Slack message that leads with the failure', async ({
  notifier,
  receiver,
}) => {
  const applied = Array.from({ length: 1499 }, (_, index) => ({ ...failure, event: 'applied', stack: `app-${index}` }));
  await notifier().send('chat', summaryOf([...applied, failure]));
  const { text } = JSON.parse(receiver.requests[0].body);
  expect(text).toMatch(/^\*Lockstep: Apply failed in 1 stack, applied in 1,499 stacks\*\n• apply failed: `shop`/);
  expect(text).toContain('It was denied.');
  expect(text.length).toBeLessThan(1000);
});

test.for([
  [400, InputError],
  [302, TransientError],
  [404, TransientError],
  [503, TransientError],
])('status %i is an error that does not quote the address', async ([status, kind], { notifier, receiver }) => {
  receiver.answer = { status, headers: { location: `${receiver.url}/elsewhere` } };
  const error = await notifier()
    .send('chat', failure)
    .catch((error) => error);
  expect(error).toBeInstanceOf(kind);
  expect(error.message).toContain(`chat answered with status ${status}`);
  expect(error.message).not.toContain('t0ken');
  expect(receiver.requests).toHaveLength(1);
});

test('a rate limit says when to come back', async ({ notifier, receiver }) => {
  receiver.answer = { status: 429, headers: { 'retry-after': '300' } };
  const before = Date.now();
  await expect(notifier().send('chat', failure)).rejects.toSatisfy(({ retryAt }) => retryAt >= before + 300_000);
});

test('a receiver that never answers is given up on', async ({ notifier, receiver }) => {
  receiver.answer = undefined;
  await expect(notifier(20).send('chat', failure)).rejects.toThrow('chat did not answer (TimeoutError)');
});

test.for([
  ['', 'The secret address is missing or empty'],
  ['{"url": "t0ken"}', 'The secret address must hold only an https:// address'],
  ['http://user:t0ken@127.0.0.1:1/', 'without a user or password'],
])('the secret %j is named, and not quoted', async ([value, message], { notifier, secrets }) => {
  secrets.address = value;
  const sending = notifier().send('chat', failure);
  await expect(sending).rejects.toThrow(message);
  await expect(sending).rejects.not.toThrow('t0ken');
});
