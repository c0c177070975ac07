import { expect } from 'vitest';
import { gate } from '../../sandbox/faults.ts';
import { configMap, deployment, service, stacksFile, widget, widgetDefinition, yaml } from '../../sandbox/manifests.ts';
import { annotated, kubectlWith, test } from './stack.ts';

const anchor = configMap('anchor');
const prune = (policy) => annotated({ 'lockstep.dev/prune': policy });
const namespace = (name, metadata) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name, ...metadata } });
const claim = (name, metadata) => ({
  apiVersion: 'v1',
  kind: 'PersistentVolumeClaim',
  metadata: { name, ...metadata },
  spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
});

test('what is marked keep, or holds data, or was recreated, is forgotten and loses its owner labels', async ({
  stack,
  cluster,
}) => {
  const keeps = [
    prune('keep'),
    annotated({ 'helm.sh/resource-policy': 'keep' }),
    annotated({ 'argocd.argoproj.io/sync-options': 'ServerSideApply=true, Prune=false' }),
    annotated({ 'argocd.argoproj.io/sync-options': 'Delete=false' }),
    { labels: { 'kustomize.toolkit.fluxcd.io/prune': 'Disabled' } },
  ].map((metadata, index) => configMap(`kept-${index}`, {}, metadata));
  await stack.apply(
    anchor,
    configMap('plain'),
    configMap('recreated'),
    configMap('gone'),
    claim('data'),
    claim('scratch', prune('allow')),
    ...keeps,
  );
  await cluster.kubectl(['delete', 'configmap/recreated', 'configmap/gone']);
  await kubectlWith(cluster, ['create'], configMap('recreated'));

  const { actions } = await stack.apply(anchor);

  const forgotten = [
    'ConfigMap/recreated',
    'PersistentVolumeClaim/data',
    ...keeps.map(({ metadata }) => `ConfigMap/${metadata.name}`),
  ];
  expect(actions).toEqual({
    'ConfigMap/plain': 'delete',
    'PersistentVolumeClaim/scratch': 'delete',
    ...Object.fromEntries(forgotten.map((name) => [name, 'forget'])),
  });
  const left = JSON.parse(await cluster.kubectl(['get', ...forgotten, '-o=json'])).items;
  expect(left).toHaveLength(forgotten.length);
  expect(JSON.stringify(left)).not.toMatch(/lockstep.dev\/(owner|stack)/);
});

test('labels that a controller copied get nothing deleted, and labels that were wiped hide nothing', async ({
  stack,
  cluster,
}) => {
  const external = { apiVersion: 'v1', kind: 'Endpoints', metadata: { name: 'external' } };
  await stack.apply(service('web', { selector: { app: 'web' } }), external, configMap('wiped'));
  await expect.poll(() => cluster.get('endpoints/web')).toBeDefined();
  await kubectlWith(cluster, ['replace'], configMap('wiped'));

  expect((await stack.apply(service('web', { selector: { app: 'web' } }))).actions).toEqual({
    'Endpoints/external': 'delete',
    'ConfigMap/wiped': 'delete',
  });
});

test('a Namespace or CRD says what it takes along, and stays while it holds what must stay', async ({
  stack,
  cluster,
  group,
}) => {
  const [full, guarded] = [`${cluster.namespace}-full`, `${cluster.namespace}-guarded`];
  const definition = widgetDefinition(group, { metadata: prune('allow') });
  await stack.apply(
    anchor,
    definition,
    widget(group, {}),
    namespace(full, prune('allow')),
    namespace(guarded, prune('allow')),
    claim('data', { namespace: guarded }),
  );
  await kubectlWith(cluster, ['create'], widget(group, {}, { metadata: { name: 'stray', namespace: full } }));

  const result = await stack.apply(anchor);

  expect(result.change(`Namespace/${full}`)).toMatchObject({
    action: 'delete',
    takesAlong: expect.arrayContaining([{ kind: 'Widget', count: 1 }]),
  });
  expect(result.change(`CustomResourceDefinition/widgets.${group}`).takesAlong).toEqual([{ kind: 'Widget', count: 2 }]);
  expect(result.change(`Namespace/${guarded}`)).toMatchObject({
    action: 'forget',
    warnings: [expect.stringContaining(`PersistentVolumeClaim/${guarded}/data`)],
  });
  expect((await cluster.get(`namespace/${guarded}`)).status.phase).toBe('Active');
});

