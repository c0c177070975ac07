import { expect } from 'vitest';
import {
  configMap,
  deployment,
  job,
  secret,
  service,
  stacksFile,
  widget,
  widgetDefinition,
  yaml,
} from '../../sandbox/manifests.ts';
import { annotated, test } from './stack.ts';

const after = (names) => annotated({ 'lockstep.dev/depends-on': names });
const wave = (number) => annotated({ 'argocd.argoproj.io/sync-wave': `${number}` });

test('what needs something else of the same change is not checked yet, and is applied after it', async ({
  stack,
  cluster,
  group,
}) => {
  const namespace = `${cluster.namespace}-new`;
  const pod = (name, spec, metadata) => ({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name, ...metadata },
    spec: { containers: [{ name: 'main', image: 'web:1' }], ...spec },
  });
  const result = await stack.apply(
    pod('fresh', {}, { namespace }),
    pod('named', { serviceAccountName: 'worker', priorityClassName: namespace }),
    widget(group, { size: 1 }),
    {
      apiVersion: 'v1',
      kind: 'Secret',
      type: 'kubernetes.io/service-account-token',
      metadata: { name: 'token', ...annotated({ 'kubernetes.io/service-account.name': 'worker' }) },
    },
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'worker' } },
    {
      apiVersion: 'scheduling.k8s.io/v1',
      kind: 'PriorityClass',
      metadata: { name: namespace, namespace: 'ignored' },
      value: 10,
    },
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } },
    widgetDefinition(group),
  );

  for (const name of ['Pod/fresh', 'Pod/named', 'Widget/one'])
    expect(result.change(name).notes).toEqual([expect.stringContaining('Not checked yet')]);
  expect((await cluster.get('pod/named')).spec.priority).toBe(10);
});

test('a CRD can gain a field in the change that uses it', async ({ stack, cluster, group }) => {
  const size = { type: 'integer' };
  await stack.apply(widgetDefinition(group, { spec: { size } }), widget(group, { size: 1 }));

  const result = await stack.apply(
    widgetDefinition(group, { spec: { size, colour: { type: 'string' } } }),
    widget(group, { size: 1, colour: 'red' }),
  );

  expect(result.diff('Widget/one')).toEqual({ 'spec.colour': [undefined, 'red'] });
  expect((await cluster.get(`widgets.${group}/one`)).spec.colour).toBe('red');
});

test.for([
  ['depends-on', {}, after('Job/migrate')],
  ['a later sync wave', wave(-1), {}],
])('%s waits for health, even with --no-wait', async ([, first, second], { stack, cluster }) => {
  await stack.declare(configMap('then', {}, second), job('migrate', { image: 'migrate:slow', metadata: first }));

  const applying = stack.tryApply();
  await expect.poll(async () => (await cluster.get('job/migrate'))?.status.active).toBe(1);
  expect(await cluster.get('configmap/then')).toBeUndefined();
  await cluster.releaseSlowPods();

  expect((await applying).results).toEqual({ 'Job/migrate': 'applied', 'ConfigMap/then': 'applied' });
});

test('a failed migration keeps its Deployment back in every run, also once its TTL has removed it', async ({
  stack,
  cluster,
}) => {
  await stack.declare(
    deployment('web', { metadata: after('Job/migrate') }),
    job('migrate', { image: 'migrate:crash', ttlSecondsAfterFinished: 0 }),
  );

  for (const _run of [1, 2]) {
    expect(await stack.tryApply()).toMatchObject({
      results: { 'Job/migrate': 'applied', 'Deployment/web': 'skipped' },
      errors: [expect.stringContaining('BackoffLimitExceeded')],
    });
    await expect.poll(() => cluster.get('job/migrate')).toBeUndefined();
  }
});

test('a cycle, and a dependency that the stack lacks, are errors', async ({ stack }) => {
  const { errors } = await stack.planOf(
    configMap('a', {}, after('ConfigMap/b')),
    configMap('b', {}, after('ConfigMap/a, Job/nowhere')),
  );
  expect(errors).toEqual([
    expect.stringContaining('names Job/nowhere'),
    expect.stringMatching(/cycle: .*\/a → .*\/b → .*\/a/),
  ]);
});

test('a migration that vanished unfinished does not release its Deployment', async ({ stack, cluster }) => {
  const migrate = job('migrate', { image: 'migrate:slow', ttlSecondsAfterFinished: 60 });
  await stack.apply(migrate);
  await cluster.kubectl(['delete', 'job/migrate']);

  await stack.declare(migrate, deployment('web', { metadata: after('Job/migrate') }));

  expect(await stack.tryApply()).toMatchObject({
    results: { 'Deployment/web': 'skipped' },
    errors: [expect.stringContaining('no event')],
  });
  expect((await stack.plan()).actions['Job/migrate']).toBe('create');
});

