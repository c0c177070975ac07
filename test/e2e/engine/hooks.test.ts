import { expect } from 'vitest';
import { configMap, deployment, job, secret } from '../../sandbox/manifests.ts';
import { annotated, kubectlWith, test } from './stack.ts';

const helm = (events, more) => annotated({ 'helm.sh/hook': events, ...more });
const argo = (event, more) => annotated({ 'argocd.argoproj.io/hook': event, ...more });
const deleted = (policy) => ({ 'helm.sh/hook-delete-policy': policy });

/** The real writes that reach the server, in order. */
async function watchWrites(cluster) {
  const writes = [];
  await cluster.admit({ resources: ['jobs', 'configmaps', 'secrets'] }, ({ dryRun, name, object }) => {
    if (!dryRun && !object.metadata.deletionTimestamp && name !== 'kube-root-ca.crt') writes.push(name);
  });
  return () => writes.splice(0);
}

test('hooks run around the writes in weight order, when the output changes and only then', async ({
  stack,
  cluster,
}) => {
  const writes = await watchWrites(cluster);
  const chart = (word) => [
    secret('app', { word }),
    job('after', { metadata: helm('post-install,post-upgrade', deleted('hook-succeeded')) }),
    job('a-second', { metadata: helm('pre-install, pre-upgrade', { 'helm.sh/hook-weight': '5' }) }),
    job('z-first', { metadata: helm('pre-install', { 'helm.sh/hook-weight': '-5' }) }),
    configMap('both', {}, helm('pre-upgrade,post-upgrade', deleted('before-hook-creation,hook-succeeded'))),
    job('check', { metadata: helm('test') }),
  ];

  const installed = await stack.apply(...chart('one'));
  expect(writes()).toEqual(['z-first', 'a-second', 'app', 'after']);
  expect(installed.warnings).toEqual([expect.stringMatching(/does not run these hooks: Job\/check \(test\)/)]);
  expect(await cluster.get('job/after')).toBeUndefined();

  await stack.apply();
  await cluster.kubectl(['delete', 'secret/app']);
  await stack.apply();
  expect(writes()).toEqual(['app']);

  const upgraded = await stack.apply(...chart('two'));
  expect(writes()).toEqual(['both', 'a-second', 'app', 'both', 'after']);
  expect(upgraded.change('Job/a-second')).toMatchObject({ action: 'replace', result: 'applied', fields: [] });
  expect(upgraded.change('Job/a-second').needsApproval).toBeUndefined();
  expect((await stack.state()).objects.map(({ name }) => name)).toEqual(['app', 'a-second', 'z-first']);

  const dropped = (await stack.apply(secret('app', { word: 'two' }))).change('Job/z-first');
  expect([dropped.action, dropped.needsApproval]).toEqual(['delete', undefined]);
});

test('a failed hook fails the apply with its cause, and the retry repeats only what is not done', async ({
  stack,
  cluster,
}) => {
  const writes = await watchWrites(cluster);
  await stack.declare(
    configMap('app'),
    job('before', { metadata: helm('pre-install') }),
    job('after', { image: 'after:crash', metadata: helm('post-install', deleted('hook-failed')) }),
  );

  const failed = await stack.tryApply();
  expect(failed.results).toEqual({ 'Job/before': 'applied', 'ConfigMap/app': 'applied', 'Job/after': 'failed' });
  expect(failed.errors).toEqual([
    expect.stringMatching(/after: the hook did not succeed: it failed: BackoffLimitExceeded/),
  ]);
  expect(await cluster.get('job/after')).toBeUndefined();

  await stack.tryApply();
  expect(writes()).toEqual(['before', 'app', 'after', 'after']);
});

test('a hook that outlasts one run is waited for by the next, and not begun again', async ({ stack, cluster }) => {
  await stack.declare(configMap('app'), job('migrate', { image: 'migrate:slow', metadata: argo('PreSync') }));
  const stop = new AbortController();
  const first = stack.tryApply({ signal: stop.signal });
  await expect.poll(() => cluster.get('job/migrate')).toBeDefined();
  const { uid } = (await cluster.get('job/migrate')).metadata;
  stop.abort();
  expect((await first).results['ConfigMap/app']).toBe('skipped');

  await cluster.releaseSlowPods();
  await stack.apply();

  expect((await cluster.get('job/migrate')).metadata.uid).toBe(uid);
});

test("Argo CD's Sync hooks run in their wave, and PostSync only after a healthy rollout", async ({
  stack,
  cluster,
}) => {
  const writes = await watchWrites(cluster);
  stack.entry = { healthTimeout: 20 };
  const wave = (number) => ({ 'argocd.argoproj.io/sync-wave': `${number}` });
  const app = (options) => [
    configMap('late', {}, annotated(wave(2))),
    job('between', { metadata: argo('Sync', wave(1)) }),
    configMap('early'),
    job('smoke', { metadata: argo('PostSync', { 'argocd.argoproj.io/hook-delete-policy': 'HookSucceeded' }) }),
    deployment('web', { metadata: annotated(wave(2)), ...options }),
  ];
  await stack.declare(...app({ image: 'web:missing', progressDeadlineSeconds: 1 }));
  expect((await stack.tryApply({ wait: true })).results['Job/smoke']).toBe('skipped');
  expect(writes()).toEqual(['early', 'between', 'late']);

  await stack.declare(...app());
  expect((await stack.tryApply({ wait: true })).health).toBe('healthy');
  expect(writes()).toEqual(['between', 'smoke']);
});