test('a delete that a finalizer holds names it, stays in state, and is no change', async ({ stack, cluster }) => {
  stack.entry = { healthTimeout: 1 };
  const held = configMap('held', {}, { finalizers: ['example.com/backup'] });
  await stack.apply(anchor, held);

  await stack.declare(anchor);
  expect(await stack.tryApply({ wait: true })).toMatchObject({
    health: 'unhealthy',
    errors: [expect.stringContaining('finalizer example.com/backup')],
  });
  expect((await stack.plan()).change('ConfigMap/held')).toMatchObject({
    action: 'unchanged',
    warnings: [expect.stringContaining('being deleted')],
  });
  expect((await stack.state()).objects).toHaveLength(2);

  await stack.declare(anchor, held);
  expect(await stack.tryApply()).toMatchObject({
    results: { 'ConfigMap/held': 'failed' },
    errors: [expect.stringContaining('example.com/backup')],
  });

  await cluster.kubectl(['patch', 'configmap/held', '--type=merge', '--patch={"metadata":{"finalizers":null}}']);
  await stack.apply(anchor);
  expect((await stack.state()).objects).toMatchObject([{ name: 'anchor' }]);
});

test('a stack that renders nothing, or whose folder is gone, is wiped only when that is asked for', async ({
  stack,
  cluster,
}) => {
  await stack.apply(anchor);

  for (const files of [{ 'shop/app.yaml': '# nothing\n' }, {}]) {
    await stack.files(files);
    expect((await stack.tryApply()).errors).toEqual([
      expect.stringMatching(/would be removed: ConfigMap\/.*\/anchor.*allowEmpty: true/),
    ]);
  }
  await stack.files({
    'lockstep.yaml': stacksFile(cluster.namespace, 'mall'),
    'mall/a.yaml': yaml(configMap('other')),
  });
  await stack.apply();
  expect(await cluster.get('configmap/anchor')).toBeDefined();

  stack.entry = { allowEmpty: true };
  await stack.files({});
  expect((await stack.apply()).actions).toEqual({ 'ConfigMap/anchor': 'delete' });
});

test('an operator outlives a resource that waits for its finalizer, in a retry too', async ({
  stack,
  cluster,
  group,
}) => {
  stack.entry = { healthTimeout: 1 };
  await stack.apply(
    widgetDefinition(group),
    deployment('operator'),
    widget(group, {}, { metadata: { finalizers: ['example.com/clean-up'] } }),
  );
  await stack.declare(widgetDefinition(group));

  for (const _run of [1, 2]) expect((await stack.tryApply()).results['Deployment/operator']).toBe('skipped');
  expect(await cluster.get('deployment/operator')).toBeDefined();
});

test('a kind that loses its CRD while a Namespace is searched counts as empty', async ({
  stack,
  cluster,
  folder,
  group,
}) => {
  await stack.apply(anchor, namespace(`${cluster.namespace}-old`, prune('allow')));
  await kubectlWith(cluster, ['create'], widgetDefinition(group));
  await expect
    .poll(() => cluster.kubectl(['api-resources', `--api-group=${group}`]).catch(() => ''))
    .toContain('Widget');
  const [proxy, listing] = [await cluster.proxy(), gate('before')];
  proxy.once(({ path }) => path.startsWith(`/apis/${group}/`), listing);
  await (await cluster.issueCredential()).writeKubeconfig(folder.file('proxied'), { server: proxy.url });

  await stack.declare(anchor);
  const planning = stack.plan({ kubeconfig: folder.file('proxied') });
  await listing.reached;
  await cluster.kubectl(['delete', `crd/widgets.${group}`]);
  listing.release();

  expect(await planning).toMatchObject({ errors: [], actions: { [`Namespace/${cluster.namespace}-old`]: 'delete' } });
});
