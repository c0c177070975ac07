import { expect } from 'vitest';
import { Api } from '../../sandbox/api.ts';
import { test } from '../../sandbox/fixtures.ts';
import { deployment, job, workload, yaml } from '../../sandbox/manifests.ts';

const apply = (cluster, ...objects) => cluster.kubectl(['apply', '-f', '-'], { stdin: yaml(...objects) });
const pods = async (cluster) => (await cluster.must('GET', `/api/v1/namespaces/${cluster.namespace}/pods`)).items;
const containers = async (cluster) => (await pods(cluster)).flatMap((pod) => pod.status.containerStatuses ?? []);

test('real controllers roll every kind of workload out, and old pods go away', async ({ cluster }) => {
  const kinds = ['Deployment', 'StatefulSet', 'DaemonSet'];
  for (const image of ['web:1', 'web:2']) {
    await apply(cluster, ...kinds.map((kind) => workload(kind, kind.toLowerCase(), { image })));
    await expect.poll(() => containers(cluster)).toMatchObject(kinds.map(() => ({ image, ready: true })));
  }
  await cluster.kubectl(['rollout', 'status', 'daemonset/daemonset']);
  expect((await cluster.get('deployment/deployment')).metadata.managedFields).not.toHaveLength(0);
  expect(await cluster.get('deployment/other')).toBeUndefined();
});

test.for([
  ['web:1', 'Complete'],
  ['web:crash', 'Failed'],
])('a Job of %s ends as %s', async ([image, condition], { cluster }) => {
  await apply(cluster, job('web', { image }));
  expect(await cluster.kubectl(['wait', 'job/web', `--for=condition=${condition}`, '--timeout=90s'])).toContain('met');
});

test.for([
  ['web:2-missing', 'ImagePullBackOff', 'Failed to pull image'],
  ['web:crash', 'CrashLoopBackOff', 'Back-off restarting'],
])('a pod of %s waits in %s, with an event', async ([image, reason, event], { cluster }) => {
  await apply(cluster, deployment('web', { image }));
  await expect.poll(() => containers(cluster)).toMatchObject([{ ready: false, state: { waiting: { reason } } }]);
  expect(await cluster.kubectl(['get', 'events'])).toContain(event);
});

test('a slow pod is ready only once it is released', async ({ cluster }) => {
  await apply(cluster, deployment('web', { image: 'web:slow' }));
  await expect.poll(() => containers(cluster)).toMatchObject([{ ready: false, started: true }]);
  await cluster.releaseSlowPods();
  await expect.poll(() => containers(cluster)).toMatchObject([{ ready: true }]);
});

test('a credential has just the rights asked for, until it is revoked', async ({ cluster }) => {
  const rules = [{ apiGroups: [''], resources: ['configmaps'], verbs: ['list'] }];
  const credential = await cluster.issueCredential({ rules, namespace: cluster.namespace });
  const api = new Api({ ...cluster.access, token: credential.token });
  const list = async (namespace) => (await api.request('GET', `/api/v1/namespaces/${namespace}/configmaps`)).status;

  expect([await list(cluster.namespace), await list('default')]).toEqual([200, 403]);
  await credential.revoke();
  expect(await list(cluster.namespace)).toBe(401);
});

test('a webhook changes and denies objects in its own namespace, until it stops', async ({ cluster }) => {
  const webhook = await cluster.admit({ resources: ['secrets'] }, ({ name }) =>
    name === 'bad' ? { deny: 'not that name' } : { patch: [{ op: 'add', path: '/type', value: 'patched' }] },
  );
  const create = (name, namespace = cluster.namespace) =>
    cluster.must('POST', `/api/v1/namespaces/${namespace}/secrets?dryRun=All`, { metadata: { name } });

  expect(await create('good')).toMatchObject({ type: 'patched' });
  await expect(create('bad')).rejects.toThrow('not that name');
  expect(await create('bad', 'default')).toMatchObject({ type: 'Opaque' });
  await webhook.stop();
  expect(await create('bad')).toMatchObject({ type: 'Opaque' });
});