test('a quota can be raised in the change that needs it, and a pre hook can be depended on', async ({
  stack,
  cluster,
}) => {
  const quota = (secrets) => ({
    apiVersion: 'v1',
    kind: 'ResourceQuota',
    metadata: { name: 'quota' },
    spec: { hard: { secrets } },
  });
  await stack.apply(quota(0));
  await expect.poll(async () => (await cluster.get('resourcequota/quota')).status.used).toBeDefined();

  const seed = configMap('seed', {}, annotated({ 'helm.sh/hook': 'pre-upgrade' }));
  const result = await stack.apply(quota(1), secret('login', { word: 'otter' }, after('ConfigMap/seed')), seed);

  expect(result.results['Secret/login']).toBe('applied');
});

test.for(['the dry run', 'the write'])(
  'an unchanged object that is rejected at %s holds back what depends on it, and no hotfix',
  async (moment, { stack, cluster }) => {
    const objects = (mode) => [service('db'), configMap('needy', { mode }, after('Service/db'))];
    await stack.apply(...objects('old'));
    await cluster.kubectl(['delete', 'service/db']);
    await cluster.admit({ resources: ['services'] }, ({ dryRun }) =>
      dryRun && moment === 'the write' ? undefined : { deny: 'no services today' },
    );

    await stack.declare(...objects('new'), configMap('fix'));
    const result = await stack.tryApply();

    expect(result).toMatchObject({
      results: { 'ConfigMap/needy': 'skipped', 'ConfigMap/fix': 'applied' },
      errors: [expect.stringContaining('no services today')],
    });
    expect(result.change('ConfigMap/needy').notes).toEqual([expect.stringMatching(/depends on Service\/.*\/db/)]);
    expect((await cluster.get('configmap/needy')).data.mode).toBe('old');
  },
);

test('a stack waits for the health of one that it depends on, even with --no-wait', async ({ stack, cluster }) => {
  const entry = (name, more) => ({ name, path: name, cluster: 'c', namespace: cluster.namespace, ...more });
  await stack.files({
    'lockstep.yaml': yaml({ stacks: [entry('staging'), entry('production', { dependsOn: ['staging'] })] }),
    'staging/job.yaml': yaml(job('smoke', { image: 'smoke:crash' })),
    'production/map.yaml': yaml(configMap('release')),
  });

  expect((await stack.tryApply()).results).toEqual({ 'Job/smoke': 'applied', 'ConfigMap/release': 'skipped' });
});

test('createNamespace makes a missing namespace for stacks that share it, and none of them owns it', async ({
  stack,
  cluster,
}) => {
  const namespace = `${cluster.namespace}-new`;
  const entries = [
    { name: 'shop', createNamespace: true },
    { name: 'twin', createNamespace: true },
    { name: 'later', dependsOn: ['shop'] },
  ];
  const account = { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'default' } };
  await stack.files({
    'lockstep.yaml': stacksFile(namespace, ...entries),
    'shop/a.yaml': yaml(configMap('a'), account),
    'twin/b.yaml': yaml(configMap('b')),
    'later/c.yaml': yaml(configMap('c')),
  });
  const plan = await stack.plan();
  expect(plan).toMatchObject({
    errors: [],
    actions: { [`Namespace/${namespace}`]: 'create', 'ConfigMap/c': 'create' },
  });
  expect((await stack.tryApply({ agreed: plan.stacks })).errors).toEqual([]);

  const { metadata } = await cluster.must('GET', `/api/v1/namespaces/${namespace}`);
  expect(Object.keys({ ...metadata.labels, ...metadata.annotations })).toEqual(['kubernetes.io/metadata.name']);
  expect(await stack.state()).toMatchObject({ objects: [{ name: 'a' }, { name: 'default' }], pending: [] });
});

test('a Namespace that gives way to createNamespace is forgotten, even if it may be deleted', async ({
  stack,
  cluster,
}) => {
  const name = `${cluster.namespace}-own`;
  const metadata = { name, annotations: { 'lockstep.dev/prune': 'allow' } };
  stack.entry = { namespace: name, createNamespace: true };
  await stack.apply({ apiVersion: 'v1', kind: 'Namespace', metadata }, configMap('a'));
  expect((await stack.apply(configMap('a'))).actions).toEqual({ [`Namespace/${name}`]: 'forget' });
});
