import { expect } from 'vitest';
import { annotated, kubectlWith, test } from '../../e2e/engine/stack.ts';
import { configMap, job, namespaceNamed, widget, widgetDefinition } from '../../sandbox/manifests.ts';

const prunable = annotated({ 'lockstep.dev/prune': 'allow' });

async function giveTo(cluster, owner, dependent) {
  const { apiVersion, kind, metadata } = await cluster.get(owner);
  const patch = { metadata: { ownerReferences: [{ apiVersion, kind, name: metadata.name, uid: metadata.uid }] } };
  await cluster.kubectl(['patch', dependent, '--type=merge', `--patch=${JSON.stringify(patch)}`]);
}

test('a CRD stays while one of its resources owns a declared object', async ({ stack, cluster, group }) => {
  await stack.apply(configMap('steady'), configMap('data'), widgetDefinition(group, { metadata: prunable }));
  await kubectlWith(cluster, ['create'], widget(group, {}), configMap('between'));
  await giveTo(cluster, `widgets.${group}/one`, 'configmap/between');
  const crd = `CustomResourceDefinition/widgets.${group}`;
  const planned = async () => (await stack.planOf(configMap('steady'), configMap('data'))).change(crd);
  expect((await planned()).takesAlong).toEqual([
    { kind: 'Widget', count: 1 },
    { kind: 'ConfigMap', count: 1 },
  ]);

  await giveTo(cluster, 'configmap/between', 'configmap/data');
  expect(await planned()).toMatchObject({ action: 'forget', warnings: [expect.stringMatching(/must stay.*\/data/)] });
  const result = await stack.apply(configMap('steady'));
  expect(result.actions).toEqual({ [crd]: 'delete', 'ConfigMap/data': 'delete' });
});

test('a Namespace stays while it owns another that holds a declared object', async ({ stack, cluster }) => {
  const [parent, child] = [`${cluster.namespace}-parent`, `${cluster.namespace}-child`];
  await kubectlWith(cluster, ['create'], namespaceNamed(child));
  const data = configMap('data', {}, { namespace: child });
  await stack.apply(data, namespaceNamed(parent, prunable));
  await giveTo(cluster, `namespace/${parent}`, `namespace/${child}`);
  expect((await stack.apply(data)).actions).toEqual({ [`Namespace/${parent}`]: 'forget' });
});

test.for([
  ['job', (metadata) => job('setup', { metadata })],
  ['configmap', (metadata) => configMap('setup', {}, metadata)],
])('a %s hook that runs again spares what is declared or kept', async ([kind, make], { stack, cluster }) => {
  const hook = make(annotated({ 'helm.sh/hook': 'pre-install,pre-upgrade' }));
  await stack.apply(hook, configMap('data', { v: '1' }));
  await kubectlWith(
    cluster,
    ['create'],
    configMap('kept', {}, annotated({ 'lockstep.dev/prune': 'keep' })),
    configMap('junk'),
  );
  for (const name of ['kept', 'junk']) await giveTo(cluster, `${kind}/setup`, `configmap/${name}`);
  await stack.apply(hook, configMap('data', { v: '2' }));
  await expect.poll(() => cluster.get('configmap/junk')).toBeUndefined();
  expect((await cluster.get('configmap/kept')).metadata.ownerReferences).toBeUndefined();

  await giveTo(cluster, `${kind}/setup`, 'configmap/data');
  const { uid } = (await cluster.get('configmap/data')).metadata;
  const result = await stack.apply(hook, configMap('data', { v: '3' }));
  expect(result.change(`${hook.kind}/setup`).notes.join()).toMatch(/stays.*ConfigMap\/data/);
  expect((await cluster.get('configmap/data')).metadata.uid).toBe(uid);
});

test('a hook that is deleted once it has succeeded spares a declared object', async ({ stack, cluster }) => {
  const hook = (more) => configMap('setup', {}, annotated({ 'helm.sh/hook': 'post-install,post-upgrade', ...more }));
  // With an ignored field the hook is updated in place, so the one that is deleted is the owner.
  stack.entry = { ignore: [{ objects: 'ConfigMap/*/setup', fields: ['data.stamp'] }] };
  await stack.apply(hook({}), configMap('data'));
  await giveTo(cluster, 'configmap/setup', 'configmap/data');
  await stack.apply(hook({ 'helm.sh/hook-delete-policy': 'hook-succeeded' }), configMap('data'));
  expect(await cluster.get('configmap/setup')).toBeUndefined();
  expect((await cluster.get('configmap/data')).metadata.ownerReferences).toBeUndefined();
});
