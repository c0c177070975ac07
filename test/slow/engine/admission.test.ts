import { expect } from 'vitest';
import { annotated, kubectlWith, test } from '../../e2e/engine/stack.ts';
import { configMap, namespaceNamed, stacksFile, widget, widgetDefinition, yaml } from '../../sandbox/manifests.ts';

const apiVersion = 'admissionregistration.k8s.io/v1';
const rules = [{ apiGroups: [''], apiVersions: ['v1'], operations: ['*'], resources: ['configmaps'] }];
const nowhere = { url: 'https://127.0.0.1:1' };
const app = (v) => configMap('app', { v });
const within = (namespace) => ({
  matchLabels: { 'kubernetes.io/metadata.name': namespace },
  matchExpressions: [{ key: 'unguarded', operator: 'DoesNotExist' }],
});

const deadWebhook = ({ namespace }, type = 'Validating') => ({
  apiVersion,
  kind: `${type}WebhookConfiguration`,
  metadata: { name: namespace },
  webhooks: [
    {
      name: `${type.toLowerCase()}.${namespace}.example.com`,
      admissionReviewVersions: ['v1'],
      sideEffects: 'None',
      clientConfig: nowhere,
      namespaceSelector: within(namespace),
      rules,
    },
  ],
});

function untilRefused(cluster) {
  const path = `/api/v1/namespaces/${cluster.namespace}/configmaps?dryRun=All`;
  return expect
    .poll(async () => (await cluster.request('POST', path, app('9'))).body.message)
    .toMatch(/failed calling webhook|denied request/);
}

test('a broken webhook is deleted before an object is forgotten', async ({ stack, cluster }) => {
  await stack.apply(app('1'), configMap('kept', {}, annotated({ 'lockstep.dev/prune': 'keep' })), deadWebhook(cluster));
  await untilRefused(cluster);
  expect(Object.values((await stack.apply(app('1'))).results)).toEqual(['applied', 'applied']);
});

test('two broken webhooks both go first, although the server names only one', async ({ stack, cluster }) => {
  await stack.apply(app('1'), deadWebhook(cluster), deadWebhook(cluster, 'Mutating'));
  await untilRefused(cluster);
  await stack.apply(app('2'));
});

test('a Namespace label that the webhook reads lets an object through', async ({ stack, cluster }) => {
  const withLabel = (key) => [namespaceNamed(cluster.namespace, { labels: { [key]: 'yes' } }), deadWebhook(cluster)];
  await stack.apply(app('1'), ...withLabel('first'));
  await untilRefused(cluster);
  expect((await stack.planOf(app('2'), ...withLabel('second'))).errors).toHaveLength(1);
  await stack.apply(app('2'), ...withLabel('unguarded'));
});

test("a policy's parameters are written before what they admit", async ({ stack, cluster }) => {
  const metadata = { name: cluster.namespace };
  const ceiling = (most) => configMap('ceiling', { most });
  const policy = {
    paramKind: { apiVersion: 'v1', kind: 'ConfigMap' },
    matchConstraints: { resourceRules: [{ ...rules[0], operations: ['CREATE', 'UPDATE'], resourceNames: ['app'] }] },
    validations: [{ expression: 'int(object.data.v) <= int(params.data.most)' }],
  };
  const binding = {
    policyName: metadata.name,
    validationActions: ['Deny'],
    paramRef: { name: 'ceiling', parameterNotFoundAction: 'Allow' },
    matchResources: { namespaceSelector: within(cluster.namespace) },
  };
  await stack.apply(app('1'), ceiling('1'));
  await kubectlWith(
    cluster,
    ['create'],
    { apiVersion, kind: 'ValidatingAdmissionPolicy', metadata, spec: policy },
    { apiVersion, kind: 'ValidatingAdmissionPolicyBinding', metadata, spec: binding },
  );
  await untilRefused(cluster);
  expect((await stack.planOf(app('2'), ceiling('1'), configMap('other'))).errors).toHaveLength(1);
  await stack.apply(app('2'), ceiling('2'));
});

test.for([
  ['removes', () => []],
  ['repairs', (webhook) => [{ ...webhook, webhooks: [{ ...webhook.webhooks[0], failurePolicy: 'Ignore' }] }]],
])('another stack %s the webhook that refuses an object', async ([, fix], { stack, cluster }) => {
  const files = (v, ...guards) => ({
    'lockstep.yaml': stacksFile(cluster.namespace, 'platform', { name: 'shop', dependsOn: ['platform'] }),
    'platform/all.yaml': yaml(configMap('steady'), ...guards),
    'shop/app.yaml': yaml(app(v)),
  });
  await stack.files(files('1'));
  await stack.apply();
  await stack.files(files('1', deadWebhook(cluster)));
  await stack.apply();
  await untilRefused(cluster);
  await stack.files(files('2', deadWebhook(cluster)));
  expect((await stack.plan()).errors).toHaveLength(1);

  await stack.files(files('2', ...fix(deadWebhook(cluster))));
  expect((await stack.plan()).change('ConfigMap/app').notes.join()).toContain('the stack platform');
  await stack.apply();
});

test.for([
  ['keeps', 1],
  ['drops', 0],
])(
  "Git undoes someone else's broken conversion webhook, and %s the resource",
  async ([, count], { stack, cluster, group }) => {
    const crd = widgetDefinition(group, { versions: ['v1', 'v2'] });
    const one = widget(group, { size: 1 }, { version: 'v2' });
    await stack.apply(crd, one);
    const conversion = { strategy: 'Webhook', webhook: { conversionReviewVersions: ['v1'], clientConfig: nowhere } };
    const patch = JSON.stringify({ spec: { conversion } });
    await cluster.kubectl(['patch', `crd/widgets.${group}`, '--type=merge', `--patch=${patch}`]);
    const read = () => cluster.request('GET', `/apis/${group}/v2/widgets`);
    await expect.poll(async () => (await read()).status).toBe(500);

    await stack.apply({ ...crd, spec: { ...crd.spec, conversion: { strategy: 'None' } } }, ...(count ? [one] : []));
    await expect.poll(async () => (await read()).body.items?.length).toBe(count);
  },
);
