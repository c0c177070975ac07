import { expect } from 'vitest';
import { annotated, test } from '../../e2e/engine/stack.ts';
import { configMap, namespaceNamed } from '../../sandbox/manifests.ts';

const admission = 'admissionregistration.k8s.io/v1';
const onConfigMaps = [
  { apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE', 'UPDATE'], resources: ['configmaps'] },
];
const within = (namespace) => ({ matchLabels: { 'kubernetes.io/metadata.name': namespace } });

/** A webhook whose address answers nothing. */
const deadWebhook = ({ namespace }, more = {}, clientConfig = {}) => ({
  apiVersion: admission,
  kind: 'ValidatingWebhookConfiguration',
  metadata: { name: namespace },
  webhooks: [
    {
      name: 'dead.example.com',
      admissionReviewVersions: ['v1'],
      sideEffects: 'None',
      clientConfig: { url: 'https://127.0.0.1:1', ...clientConfig },
      namespaceSelector: within(namespace),
      rules: onConfigMaps,
      ...more,
    },
  ],
});

const untilRefused = (cluster) =>
  expect
    .poll(
      async () =>
        (
          await cluster.request(
            'POST',
            `/api/v1/namespaces/${cluster.namespace}/configmaps?dryRun=All`,
            configMap('probe'),
          )
        ).status,
    )
    .toBeGreaterThan(399);

test.for([
  ['removes', () => []],
  ['repairs', (cluster) => [deadWebhook(cluster, { failurePolicy: 'Ignore' })]],
])('a change that %s a broken webhook does that first', async ([, fix], { stack, cluster }) => {
  await stack.apply(configMap('app', { v: '1' }), deadWebhook(cluster));
  await untilRefused(cluster);
  const { errors } = await stack.planOf(configMap('app', { v: '2' }), configMap('more'), deadWebhook(cluster));
  expect(errors).toEqual([expect.stringMatching(/failed calling webhook.*The same holds for ConfigMap\/.*\/more\.$/)]);

  const result = await stack.apply(configMap('app', { v: '2' }), ...fix(cluster));
  expect(result.change('ConfigMap/app').notes).toEqual([expect.stringMatching(/Not checked yet.*refuses it now/)]);
  expect((await cluster.get('configmap/app')).data).toEqual({ v: '2' });
});

test('the removal of a policy that denies the rest goes first, and only with approval', async ({ stack, cluster }) => {
  const metadata = { name: cluster.namespace };
  const policy = { matchConstraints: { resourceRules: onConfigMaps }, validations: [{ expression: 'false' }] };
  const binding = {
    policyName: metadata.name,
    validationActions: ['Deny'],
    matchResources: { namespaceSelector: within(cluster.namespace) },
  };
  await stack.apply(
    configMap('app', { v: '1' }),
    { apiVersion: admission, kind: 'ValidatingAdmissionPolicy', metadata, spec: policy },
    { apiVersion: admission, kind: 'ValidatingAdmissionPolicyBinding', metadata, spec: binding },
  );
  await untilRefused(cluster);
  await stack.declare(configMap('app', { v: '2' }));
  const unapproved = await stack.tryApply({ agreed: [] });
  expect([unapproved.errors, Object.values(unapproved.results).sort()]).toEqual([[], ['held', 'held', 'skipped']]);
  expect(new Set(Object.values((await stack.apply()).results))).toEqual(new Set(['applied']));
});

test('one object unlocks another in the same change', async ({ stack, cluster }) => {
  const object = (kind, spec) => ({ apiVersion: 'v1', kind, metadata: { name: 'data' }, spec });
  const limit = (storage) => object('LimitRange', { limits: [{ type: 'PersistentVolumeClaim', max: { storage } }] });
  const claim = object('PersistentVolumeClaim', {
    accessModes: ['ReadWriteOnce'],
    resources: { requests: { storage: '2Gi' } },
  });
  await stack.apply(limit('1Gi'));
  await expect
    .poll(async () => (await stack.planOf(limit('1Gi'), claim)).errors)
    .toEqual([expect.stringContaining('maximum storage')]);
  await stack.apply(limit('2Gi'), claim);
  expect(await cluster.get('pvc/data')).toBeDefined();
});

test('a Namespace that is still terminating is waited for, and its objects are created again', async ({
  stack,
  cluster,
}) => {
  const namespace = `${cluster.namespace}-back`;
  const objects = [namespaceNamed(namespace), configMap('app', {}, { namespace })];
  await stack.apply(...objects);
  await cluster.must('DELETE', `/api/v1/namespaces/${namespace}`);
  const result = await stack.apply(...objects, configMap('more', {}, { namespace }));
  expect(new Set(Object.values(result.actions))).toEqual(new Set(['create']));
  expect(await cluster.get('configmap/app', namespace)).toBeDefined();
});

test("a blank caBundle leaves an injector's certificate alone", async ({ stack, cluster }) => {
  const name = `validatingwebhookconfiguration/${cluster.namespace}`;
  const webhook = (timeoutSeconds) =>
    deadWebhook(cluster, { failurePolicy: 'Ignore', timeoutSeconds }, { caBundle: 'Cg==' });
  await stack.apply(webhook(1));
  const patch = [{ op: 'add', path: '/webhooks/0/clientConfig/caBundle', value: btoa('injected') }];
  await cluster.kubectl(['patch', name, '--field-manager=injector', '--type=json', `--patch=${JSON.stringify(patch)}`]);
  await stack.apply(webhook(2));
  expect((await cluster.get(name)).webhooks[0].clientConfig.caBundle).toBe(btoa('injected'));
});

test('one cause is one error, with its remedy', async ({ stack, folder }) => {
  const many = (metadata) => Array.from({ length: 20 }, (_, index) => configMap(`app-${index}`, {}, metadata));
  expect((await stack.planOf(...many({ namespace: 'nowhere' }))).errors).toEqual([
    expect.stringMatching(/"nowhere" not found. Declare that Namespace.*The same holds for .* and 16 more\.$/),
  ]);
  await stack.apply(...many(annotated({})));
  expect((await stack.plan({ state: folder.file('forgotten') })).errors).toEqual([
    expect.stringMatching(/--state.*and 16 more\.$/),
  ]);
});
