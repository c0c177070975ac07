import { expect } from 'vitest';
import {
  configMap,
  deployment,
  job,
  secret,
  service,
  widget,
  widgetDefinition,
  yaml,
} from '../../sandbox/manifests.ts';
import { breakApi } from '../broken-api.ts';
import { test } from './stack.ts';

const main = 'spec.template.spec.containers[main]';

test('defaults, other spellings, nulls, empty maps and exported bookkeeping are no change', async ({
  stack,
  cluster,
}) => {
  const requests = (cpu, memory) => ({ resources: { requests: { cpu, memory } } });
  await stack.apply(deployment('web', { container: requests('500m', '1Gi') }), secret('login', { word: 'otter' }));

  const metadata = { labels: null, annotations: {}, creationTimestamp: null };
  const container = { ...requests(0.5, '1024Mi'), imagePullPolicy: 'IfNotPresent', env: null, args: [] };
  const asData = { ...secret('login', null), data: { word: btoa('otter') } };
  const respelt = deployment('web', {
    container,
    metadata,
    strategy: {},
    revisionHistoryLimit: 10,
    pod: { nodeSelector: {} },
  });
  expect((await stack.apply(respelt, asData)).actions).toEqual({});

  expect((await stack.apply(await cluster.get('deployment/web'), await cluster.get('secret/login'))).actions).toEqual(
    {},
  );
  expect(
    (await stack.planOf(deployment('web', { container: requests('500m', '1G') }), asData)).diff('Deployment/web'),
  ).toEqual({
    [`${main}.resources.requests.memory`]: ['1Gi', '1G'],
  });
});

test('list items are matched by their keys, and a new order is a change', async ({ stack }) => {
  const web = (names, ports) =>
    deployment('web', { container: { env: names.map((name) => ({ name, value: '1' })), ports } });
  await stack.apply(web(['A', 'B'], [{ containerPort: 80 }]));

  const inserted = await stack.apply(
    web(['NEW', 'A', 'B'], [{ containerPort: 53, protocol: 'UDP' }, { containerPort: 80 }]),
  );
  expect(Object.keys(inserted.diff('Deployment/web'))).toEqual([`${main}.ports[53/UDP]`, `${main}.env[NEW]`]);
  expect(inserted.change('Deployment/web').restartsPods).toBe(true);

  const reordered = await stack.apply(
    web(['B', 'A', 'NEW'], [{ containerPort: 53, protocol: 'UDP' }, { containerPort: 80 }]),
  );
  expect(reordered.diff('Deployment/web')).toEqual({
    [`${main}.env`]: [
      ['NEW', 'A', 'B'],
      ['B', 'A', 'NEW'],
    ],
  });
});

test('an empty selector and an integer beyond 2^53 keep their meaning', async ({ stack, cluster, group }) => {
  const files = (peer, serial) => ({
    'shop/crd.yaml': yaml(widgetDefinition(group)),
    'shop/widget.yaml': `{apiVersion: ${group}/v1, kind: Widget, metadata: {name: one}, spec: {serial: ${serial}}}`,
    'shop/policy.yaml': yaml({
      apiVersion: 'networking.k8s.io/v1',
      kind: 'NetworkPolicy',
      metadata: { name: 'db' },
      spec: { podSelector: {}, ingress: [{ from: [peer] }] },
    }),
  });
  await stack.files(files({ podSelector: {} }, '9007199254740993'));
  await stack.apply();

  await stack.files(files({ podSelector: {}, namespaceSelector: {} }, '9007199254740992'));
  const result = await stack.apply();

  expect(result.diff('NetworkPolicy/db')).toEqual({ 'spec.ingress[0].from[0].namespaceSelector': [undefined, {}] });
  expect(result.diff('Widget/one')).toEqual({ 'spec.serial': [9007199254740993n, 9007199254740992n] });
  expect(await cluster.kubectl(['get', `widgets.${group}/one`, '-o=json'])).toContain('9007199254740992');
});

