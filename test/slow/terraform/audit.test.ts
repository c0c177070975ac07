import { expect } from 'vitest';
import { cli } from '../../sandbox/cli.ts';
import { test } from '../../sandbox/fixtures.ts';
import {
  configMap,
  deployment,
  job,
  secret,
  service,
  widget,
  widgetDefinition,
  workload,
  yaml,
} from '../../sandbox/manifests.ts';
import { kubectlManifest, marking, resource, stateOf } from '../../sandbox/terraform.ts';

// The kubectl provider runs kubectl's own apply, so kubectl stands in for it here.
const ways = [
  { way: 'client-side', flags: [], attributes: {} },
  { way: 'server-side', flags: ['--server-side'], attributes: { server_side_apply: true } },
];

const apply = (cluster, objects, flags = []) =>
  cluster.kubectl(['apply', ...flags, '-f', '-'], { stdin: yaml(...objects) });
const patch = (cluster, object, change) => cluster.kubectl(['patch', object, '--patch', JSON.stringify(change)]);

function entriesFor({ namespace }, objects, attributes = {}) {
  return objects.map((object, index) =>
    kubectlManifest(`o${index}`, object, { override_namespace: namespace, ...attributes }),
  );
}

async function audit(folder, kubeconfig, resources, ...flags) {
  await folder.write({ state: stateOf(...resources) });
  return cli(['terraform', 'audit', folder.file('state'), '--kubeconfig', kubeconfig, '--exit-code', ...flags]);
}

/** For each object that does not agree, its fields' paths, or else its status. */
function findingsOf({ json }) {
  const findings = json().objects.filter(({ status }) => status !== 'agrees');
  return Object.fromEntries(
    findings.map(({ name, status, fields }) => [
      name,
      fields
        .map(({ path }) => path)
        .sort()
        .join(' ') || status,
    ]),
  );
}

const env = (...names) => names.map((name) => ({ name, value: name }));
const claims = (storage) => [
  { metadata: { name: 'data' }, spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage } } } },
];

test.for(ways)(
  'what the server and others made of a $way apply is no finding',
  async ({ flags, attributes }, { cluster, folder }) => {
    const objects = (order) => [
      deployment('web', {
        metadata: { annotations: {}, creationTimestamp: null },
        strategy: {},
        container: {
          env: [...env(...order), { name: 'EMPTY', value: '' }],
          args: [],
          tty: false,
          ports: [{ containerPort: 80, protocol: 'TCP' }],
          resources: { limits: { cpu: 0.5, memory: '1e9' } },
        },
        pod: { hostAliases: order.map((name) => ({ ip: `127.0.0.${name.charCodeAt(0)}`, hostnames: ['here'] })) },
      }),
      workload('StatefulSet', 'db', { volumeClaimTemplates: claims('1024Mi') }),
      service('web', { type: 'NodePort', clusterIP: '' }),
      secret('plain', { key: 'value' }),
      job('once'),
      {
        apiVersion: 'networking.k8s.io/v1',
        kind: 'NetworkPolicy',
        metadata: { name: 'web' },
        spec: { podSelector: {}, ingress: [{ ports: [{ port: 80 }] }] },
      },
    ];
    await apply(cluster, objects(['A', 'B']), flags);
    const pod = {
      containers: [
        { name: 'sidecar', image: 'sidecar:1' },
        { name: 'main', env: env('ADDED') },
      ],
    };
    await patch(cluster, 'deployment/web', {
      metadata: { annotations: { added: 'later' } },
      spec: { replicas: 2, template: { spec: pod } },
    });
    const proxy = await cluster.proxy();
    await (await cluster.issueCredential()).writeKubeconfig(folder.file('kubeconfig'), { server: proxy.url });

    const result = await audit(
      folder,
      folder.file('kubeconfig'),
      entriesFor(cluster, objects(['B', 'A']), attributes),
      '--json',
    );
    expect([result.status, findingsOf(result)]).toEqual([0, {}]);
    const writes = proxy.calls.filter(({ method }) => method !== 'GET');
    expect(new Set(writes.map(({ path }) => path.includes('dryRun=All')))).toEqual(new Set([true]));
  },
);

