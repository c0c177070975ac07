import { expect } from 'vitest';
import { configMap, deployment, namespaceNamed } from '../../sandbox/manifests.ts';
import { kubectlWith, test } from './stack.ts';

const account = (name, metadata = {}) => ({
  apiVersion: 'v1',
  kind: 'ServiceAccount',
  metadata: { name, ...metadata },
});
const strangers = configMap('app', { key: 'theirs', theirs: 'too' });

async function takeOver(cluster) {
  await cluster.kubectl(['delete', 'configmap/app', '--ignore-not-found']);
  await kubectlWith(cluster, ['create'], strangers);
}

test.for([
  ['created', []],
  ['recreated', [configMap('app', { key: 'old' })]],
])('an object that a stranger %s after the plan is not written', async ([, before], { stack, cluster }) => {
  await stack.apply(configMap('steady'), ...before);
  const agreed = (await stack.planOf(configMap('steady'), configMap('app'), account('first'))).stacks;
  // Accounts are written before ConfigMaps, so this comes between the apply's own plan and its write.
  await cluster.admit({ resources: ['serviceaccounts'] }, ({ dryRun }) => (dryRun ? undefined : takeOver(cluster)));
  expect((await stack.tryApply()).errors).toEqual([expect.stringMatching(/ConfigMap\/.*\/app: Someone else created/)]);
  expect((await cluster.get('configmap/app')).data).toEqual(strangers.data);

  expect((await stack.tryApply({ agreed })).errors).toEqual([
    expect.stringContaining('after the plan that you agreed to'),
  ]);
  expect((await cluster.get('configmap/app')).data).toEqual(strangers.data);
  expect((await stack.tryApply({ agreed: (await stack.plan()).stacks })).results).toEqual({
    'ConfigMap/app': 'applied',
  });
});

test('what controllers put into a new Namespace can be declared with it', async ({ stack, cluster }) => {
  const namespace = `${cluster.namespace}-new`;
  const wait = async () =>
    void (await expect.poll(() => cluster.get('serviceaccount/default', namespace)).toBeDefined());
  await cluster.admit({ resources: ['configmaps'] }, ({ dryRun }) => (dryRun ? undefined : wait()));
  const late = { namespace, annotations: { 'argocd.argoproj.io/sync-wave': '1' } };
  await stack.apply(namespaceNamed(namespace), configMap('first'), {
    ...account('default', late),
    automountServiceAccountToken: false,
  });
  expect(await cluster.get('serviceaccount/default', namespace)).toMatchObject({ automountServiceAccountToken: false });
});

test('an adoption takes the declared fields from any tool, and leaves it the others', async ({ stack, cluster }) => {
  const web = (...names) => deployment('web', { container: { env: names.map((name) => ({ name, value: '1' })) } });
  await kubectlWith(cluster, ['apply', '--server-side', '--field-manager=some-tool'], web('SHARED', 'THEIRS'));
  await stack.apply(web('SHARED'));
  await stack.apply(deployment('web'));
  expect((await cluster.get('deployment/web')).spec.template.spec.containers[0].env).toEqual([
    { name: 'THEIRS', value: '1' },
  ]);
});

test('a removed field is credited to the manager that set it', async ({ stack, cluster }) => {
  await kubectlWith(
    cluster,
    ['create', '--field-manager=helm'],
    deployment('web', { metadata: { annotations: { chart: 'web' } } }),
  );
  await expect.poll(async () => (await cluster.get('deployment/web')).status.observedGeneration).toBeDefined();
  const { fields } = (await stack.planOf(deployment('web'))).change('Deployment/web');
  expect(fields).toMatchObject([{ path: ['metadata', 'annotations'], takenFrom: { manager: 'helm' } }]);
});

test("a declared field displaces a stranger's alternative to it, and no other field", async ({ stack, cluster }) => {
  const budget = {
    apiVersion: 'policy/v1',
    kind: 'PodDisruptionBudget',
    metadata: { name: 'web' },
    spec: { maxUnavailable: 1 },
  };
  await stack.apply(budget);
  const spec = { maxUnavailable: null, minAvailable: 0, unhealthyPodEvictionPolicy: 'AlwaysAllow' };
  await cluster.kubectl(['patch', 'pdb/web', '--type=merge', `--patch=${JSON.stringify({ spec })}`]);
  expect((await stack.apply()).diff('PodDisruptionBudget/web')).toEqual({
    'spec.maxUnavailable': [undefined, 1],
    'spec.minAvailable': [0, undefined],
  });
  expect((await cluster.get('pdb/web')).spec).toEqual({ maxUnavailable: 1, unhealthyPodEvictionPolicy: 'AlwaysAllow' });
});

test('an autoscaler that goes back to v1 loses what only v2 could say', async ({ stack, cluster }) => {
  const autoscaler = (version, more) => ({
    apiVersion: `autoscaling/${version}`,
    kind: 'HorizontalPodAutoscaler',
    metadata: { name: 'web' },
    spec: { scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' }, maxReplicas: 3, ...more },
  });
  const metrics = [
    { type: 'Pods', pods: { metric: { name: 'queue' }, target: { type: 'AverageValue', averageValue: 5 } } },
  ];
  await stack.apply(autoscaler('v2', { metrics, behavior: { scaleDown: { stabilizationWindowSeconds: 900 } } }));
  await stack.apply(autoscaler('v1', { targetCPUUtilizationPercentage: 60 }));
  const { spec } = await cluster.get('hpa.v2.autoscaling/web');
  expect([spec.metrics, spec.behavior]).toMatchObject([[{ resource: { name: 'cpu' } }], undefined]);
});