test('null means absent, except where a schema keeps it', async ({ stack, cluster, group }) => {
  const spec = { size: { type: 'integer' }, values: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  await stack.apply(
    widgetDefinition(group, { spec }),
    widget(group, { size: null, values: { probe: null } }),
    configMap('flags', { off: null, on: 'yes' }),
  );

  expect((await cluster.get(`widgets.${group}/one`)).spec).toEqual({ values: { probe: null } });
  expect((await cluster.get('configmap/flags')).data).toEqual({ on: 'yes' });
});

test('drift is reverted and names who made it, also in a field that Git sets to false', async ({ stack, cluster }) => {
  await stack.apply(
    deployment('web', { replicas: 2 }),
    deployment('worker', { paused: false }),
    configMap('settings', { a: '1', b: '2' }),
    service('web'),
  );
  await cluster.kubectl(['scale', 'deployment/web', '--replicas=5']);
  await cluster.kubectl(['rollout', 'restart', 'deployment/web']);
  await cluster.kubectl(['rollout', 'pause', 'deployment/worker']);
  await cluster.kubectl(['patch', 'configmap/settings', '--patch={"data":{"a":null,"theirs":"stays"}}']);
  await cluster.kubectl(['delete', 'service/web']);

  const result = await stack.apply();

  expect(result.actions).toEqual({
    'Deployment/web': 'update',
    'Deployment/worker': 'update',
    'ConfigMap/settings': 'update',
    'Service/web': 'create',
  });
  expect(result.change('Deployment/web')).toMatchObject({
    cause: 'drift',
    fields: [{ before: 5, after: 2, takenFrom: { manager: 'kubectl' } }],
  });
  expect((await cluster.get('configmap/settings')).data).toEqual({ a: '1', b: '2', theirs: 'stays' });
});

test('an unchanged stack costs one list for each kind, also after controllers and autoscalers have acted', async ({
  stack,
  cluster,
  folder,
}) => {
  const names = Array.from({ length: 12 }, (_, index) => `app-${index}`);
  await stack.apply(...names.flatMap((name) => [deployment(name), secret(name, { word: name })]));
  await cluster.kubectl(['scale', 'deployment/app-0', '--replicas=0']);
  await cluster.kubectl(['rollout', 'restart', 'deployment/app-1']);
  const proxy = await cluster.proxy();
  await (await cluster.issueCredential()).writeKubeconfig(folder.file('proxied'), { server: proxy.url });

  expect(await stack.plan({ kubeconfig: folder.file('proxied') })).toMatchObject({ actions: {}, errors: [] });

  const calls = proxy.calls.map(({ method, path }) => `${method} ${path.split('?')[0].split('/').at(-1)}`);
  expect(calls.sort()).toEqual(['GET api', 'GET apis', 'GET deployments', 'GET kube-system', 'GET secrets']);
});

test('what the server would allocate is shown as not yet known', async ({ stack }) => {
  await stack.apply(service('web'));
  expect((await stack.planOf(service('web', { type: 'NodePort' }))).diff('Service/web')).toMatchObject({
    'spec.ports[http].nodePort': [undefined, '(known after apply)'],
  });
});

test('a generated ConfigMap with a new hash reads as one diff, and the old one goes without approval', async ({
  stack,
}) => {
  const generating = (level) => ({
    'shop/kustomization.yaml': yaml({
      configMapGenerator: [{ name: 'settings', literals: [`LEVEL=${level}`, 'PORT=80'] }],
    }),
  });
  await stack.files(generating('info'));
  const [old] = Object.keys((await stack.apply()).actions);

  await stack.files(generating('debug'));
  const result = await stack.apply();

  const next = Object.keys(result.actions).find((name) => name !== old);
  expect(result.diff(next)).toEqual({ 'data.LEVEL': ['info', 'debug'] });
  expect(result.change(old)).toMatchObject({ action: 'delete', successor: next.split('/')[1] });
  expect(result.change(old).needsApproval).toBeUndefined();
});

test("a CRD that gains a version, and then loses the old one, breaks nothing, and the server's deprecation is shown", async ({
  stack,
  cluster,
  group,
}) => {
  await stack.apply(
    widgetDefinition(group),
    widget(group, { size: 1 }),
    widget(group, {}, { metadata: { name: 'two' } }),
  );
  const { uid } = (await cluster.get(`widgets.${group}/one`)).metadata;
  const both = widgetDefinition(group, { versions: ['v2', 'v1'] });
  Object.assign(both.spec.versions[1], { deprecated: true, deprecationWarning: 'v1 is going away' });
  await stack.apply(
    both,
    widget(group, { size: 1 }, { version: 'v2' }),
    widget(group, {}, { metadata: { name: 'two' } }),
  );

  const old = await stack.planOf(
    both,
    widget(group, { size: 1 }, { version: 'v2' }),
    widget(group, { size: 2 }, { metadata: { name: 'two' } }),
  );
  expect(old.change('Widget/two').warnings).toEqual(['v1 is going away']);

  both.spec.versions[1].served = false;
  await cluster.kubectl(['apply', '--server-side', '--field-manager=operator', '--force-conflicts', '-f-'], {
    stdin: yaml(both),
  });
  await expect.poll(async () => (await cluster.request('GET', `/apis/${group}/v1/widgets`)).status).toBe(404);
  expect((await stack.apply(both, widget(group, { size: 3 }, { version: 'v2' }))).actions).toEqual({
    'Widget/one': 'update',
    'Widget/two': 'delete',
  });
  expect((await cluster.get(`widgets.v2.${group}/one`)).metadata.uid).toBe(uid);
});

test('a broken aggregated API fails only the stacks that use it', async ({ stack, cluster, group }) => {
  await breakApi(cluster, group);
  await stack.declare(widget(group, {}));
  await expect.poll(async () => (await stack.plan()).errors.join()).toContain(`the API ${group} does not answer`);

  expect((await stack.apply(configMap('settings'))).actions).toEqual({ 'ConfigMap/settings': 'create' });
});

test('an exported Job is no change, and can be created anew', async ({ stack, cluster }) => {
  await stack.apply(job('once'));
  const exported = await cluster.get('job/once');
  expect((await stack.apply(exported)).actions).toEqual({});

  await cluster.kubectl(['delete', 'job/once']);
  expect((await stack.apply(exported)).actions).toEqual({ 'Job/once': 'create' });
});

test("risks are judged on the server's answer, so that its defaults are none", async ({ stack }) => {
  const policy = (ingress) => ({
    apiVersion: 'networking.k8s.io/v1',
    kind: 'NetworkPolicy',
    metadata: { name: 'web' },
    spec: { podSelector: {}, ingress },
  });
  const selector = { app: 'web' };
  const risks = async () => (await stack.plan()).stacks[0].changes.flatMap(({ risks = [] }) => risks);
  await stack.apply(deployment('web'), service('web', { selector }), policy([{ ports: [{ port: 80 }, { port: 81 }] }]));

  await stack.declare(
    deployment('web', { replicas: 4 }),
    service('web', { selector }),
    policy([{ ports: [{ port: 80 }] }]),
  );
  expect(await risks()).toEqual([]);

  await stack.declare(
    deployment('web', { replicas: 0 }),
    service('web', { type: 'LoadBalancer', selector: { app: 'wbe' } }),
  );
  expect(await risks()).toEqual([
    'It scales to zero replicas, from 1, so all its pods stop.',
    'It becomes public: a LoadBalancer that is not marked as internal serves port 80.',
    'Its selector no longer matches Deployment web, or any other workload of this stack.',
    'The NetworkPolicy goes, so its pods may be left open, or lose traffic that only it allowed.',
  ]);
});
