import { expect } from 'vitest';
import { configMap, deployment, namespaceNamed, stacksFile, yaml } from '../../sandbox/manifests.ts';
import { annotated, kubectlWith, test } from './stack.ts';

const isGone = (cluster, object) => expect.poll(() => cluster.get(object)).toBeUndefined();

/** Has a controller make a ConfigMap that the other one owns. */
async function makeChild(cluster, name, parent, metadata = {}) {
  const { uid } = (await cluster.get(`configmap/${parent}`)).metadata;
  const ownerReferences = [{ apiVersion: 'v1', kind: 'ConfigMap', name: parent, uid }];
  await kubectlWith(
    cluster,
    ['create', '--field-manager=operator'],
    configMap(name, {}, { ownerReferences, ...metadata }),
  );
}

test('a delete names what it takes along, and spares whatever is declared or kept, at any depth', async ({
  stack,
  cluster,
}) => {
  await stack.apply(configMap('steady'), configMap('parent'));
  for (const [name, parent] of [
    ['child', 'parent'],
    ['ours', 'parent'],
    ['theirs', 'child'],
    ['junk', 'child'],
  ])
    await makeChild(cluster, name, parent);
  await makeChild(cluster, 'kept', 'parent', annotated({ 'lockstep.dev/prune': 'keep' }));

  await stack.files({
    'lockstep.yaml': stacksFile(cluster.namespace, 'shop', { name: 'other', apply: 'off' }),
    'shop/app.yaml': yaml(configMap('steady'), configMap('ours', {})),
    'other/app.yaml': yaml(configMap('theirs', {})),
  });
  const parent = (await stack.tryApply({ stack: 'shop' })).change('ConfigMap/parent');
  expect(parent).toMatchObject({ action: 'delete', result: 'applied', takesAlong: [{ kind: 'ConfigMap', count: 2 }] });
  expect(parent.notes.join()).toMatch(/also deletes.*ConfigMap\/child, ConfigMap\/junk.*stays.*kept, .*ours, .*theirs/);
  for (const name of ['parent', 'child', 'junk']) await isGone(cluster, `configmap/${name}`);
  for (const name of ['ours', 'theirs', 'kept'])
    expect((await cluster.get(`configmap/${name}`)).metadata.ownerReferences).toBeUndefined();
});

test("a replace spares a declared dependent, and a workload's pods still go", async ({ stack, cluster }) => {
  const replaceable = annotated({ 'lockstep.dev/replace': 'allow' });
  const fixed = (v) => ({ ...configMap('parent', { v }, replaceable), immutable: true });
  await stack.declare(fixed('1'), deployment('web'));
  await stack.tryApply({ wait: true });
  await makeChild(cluster, 'child', 'parent');
  const result = await stack.apply(fixed('2'), configMap('child', {}));
  expect(result.actions).toMatchObject({ 'ConfigMap/parent': 'replace', 'Deployment/web': 'delete' });
  expect(result.change('Deployment/web').takesAlong).toEqual([
    { kind: 'ReplicaSet', count: 1 },
    { kind: 'Pod', count: 1 },
  ]);
  await expect.poll(() => cluster.kubectl(['get', 'pods', '--output=name'])).toBe('');
  expect((await cluster.get('configmap/child')).metadata.uid).toBe(result.change('ConfigMap/child').uid);
});

test('a Namespace stays while it holds what another stack declares and has not adopted', async ({ stack, cluster }) => {
  const namespace = `${cluster.namespace}-shared`;
  await stack.apply(configMap('steady'), namespaceNamed(namespace, annotated({ 'lockstep.dev/prune': 'allow' })));
  const tenant = configMap('tenant', {}, { namespace });
  await kubectlWith(cluster, ['create'], tenant);
  await stack.files({
    'lockstep.yaml': stacksFile(cluster.namespace, 'shop', 'other'),
    'shop/app.yaml': yaml(configMap('steady')),
    'other/app.yaml': yaml(tenant),
  });
  expect((await stack.apply()).change(`Namespace/${namespace}`)).toMatchObject({
    action: 'forget',
    warnings: [expect.stringContaining(`ConfigMap/${namespace}/tenant`)],
  });
});

test('an object that moves stays with its old owner until the new one has it', async ({ stack, cluster }) => {
  const files = (other) => ({
    'lockstep.yaml': stacksFile(cluster.namespace, 'shop', 'other'),
    'shop/app.yaml': yaml(configMap('steady')),
    'other/app.yaml': yaml(configMap('own'), ...other),
  });
  await stack.apply(configMap('steady'), configMap('moving'));
  await stack.files(files([configMap('moving')]));
  expect((await stack.tryApply({ stack: 'shop' })).actions).toEqual({ 'ConfigMap/moving': 'forget' });
  expect((await cluster.get('configmap/moving')).metadata.annotations['lockstep.dev/stack']).toBe('shop');

  await stack.files(files([]));
  expect((await stack.apply()).results).toMatchObject({ 'ConfigMap/moving': 'applied' });
  expect(await cluster.get('configmap/moving')).toBeUndefined();
});

test('an object that becomes a hook which is never run stays', async ({ stack, cluster }) => {
  await stack.apply(configMap('steady'), configMap('skipped'), configMap('tested'));
  const { actions } = await stack.apply(
    configMap('steady'),
    configMap('skipped', {}, annotated({ 'argocd.argoproj.io/hook': 'PreSync,Skip' })),
    configMap('tested', {}, annotated({ 'helm.sh/hook': 'test' })),
  );
  expect(actions).toEqual({ 'ConfigMap/skipped': 'forget', 'ConfigMap/tested': 'forget' });
  expect((await cluster.get('configmap/skipped')).data).toEqual({ key: 'value' });
});
