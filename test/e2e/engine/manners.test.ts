import { createServer } from 'node:http';
import { connect } from 'node:net';
import { pipeline } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import { expect } from 'vitest';
import { kubeconfigText } from '../../sandbox/api.ts';
import { gate, refuse, respond } from '../../sandbox/faults.ts';
import { listen } from '../../sandbox/loopback.ts';
import { configMap, deployment, stacksFile, yaml } from '../../sandbox/manifests.ts';
import { test as base } from './stack.ts';

const test = base.extend({
  /** In front of the API server, for all that `stack` does. */
  proxy: async ({ stack, cluster, folder }, use) => {
    const proxy = await cluster.proxy();
    await folder.write({ proxied: kubeconfigText({ ...cluster.access, server: proxy.url }) });
    stack.options.kubeconfig = folder.file('proxied');
    await use(proxy);
  },
});

const maps = (count) => Array.from({ length: count }, (_, index) => configMap(`map-${index}`));
const isListOf = (plural) => (call) => call.path.includes(`/${plural}?`);

test('a long list comes in pages, and is whole although its continue token expires', async ({ stack, proxy }) => {
  await stack.apply(...maps(501));
  expect(proxy.calls.filter(isListOf('configmaps')).slice(-2)).toMatchObject([
    { path: expect.stringContaining('limit=500') },
    { path: expect.stringContaining('continue=') },
  ]);

  const expired = { kind: 'Status', reason: 'Expired', code: 410, message: 'The continue parameter is too old.' };
  proxy.rule = ({ path }) => (path.includes('continue=') ? respond(410, JSON.stringify(expired)) : undefined);
  const before = proxy.calls.length;
  expect(await stack.plan()).toMatchObject({ actions: {}, errors: [] });
  expect(proxy.calls.slice(before).filter(({ path }) => path.includes('/configmaps'))).toHaveLength(3);
});

test('16 requests are under way at most, and all hold back after one is throttled', async ({ stack, proxy }) => {
  await stack.declare(...maps(40));
  const [first, others] = [gate('before'), gate('before')];
  const arrivals = [];
  const throttled = (exchange) => first({ ...exchange, forward: async () => {}, reply: () => refuse(429)(exchange) });
  proxy.rule = ({ method }) => (method === 'GET' ? undefined : arrivals.push(Date.now()) === 1 ? throttled : others);

  const planning = stack.plan();
  await expect.poll(() => arrivals.length).toBe(16);
  const throttledAt = Date.now();
  first.release();
  await setImmediate();
  others.release();

  expect(Object.keys((await planning).actions)).toHaveLength(40);
  expect(arrivals).toHaveLength(41);
  expect(arrivals[16] - throttledAt).toBeGreaterThan(950);
});

test('a health wait polls with one list, however many objects it waits for', async ({ stack, proxy, cluster }) => {
  await stack.declare(...['a', 'b', 'c'].map((name) => deployment(name, { image: `${name}:slow` })));
  const applying = stack.tryApply({ wait: true });
  await expect.poll(() => proxy.calls.filter(isListOf('deployments')).length).toBeGreaterThan(2);
  await cluster.releaseSlowPods();
  expect((await applying).health).toBe('healthy');

  const afterWrites = proxy.calls.slice(proxy.calls.findLastIndex(({ method }) => method === 'PATCH') + 1);
  expect(afterWrites.filter(({ path }) => path.includes('/deployments/'))).toEqual([]);
});

test('the stacks of one plan share their discovery', async ({ stack, proxy, cluster }) => {
  const names = ['one', 'two', 'three'];
  await stack.files({
    'lockstep.yaml': stacksFile(cluster.namespace, ...names),
    ...Object.fromEntries(names.map((name) => [`${name}/map.yaml`, yaml(configMap(name))])),
  });
  expect(Object.keys((await stack.plan()).actions)).toHaveLength(3);
  expect(proxy.calls.filter(isListOf('apis'))).toHaveLength(1);
});

test.for(['level', '__proto__'])(
  'an outside edit of %s is seen although it changes no label, generation or owner',
  async (key, { stack, cluster }) => {
    await stack.apply(configMap('settings', { [key]: 'info' }));
    const path = `/api/v1/namespaces/${cluster.namespace}/configmaps/settings`;
    const { apiVersion, kind, metadata } = await cluster.must('GET', path);
    const { name, labels, annotations } = metadata;
    const edited = { apiVersion, kind, metadata: { name, labels, annotations }, data: { [key]: 'debug' } };
    await cluster.must('PATCH', `${path}?fieldManager=lockstep`, edited, {
      contentType: 'application/apply-patch+yaml',
    });

    expect((await stack.plan()).diff('ConfigMap/settings')).toEqual({ [`data.${key}`]: ['debug', 'info'] });
  },
);

test("a kubeconfig's proxy, client certificate and server name are used", async ({ stack, cluster, folder }) => {
  let tunnels = 0;
  const tunnel = createServer().on('connect', (_request, client) => {
    tunnels++;
    const { hostname, port } = new URL(cluster.server);
    const server = connect(Number(port), hostname, () => client.write('HTTP/1.1 200 OK\r\n\r\n'));
    pipeline(client, server, client, () => {});
  });
  const { host, stop } = await listen(tunnel);
  const config = JSON.parse(kubeconfigText(cluster.access));
  const { cert, key } = cluster.certificate;
  const planWith = async (serverName, clientKey) => {
    Object.assign(config.clusters[0].cluster, { 'proxy-url': `http://${host}`, 'tls-server-name': serverName });
    config.users[0].user = { 'client-certificate-data': btoa(cert), 'client-key-data': btoa(clientKey) };
    await folder.write({ config: JSON.stringify(config) });
    return stack.plan({ kubeconfig: folder.file('config') });
  };

  await stack.declare(configMap('settings'));
  expect(await planWith('sandbox.test', key)).toMatchObject({ actions: { 'ConfigMap/settings': 'create' } });
  expect(tunnels).toBeGreaterThan(0);
  expect((await planWith('other.test', key)).errors).toEqual([expect.stringContaining('altnames')]);
  expect((await planWith('sandbox.test', 'no key')).errors).toEqual([
    expect.stringContaining('Check its address, cert'),
  ]);
  await stop();
});

test('Ctrl-C while a chart asks the cluster is an interruption, and pauses no later stack', async ({
  stack,
  proxy,
  cluster,
  folder,
}) => {
  const later = { 'later/map.yaml': yaml(configMap('it')) };
  await stack.files({ 'lockstep.yaml': stacksFile(cluster.namespace, 'later'), ...later });
  await stack.apply();
  const state = JSON.parse(await folder.read('state/state/later.json'));
  await folder.write({ 'state/state/later.json': JSON.stringify({ ...state, repository: 'acme/shop' }) });
  await stack.files({
    'lockstep.yaml': stacksFile(cluster.namespace, { name: 'chart', helm: {} }, 'later'),
    'chart/Chart.yaml': yaml({ apiVersion: 'v2', name: 'chart', version: '1.0.0' }),
    ...later,
  });
  const keys = new AbortController();
  proxy.rule = () => {
    keys.abort();
    return refuse(500);
  };

  const { errors, stacks } = await stack.tryApply({ signal: keys.signal });

  expect(errors).toEqual([expect.stringContaining('before anything'), expect.stringContaining('before anything')]);
  expect(stacks[1].pause).toBeUndefined();
});
