import { describe, expect, onTestFinished } from 'vitest';
import { systemClock } from '../../../functions/adapters/local/clock.ts';
import { silentLog } from '../../../functions/adapters/log.ts';
import { readinessOf } from '../../../functions/engine/health/readiness.ts';
import { Cluster as Client } from '../../../functions/kubernetes/cluster.ts';
import { idOf } from '../../../functions/model/object.ts';
import { poll } from '../../../functions/ports/retry.ts';
import { kubeconfigClusters } from '../../../functions/wiring/local.ts';
import { VirtualClock } from '../../memory/clock.ts';
import { Cluster as MemoryCluster } from '../../memory/cluster/index.ts';
import { test as base } from '../../sandbox/fixtures.ts';
import { configMap, deployment, job, secret, widget, widgetDefinition } from '../../sandbox/manifests.ts';
import { freshName } from '../../sandbox/names.ts';

/** `admin` is a person's view, `port` is Lockstep's, and `run` lets time pass until a promise is settled. */
const real = base.extend({
  world: ({ cluster }, use) =>
    use({ admin: cluster, port: kubeconfigClusters(cluster.kubeconfig), clock: systemClock, run: (work) => work }),
});
const inMemory = base.extend({
  async world({ task: _ }, use) {
    const clock = new VirtualClock();
    const admin = new MemoryCluster(clock);
    await use({ admin, port: admin.port, clock, run: (work) => clock.run(work) });
  },
});

function apiOf({ admin, port, clock, run }) {
  const client = new Client({
    name: 'sandbox',
    connection: port.connect({ cluster: 'sandbox' }),
    clock,
    log: silentLog,
  });
  onTestFinished(() => client.close());
  const resourceOf = async (object) => (await client.discoverAgain()).versionsOf(idOf(object))[0];
  async function placed(object) {
    const resource = await resourceOf(object);
    const namespace = resource.namespaced ? (object.metadata.namespace ?? admin.namespace) : undefined;
    return { resource, object: { ...object, metadata: { ...object.metadata, namespace } } };
  }
  async function get(wanted) {
    const { resource, object } = await placed(wanted);
    return (await client.get(resource, object.metadata))?.object;
  }
  return {
    client,
    resourceOf,
    get,
    write: async (object, verb = 'apply') => (await client.write({ verb, ...(await placed(object)) })).object,
    preview: async (object, verb = 'apply') => (await client.preview({ verb, ...(await placed(object)) })).object,
    delete: async (live) => client.delete(await resourceOf(live), live, 'Background'),
    until: (object, isThere) => run(poll(clock, { mostMs: 200 }, async () => isThere(await get(object)))),
    edit: (name, patch) =>
      admin.must('PATCH', `/api/v1/namespaces/${admin.namespace}/configmaps/${name}?fieldManager=kubectl-edit`, patch),
  };
}