test('calling an object a hook does not get it replaced without approval', async ({ stack }) => {
  await stack.apply(configMap('app'), configMap('precious'));
  const plan = await stack.planOf(configMap('app'), configMap('precious', {}, helm('pre-upgrade')));
  expect(plan.change('ConfigMap/precious')).toMatchObject({ action: 'replace', needsApproval: true });
});

test('taking over a release runs no hook, and names the record that is left behind', async ({ stack, cluster }) => {
  const marks = annotated({ 'meta.helm.sh/release-name': 'shop', 'meta.helm.sh/release-namespace': cluster.namespace });
  const record = secret('sh.helm.release.v1.shop.v1', {}, { labels: { owner: 'helm', name: 'shop' } });
  await kubectlWith(cluster, ['create', '--field-manager=helm'], configMap('app', { mode: 'fast' }, marks), record);

  const result = await stack.apply(
    configMap('app', { mode: 'fast' }),
    job('seed', { metadata: helm('pre-install,pre-upgrade') }),
  );

  expect(result.actions).toEqual({ 'ConfigMap/app': 'adopt' });
  expect(result.warnings).toEqual([
    expect.stringMatching(/sh.helm.release.v1.shop.v1.*`helm uninstall` would delete everything/),
  ]);
});

test("Argo CD's and Flux's force allows a replace, and their other directives get a warning", async ({ stack }) => {
  const frozen = (name, value, annotations) => ({
    ...configMap(name, { value }, annotated(annotations)),
    immutable: true,
  });
  const both = (value) => [
    frozen('argo', value, { 'argocd.argoproj.io/sync-options': 'Force=true,Replace=true' }),
    frozen('flux', value, {
      'kustomize.toolkit.fluxcd.io/force': 'enabled',
      'kustomize.toolkit.fluxcd.io/ssa': 'Merge',
    }),
  ];
  await stack.apply(...both('1'));

  const result = await stack.apply(...both('2'));

  expect(result.actions).toEqual({ 'ConfigMap/argo': 'replace', 'ConfigMap/flux': 'replace' });
  expect(['argo', 'flux'].flatMap((name) => result.change(`ConfigMap/${name}`).warnings)).toEqual([
    'Lockstep does not follow argocd.argoproj.io/sync-options: Replace=true.',
    'Lockstep does not follow kustomize.toolkit.fluxcd.io/ssa: Merge.',
  ]);
});

test('a new value in a Secret that is a hook is a change of the output', async ({ stack, cluster }) => {
  const chart = (word) => [configMap('app'), secret('login', { word }, helm('pre-install,pre-upgrade'))];
  await stack.apply(...chart('one'));
  await stack.apply(...chart('two'));
  expect((await cluster.get('secret/login')).data).toEqual({ word: btoa('two') });
});

test('an Argo CD hook with only generateName runs under a steady name', async ({ stack }) => {
  const unnamed = job('seed', { metadata: { name: null, generateName: 'seed-', ...argo('PreSync') } });
  expect((await stack.apply(configMap('app'), unnamed)).results).toEqual({
    'ConfigMap/app': 'applied',
    'Job/seed-presync': 'applied',
  });
});

test('a hook follows only the delete policy of the tool whose events count', async ({ stack, cluster }) => {
  await stack.apply(
    configMap('app'),
    configMap('both', {}, argo('PreSync', { 'helm.sh/hook': 'pre-install', ...deleted('hook-succeeded') })),
  );
  expect(await cluster.get('configmap/both')).toBeDefined();
});

test('a hook that is still running is not deleted, even past its time, but one that cannot start is', async ({
  stack,
  cluster,
}) => {
  stack.entry.healthTimeout = 4;
  const migration = (tag) =>
    job('migrate', { image: `migrate:${tag}`, metadata: helm('pre-install,pre-upgrade', deleted('hook-failed')) });
  async function attempt(tag) {
    await stack.declare(configMap('app'), migration(tag));
    return (await stack.tryApply()).errors.join();
  }
  expect(await attempt('missing')).toContain('did not succeed');
  expect(await attempt('slow')).toContain('did not succeed');
  const { uid } = (await cluster.get('job/migrate')).metadata;
  await expect.poll(() => cluster.kubectl(['get', 'pods'])).toContain('Running');
  expect(await attempt('next')).toContain('is still running');
  expect((await cluster.get('job/migrate')).metadata.uid).toBe(uid);

  await cluster.releaseSlowPods();
  await expect.poll(async () => (await cluster.get('job/migrate')).status.completionTime).toBeDefined();
  stack.entry.healthTimeout = 60;
  expect(await attempt('next')).toBe('');
});
