import { expect } from 'vitest';
import { planJson } from '../../../functions/report/json.ts';
import { resultText } from '../../../functions/report/terminal.ts';
import { gate } from '../../sandbox/faults.ts';
import {
  configMap,
  deployment,
  job,
  stacksFile,
  widget,
  widgetDefinition,
  workload,
  yaml,
} from '../../sandbox/manifests.ts';
import { test } from './stack.ts';

const claim = (storageClassName) => ({
  apiVersion: 'v1',
  kind: 'PersistentVolumeClaim',
  metadata: { name: 'data' },
  spec: { storageClassName, accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
});

test.for([
  ['deployment', deployment('it', { image: 'it:slow' })],
  ['statefulset', workload('StatefulSet', 'it', { image: 'it:slow' })],
  ['daemonset', workload('DaemonSet', 'it', { image: 'it:slow' })],
  ['job', job('it', { image: 'it:slow' })],
])('a %s is applied but not healthy until its pods are', async ([, object], { stack, cluster }) => {
  stack.entry = { healthTimeout: 1 };
  await stack.declare(object);
  expect(await stack.tryApply({ wait: true })).toMatchObject({
    health: 'unhealthy',
    results: { [`${object.kind}/it`]: 'applied' },
  });

  stack.entry = {};
  await stack.declare(object);
  await cluster.releaseSlowPods();
  expect(await stack.tryApply({ wait: true })).toMatchObject({ health: 'healthy', errors: [] });
});

test('a failed rollout gives its cause, and keeps what the old pods need until a later one succeeds', async ({
  stack,
  cluster,
}) => {
  const version = (image, name, more) => [
    configMap(name),
    deployment('web', { image, container: { envFrom: [{ configMapRef: { name } }] }, ...more }),
  ];
  await stack.declare(...version('web:1', 'old'));
  await stack.tryApply({ wait: true });

  await stack.declare(...version('web:missing', 'new', { progressDeadlineSeconds: 3 }));
  for (const _run of [1, 2]) {
    const failed = await stack.tryApply({ wait: true });
    expect(failed).toMatchObject({ health: 'unhealthy', results: { 'ConfigMap/old': 'skipped' } });
    expect(failed.errors).toEqual([
      expect.stringMatching(/progress deadline.*\nPod web-.*(ImagePullBackOff|ErrImagePull).*\nEvent /),
    ]);
  }
  expect((await stack.state()).objects.map(({ name }) => name)).toEqual(['new', 'old', 'web']);

  await stack.declare(...version('web:2', 'new'));
  expect(await stack.tryApply({ wait: true })).toMatchObject({
    health: 'healthy',
    results: { 'ConfigMap/old': 'applied' },
  });
  expect(await cluster.get('configmap/old')).toBeUndefined();
});

test('what would never become ready by itself is not waited for', async ({ stack, cluster }) => {
  const onDelete = { image: 'it:missing', updateStrategy: { type: 'OnDelete' } };
  await stack.declare(
    deployment('paused', { image: 'it:missing', paused: true }),
    workload('StatefulSet', 'db', onDelete),
    workload('DaemonSet', 'agent', onDelete),
    job('later', { suspend: true }),
    {
      apiVersion: 'storage.k8s.io/v1',
      kind: 'StorageClass',
      metadata: { name: cluster.namespace },
      provisioner: 'example.com/none',
      volumeBindingMode: 'WaitForFirstConsumer',
    },
    claim(cluster.namespace),
  );
  expect(await stack.tryApply({ wait: true })).toMatchObject({ health: 'healthy', errors: [] });
});

test('a claim that gets no volume is not healthy', async ({ stack }) => {
  stack.entry = { healthTimeout: 1 };
  await stack.declare(claim('no-such-class'));
  expect((await stack.tryApply({ wait: true })).errors).toEqual([expect.stringContaining('not bound')]);
});

test("a custom resource is judged by its controller's observedGeneration and conditions", async ({
  stack,
  cluster,
  group,
}) => {
  const report = (observedGeneration, type) =>
    cluster.must('PATCH', `/apis/${group}/v1/namespaces/${cluster.namespace}/widgets/one/status`, {
      status: { observedGeneration, conditions: [{ type, status: 'True', reason: 'SoItSays' }] },
    });
  await stack.apply(widgetDefinition(group), widget(group, { size: 1 }));
  await report(1, 'Ready');
  await stack.declare(widgetDefinition(group), widget(group, { size: 2 }));

  const applying = stack.tryApply({ wait: true });
  await expect.poll(async () => (await cluster.get(`widgets.${group}/one`)).metadata.generation).toBe(2);
  await report(2, 'Stalled');
  expect((await applying).errors).toEqual([expect.stringContaining('it is stalled: SoItSays')]);

  await report(2, 'Ready');
  expect((await stack.tryApply({ wait: true })).health).toBe('healthy');
});

test('a finished Job that its TTL removed runs again only when its manifest changes', async ({ stack, cluster }) => {
  await stack.declare(job('once', { ttlSecondsAfterFinished: 0 }));
  expect((await stack.tryApply({ wait: true })).health).toBe('healthy');
  await expect.poll(() => cluster.get('job/once')).toBeUndefined();

  expect((await stack.apply()).actions).toEqual({});
  expect((await stack.planOf(job('once', { image: 'once:2', ttlSecondsAfterFinished: 0 }))).actions).toEqual({
    'Job/once': 'create',
  });
});

test("a new custom resource's controller gets a moment to speak", async ({ stack, cluster, folder, group }) => {
  const path = `/apis/${group}/v1/namespaces/${cluster.namespace}/widgets/one/status`;
  const status = { conditions: [{ type: 'Stalled', status: 'True', reason: 'NoRoom' }] };
  await stack.declare(widgetDefinition(group), widget(group, {}));

  const [proxy, firstPoll] = [await cluster.proxy(), gate('before')];
  proxy.once(({ method, path }) => method === 'GET' && path.includes('/widgets?'), firstPoll);
  await (await cluster.issueCredential()).writeKubeconfig(folder.file('proxied'), { server: proxy.url });

  const applying = stack.tryApply({ wait: true, kubeconfig: folder.file('proxied') });
  await firstPoll.reached;
  await cluster.must('PATCH', path, { status });
  firstPoll.release();

  expect((await applying).errors).toEqual([expect.stringContaining('it is stalled: NoRoom')]);
});

test('in a terminal, unknown health lets dependents go on, and a suspended object does not', async ({
  stack,
  cluster,
  group,
}) => {
  const declare = (entry, value) =>
    stack.files({
      'lockstep.yaml': stacksFile(cluster.namespace, { name: 'shop', ...entry }, { name: 'next', dependsOn: ['shop'] }),
      'shop/app.yaml': yaml(widgetDefinition(group), widget(group, {})),
      'next/app.yaml': yaml(configMap('next', { value })),
    });
  await declare({ healthTimeout: 2 }, 'first');
  const silent = await stack.tryApply();
  expect(silent.results['ConfigMap/next']).toBe('applied');
  expect(resultText(silent.stacks, { color: false })).toMatch(/; health unknown\n.*Widget.*one: it reports no status/);

  await declare({ health: [{ apiVersion: `${group}/v1`, suspended: 'true', current: 'false' }] }, 'second');
  const held = await stack.tryApply();
  expect(JSON.parse(planJson(held.stacks)).stacks[0]).toMatchObject({
    health: 'progressing',
    suspended: [{ kind: 'Widget', name: 'one' }],
    errors: [],
  });
  expect(held.results['ConfigMap/next']).toBe('skipped');
});