describe.each([
  ['a real API server', real],
  ['the cluster in memory', inMemory],
])('%s', (_, withWorld) => {
  const test = withWorld.extend({ api: ({ world }, use) => use(apiOf(world)) });
  const refused = (status, message) => ({ status, message: expect.stringMatching(message) });

  test("removes what an apply drops, takes what it changes, and keeps others' fields", async ({ api }) => {
    await api.write(configMap('a', { dropped: '1', taken: '1' }));
    await api.edit('a', { data: { taken: 'by hand', theirs: 'by hand' } });
    const live = await api.write(configMap('a', { taken: '2' }));
    expect(live.data).toEqual({ taken: '2', theirs: 'by hand' });
    expect(live.metadata.managedFields).toMatchObject([
      { manager: 'lockstep', operation: 'Apply', fieldsV1: { 'f:data': { 'f:taken': {} } } },
      { manager: 'kubectl-edit', operation: 'Update', fieldsV1: { 'f:data': { 'f:theirs': {} } } },
    ]);
    expect(await api.write(configMap('a', { taken: '2' }))).toEqual(live);
  });

  test('stores nothing of a dry run, and lists by label', async ({ api, world }) => {
    expect(await api.preview(configMap('dry'))).toMatchObject({ metadata: { uid: expect.any(String) } });
    expect(await api.get(configMap('dry'))).toBeUndefined();
    for (const name of ['a', 'b']) await api.write(secret(name, { key: 'value' }, { labels: { name } }));
    const options = { namespace: world.admin.namespace, labelSelector: 'name=b' };
    const listed = await api.client.list(await api.resourceOf(secret('b', {})), options);
    expect(listed.map(({ object }) => object)).toMatchObject([
      { metadata: { name: 'b' }, data: { key: btoa('value') } },
    ]);
  });

  test('refuses a write whose precondition fails', async ({ api }) => {
    const old = await api.write(configMap('a', { v: '1' }));
    await api.write(configMap('a', { v: '2' }));
    const { resourceVersion, uid } = old.metadata;
    await expect(api.write(configMap('a', {}, { resourceVersion }))).rejects.toMatchObject({ status: 409 });
    await expect(api.delete(old)).rejects.toMatchObject({ status: 409 });
    await expect(api.write(configMap('a'), 'create')).rejects.toMatchObject(refused(409, 'already exists'));
    await expect(api.write(configMap('a', {}, { resourceVersion: '1' }))).rejects.toMatchObject({ status: 409 });
    await api.delete(await api.get(old));
    await expect(api.write(configMap('a', {}, { uid }))).rejects.toMatchObject({ status: 409 });
    expect((await api.write(configMap('a', {}, { resourceVersion: '1' }))).metadata.uid).not.toBe(uid);
  });

  test('refuses to change an immutable field, or to write into a missing namespace', async ({ api }) => {
    await api.write({ ...configMap('a', { v: '1' }), immutable: true });
    await api.write(job('a'));
    for (const object of [{ ...configMap('a', { v: '2' }), immutable: true }, job('a', { image: 'a:2' })])
      await expect(api.preview(object)).rejects.toMatchObject(refused(422, 'immutable'));
    const homeless = configMap('a', {}, { namespace: 'missing' });
    await expect(api.preview(homeless)).rejects.toMatchObject(refused(404, 'namespaces "missing" not found'));
  });

  test('rolls a workload out, by its image', async ({ api, world }) => {
    const reaches = (object, state) => api.until(object, (live) => readinessOf(live).state === state);
    const slow = await api.write(deployment('slow', { image: 'web:slow' }));
    await reaches(await api.write(deployment('web')), 'ready');
    await reaches(await api.write(job('good')), 'ready');
    await reaches(await api.write(job('bad', { image: 'job:crash' })), 'failed');
    expect(readinessOf(await api.get(slow)).state).toBe('progressing');
    await world.admin.releaseSlowPods();
    await reaches(slow, 'ready');
  });

  test('keeps a deleted object until its finalizer goes, and then collects its dependents', async ({ api }) => {
    const parent = await api.write(configMap('parent', {}, { finalizers: ['example.com/hold'] }));
    const ownerReferences = [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'parent', uid: parent.metadata.uid }];
    const child = await api.write(configMap('child', {}, { ownerReferences }));
    await api.delete(parent);
    expect((await api.get(parent)).metadata.deletionTimestamp).toBeDefined();
    await api.edit('parent', { metadata: { finalizers: null } });
    await api.until(child, (live) => !live);
    expect(await api.get(parent)).toBeUndefined();
  });

  test('serves a kind while its definition lasts, and empties a deleted namespace', async ({ api, world }) => {
    const group = `${freshName('kinds')}.example.com`;
    const definition = await api.write(widgetDefinition(group));
    await world.run(poll(world.clock, { mostMs: 200 }, () => api.resourceOf(widget(group, {}))));
    const namespace = await world.admin.createNamespace(freshName('doomed'));
    const inside = await api.write(widget(group, { size: 1 }, { metadata: { namespace } }));
    await api.delete(await api.get({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } }));
    await api.until(inside, (live) => !live);
    await api.delete(await api.get(definition));
    await world.run(poll(world.clock, { mostMs: 200 }, async () => !(await api.resourceOf(inside))));
    expect(await api.get(definition)).toBeUndefined();
  });
});