test.for(ways)(
  'what the state changed or dropped since a $way apply is found',
  async ({ flags, attributes }, { cluster, folder }) => {
    const group = `${cluster.namespace}.example.com`;
    await apply(cluster, [widgetDefinition(group)]);
    await cluster.kubectl(['wait', '--for=condition=Established', `crd/widgets.${group}`]);
    const init = (...names) => ({ initContainers: names.map((name) => ({ name, image: 'init:1' })) });
    await apply(
      cluster,
      [
        deployment('dropped', {
          metadata: { labels: { old: 'label' } },
          container: { env: env('A', 'B'), args: ['-v'] },
        }),
        deployment('zeroed', { replicas: 1 }),
        deployment('reordered', { pod: init('a', 'b') }),
        workload('StatefulSet', 'immutable', { volumeClaimTemplates: claims('1Gi') }),
        configMap('spelt', { cpu: '500m' }),
        secret('shrunk', { kept: 'kept-value', dropped: 'dropped-value' }),
        widget(group, { steps: [{ name: 'a', script: 'old' }] }),
      ],
      flags,
    );
    const recorded = [
      deployment('dropped', { container: { env: env('A') } }),
      deployment('zeroed', { replicas: 0, pod: { automountServiceAccountToken: false } }),
      deployment('reordered', { pod: init('b', 'a') }),
      workload('StatefulSet', 'immutable', { volumeClaimTemplates: claims('2Gi') }),
      configMap('spelt', { cpu: '0.5' }),
      secret('shrunk', { kept: 'kept-value' }),
      widget(group, { steps: [{ name: 'a' }] }),
    ];
    const result = await audit(folder, cluster.kubeconfig, entriesFor(cluster, recorded, attributes), '--json');
    const main = 'spec.template.spec.containers[main]';
    expect(findingsOf(result)).toEqual({
      dropped: `metadata.labels ${main}.args ${main}.env[B]`,
      zeroed: 'spec.replicas spec.template.spec.automountServiceAccountToken',
      reordered: 'spec.template.spec.initContainers',
      immutable: 'spec.volumeClaimTemplates[0].spec.resources.requests.storage',
      spelt: 'data.cpu',
      shrunk: 'data.dropped',
      one: 'spec.steps[a].script',
    });
    expect(result.stdout).not.toContain(btoa('dropped-value'));
  },
);

test('the report names what is gone, what is claimed twice and what differs, and masks what is sensitive', async ({
  cluster,
  folder,
}) => {
  const { namespace } = cluster;
  const map = (name, key) => configMap(name, { key }, { namespace });
  const names = ['listed', 'globbed', 'marked', 'whole', 'reused', 'computed', 'ignored', 'twice'];
  await apply(
    cluster,
    names.map((name) => map(name, 'hidden-old')),
  );
  const typed = (value) => ({ value, type: ['object', {}] });
  const resources = [
    kubectlManifest('listed', map('listed', 'hidden-new'), { sensitive_fields: ['data.key'] }),
    resource(
      'kubernetes_manifest.marked',
      { manifest: typed(map('marked', 'hidden-new')) },
      marking('manifest', 'data', 'key'),
    ),
    resource(
      'kustomization_resource.whole',
      { manifest: JSON.stringify(map('whole', 'hidden-new')) },
      marking('manifest'),
    ),
    kubectlManifest('globbed', configMap('globbed', {}, { namespace }), { mask_paths: ['**.key'] }),
    resource('random_password.this', { result: 'hidden-password' }, marking('result')),
    kubectlManifest('reused', map('reused', 'user:hidden-password')),
    resource('kubernetes_manifest.computed', {
      manifest: typed(map('computed', 'other')),
      computed_fields: ['data["key"]'],
    }),
    kubectlManifest('ignored', map('ignored', 'other'), { ignore_fields: ['data.key'] }),
    kubectlManifest('first', map('twice', 'hidden-old')),
    kubectlManifest('second', map('twice', 'hidden-old'), {}, { deposed: '00000001' }),
    kubectlManifest('gone', map('gone', '')),
    kubectlManifest('kindless', widget('absent.example.com', {})),
  ];
  const { status, stdout } = await audit(folder, cluster.kubeconfig, resources);
  expect(status).toBe(2);
  expect(stdout).not.toContain('hidden');
  expect(stdout.match(/^ {4}- +key: \(sensitive\)/gm)).toHaveLength(5);
  expect(stdout).toContain(
    `Gone from the cluster\n  ConfigMap/${namespace}/gone at kubectl_manifest.gone\n  Widget/one at`,
  );
  expect(stdout).toContain(`/twice\n    kubectl_manifest.first\n    kubectl_manifest.second (deposed)`);
  expect(stdout).toContain('3 agree, 5 differ, 2 gone, 1 claimed more than once.');
});

test('what cannot be compared is an error, and keeps nothing else from being compared', async ({ cluster, folder }) => {
  const unsure = deployment('unsure', { container: { tty: false } });
  const same = deployment('same', { container: { resources: { limits: { cpu: 0.5 } } } });
  await apply(cluster, [same, unsure, deployment('changed'), secret('hidden', {})]);
  const reader = await cluster.issueCredential({ rules: [{ apiGroups: ['apps'], resources: ['*'], verbs: ['get'] }] });
  await reader.writeKubeconfig(folder.file('reader'));
  const retired = { apiVersion: 'extensions/v1beta1', kind: 'Ingress', metadata: { name: 'retired' } };
  const objects = [same, unsure, deployment('changed', { image: 'changed:2' }), secret('hidden', {}), retired];
  const resources = [...entriesFor(cluster, objects), resource('kubectl_manifest.broken', {})];

  const result = await audit(folder, folder.file('reader'), resources, '--json');
  expect(result.status).toBe(1);
  const changed = 'spec.template.spec.containers[main].image';
  expect(findingsOf(result)).toEqual({ unsure: 'unknown', changed, hidden: 'unknown', retired: 'unknown' });
  expect(result.json().errors.map(({ message }) => message)).toEqual(
    ['no yaml_body', 'cannot update', 'cannot get', 'does not serve Ingress'].map((cause) =>
      expect.stringContaining(cause),
    ),
  );

  await folder.write({ reader: (await folder.read('reader')).replace(reader.token, 'refused') });
  expect(await audit(folder, folder.file('reader'), resources)).toMatchObject({
    status: 1,
    stdout: '',
    stderr: expect.stringContaining('401'),
  });
});
