import { expect } from 'vitest';
import { Api } from '../../sandbox/api.ts';
import { gate, hang, pass, refuse, reset } from '../../sandbox/faults.ts';
import { test as base } from '../../sandbox/fixtures.ts';

const test = base.extend({
  async setting({ cluster }, use) {
    const proxy = await cluster.proxy();
    const api = new Api({ ...cluster.access, server: proxy.url });
    const path = `/api/v1/namespaces/${cluster.namespace}/configmaps`;
    await use({
      proxy,
      create: () => api.open('POST', path, { metadata: { name: 'one' } }),
      exists: async () => (await cluster.request('GET', `${path}/one`)).status === 200,
    });
  },
});

test('a refusal keeps one call from the server, and every call is recorded', async ({ setting }) => {
  const { proxy, create } = setting;
  proxy.rule = () => pass;
  proxy.once((call) => call.method === 'POST', refuse(429, { retryAfterSeconds: 7 }));

  expect(await create()).toMatchObject({ statusCode: 429, headers: { 'retry-after': '7' } });
  expect(await create()).toMatchObject({ statusCode: 201 });
  expect(proxy.calls.map((call) => call.status)).toEqual([undefined, 201]);
});

test.for(['before', 'after'])('a reset comes %s the server acts', async (moment, { setting }) => {
  setting.proxy.rule = () => reset(moment);
  await expect(setting.create()).rejects.toMatchObject({ code: 'ECONNRESET' });
  expect(await setting.exists()).toBe(moment === 'after');
});

test.for(['before', 'after'])('a gate holds a call %s the server acts', async (moment, { setting }) => {
  const held = gate(moment);
  setting.proxy.rule = () => held;
  const answer = setting.create();
  await held.reached;
  expect(await setting.exists()).toBe(moment === 'after');
  held.release();
  expect(await answer).toMatchObject({ statusCode: 201 });
});

test('a hung call lands after its caller has gone', async ({ setting }) => {
  const hung = hang({ reset: true });
  setting.proxy.rule = () => hung;
  await expect(setting.create()).rejects.toMatchObject({ code: 'ECONNRESET' });
  expect(await setting.exists()).toBe(false);
  expect(await hung.land()).toEqual([201]);
  expect(await setting.exists()).toBe(true);
});
