import { expect, test } from 'vitest';
import { chart, inFolder } from '../../sandbox/charts.ts';
import { widgetDefinition, yaml } from '../../sandbox/manifests.ts';
import { configMap, header } from '../manifests/support.ts';
import { echo, renderShop, repository, shopChart, useHelm } from './support.ts';

useHelm();

const widgets = { group: 'example.com', version: 'v1', kind: 'Widget', plural: 'widgets', namespaced: true };
const crd = JSON.stringify({
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: 'widgets.example.com' },
  spec: {
    group: 'example.com',
    names: { kind: 'Widget', plural: 'widgets' },
    versions: [{ name: 'v1', served: true }],
  },
});
const cluster = (resources, ownCrds = []) => ({
  target: async () => ({ version: 'v1.30.2-eks-1', resources, ownCrds }),
});
const ifServed = (text, word = '') =>
  `{{ if ${word} (.Capabilities.APIVersions.Has "example.com/v1/Widget") }}\n${text}\n{{ end }}`;

test("a chart sees the cluster's version and APIs", async () => {
  const files = shopChart({ 'templates/a.yaml': ifServed(configMap('{{ .Capabilities.KubeVersion.Version }}')) });
  expect((await renderShop(files, cluster([widgets]))).names).toEqual(['v1.30.2-eks-1']);
  expect(await renderShop(files, cluster([]))).toMatchObject({ names: [], errors: [] });
});

test.for([
  [{ 'crds/a.yaml': crd, 'templates/a.yaml': ifServed(configMap('user')) }, ['user', 'widgets.example.com']],
  [{ 'templates/a.yaml': ifServed(crd, 'not') }, ['widgets.example.com']],
])('a chart renders the same before and after its own CRD is applied: %#', async ([files, names]) => {
  for (const state of [cluster([]), cluster([widgets], ['widgets.example.com'])]) {
    const rendering = await renderShop(shopChart(files), state);
    expect({ names: rendering.names.sort(), errors: rendering.errors }).toEqual({ names, errors: [] });
  }
});

test('a field that differs between renderings is an error, and the entry that it offers ends it', async () => {
  const files = shopChart({
    'templates/secret.yaml': `${header('Secret', 'db')}stringData:\n  user: shop\n  pass.word: {{ randAlpha 20 }}`,
    'templates/role.yaml': `${header('ClusterRole', 'reader')}  annotations:\n    year: {{ now | date "2006" | quote }}`,
    'templates/pod.yaml': `${header('Pod', 'web')}spec:\n  containers:\n  - name: web\n    args: [a, {{ uuidv4 }}]`,
  });
  const { errors } = await renderShop(files);
  const entries = errors.map((error) => error.split('ignore list: ')[1]);
  expect(entries).toEqual([
    "{ objects: Pod/default/web, fields: ['spec.containers[web].args[1]'] }",
    '{ objects: ClusterRole/reader, fields: [metadata.annotations.year] }',
    `{ objects: Secret/default/db, fields: ['data["pass.word"]'] }`,
  ]);
  expect(errors[2]).toMatch(/^shop.templates.secret.yaml:7: /);
  expect((await renderShop(files, { entry: `ignore: [${entries}]` })).errors).toEqual([]);
});

test('a hook with a random name or none gets one that lasts, and any other object is refused', async () => {
  const hook = (naming, event) =>
    `apiVersion: v1\nkind: Pod\nmetadata:\n  ${naming}\n  annotations: { helm.sh/hook: ${event} }\n`;
  const hooks = {
    'templates/migrate.yaml': hook('name: migrate-{{ randNumeric 9 }}', 'pre-upgrade'),
    'templates/seed.yaml': Array(2).fill(hook('generateName: seed-', 'post-install')).join('---\n'),
    'templates/test.yaml': `${hook('name: check', 'test')}spec: { hostname: {{ randAlpha 9 }} }`,
  };
  const { names, errors } = await renderShop(shopChart(hooks));
  expect({ names: names.sort(), errors }).toEqual({
    names: ['check', 'seed-hook', 'seed-hook-2', 'shop-migrate-hook'],
    errors: [],
  });
  const random = await renderShop(shopChart({ 'templates/a.yaml': configMap('a{{ randNumeric 9 }}') }));
  expect(random.errors).toEqual([expect.stringContaining('gets another name each time')]);
});

test('a call of lookup is warned of, and the mere word is not', async () => {
  const { warnings } = await renderShop(
    shopChart({
      'templates/calls.yaml': '{{ $found := (lookup "v1" "Secret" "a" "b") }}',
      'templates/word.yaml': '# lookup\n{{/* lookup }} */}}{{ $a := list "lookup }}" .Values.lookup }}',
    }),
  );
  expect(warnings).toEqual([expect.stringMatching(/calls lookup.*empty: shop.templates.calls.yaml\.$/)]);
});

test('the renderer does not fetch what a schema refers to', async () => {
  const server = await repository();
  for (const key of ['$ref', '$schema']) {
    const schema = JSON.stringify({ [key]: `${server.url}/schema.json` });
    const { names, warnings } = await renderShop(shopChart(echo('shop', {}, { 'values.schema.json': schema })));
    expect({ names, warnings }).toEqual({ names: ['shop-shop'], warnings: [expect.stringContaining('not checked')] });
  }
  expect(server.requests).toEqual([]);
});

const template = (text) => ({ 'templates/a.yaml': `\n${text}` });
const schema = (password) => ({ 'values.schema.json': JSON.stringify({ properties: { password } }) });

test.for([
  [template('{{ .Values.db.host }}'), /^shop.templates.a.yaml:2: At .Values.db.host: .* not set/],
  [
    template('{{ required "Set a host, please" .Values.host }}'),
    /a.yaml:2: The chart refuses its values: "Set a host, please"$/,
  ],
  [template('{{ fail (printf "%s is too weak" .Values.password) }}'), /a.yaml:2: .*"… is too weak"/],
  [template('{{ range .Values.password }}{{ end }}'), /a.yaml:2: At .Values.password: A value has another type/],
  [template('{{ tpl (print "{{ " .Values.password " }}") . }}'), /a.yaml:2: .*passed to tpl/],
  [template('{{ nothing }}'), /a.yaml:2: There is no function nothing/],
  [template('a: b\n  {{ .Values.password }}: c'), /^shop.templates.a.yaml: .*not YAML/],
  [template(`${header('Secret', 'a')}data: { a: {{ .Values.password }} }`), /^shop.templates.a.yaml.*not base64/],
  [
    { ...template('{{ include "x" . }}'), 'templates/_x.tpl': '{{ define "x" }}\n\n{{ .a.b }}{{ end }}' },
    /^shop.templates._x.tpl:3: /,
  ],
  [schema({ type: 'integer' }), /^shop.live.yaml:2: The value password .* as integer, not as string/],
  [schema({ pattern: '^a' }), /^shop.live.yaml:2: The value password does not fit/],
  [{ 'live.yaml': 'a: 1\npassword: hunter2: x' }, /^shop.live.yaml:2: /],
  [{ 'values.yaml': '- hunter2' }, /^shop.values.yaml:1: Values are a map/],
  [{ 'live.yaml': 'sops:\n    mac: ENC[hunter2]' }, /^shop.live.yaml: .*SOPS/],
  [chart('shop', {}, { kubeVersion: '<1.0.0' }), /^shop.Chart.yaml: The chart needs Kubernetes <1.0.0/],
])('an error points at its file and quotes no value: %#', async ([files, cause]) => {
  const all = shopChart({ 'live.yaml': 'a: 1\npassword: hunter2', ...files });
  const { errors } = await renderShop(all, { entry: 'helm: { valuesFiles: [live.yaml] }' });
  expect(errors).toEqual([expect.stringMatching(cause)]);
  expect(errors[0]).not.toContain('hunter2');
});

test('an error in a fetched chart names its template, at the line that asks for the chart', async () => {
  const charts = await repository();
  await charts.publish(chart('web', template('{{ .Values.db.host }}')));
  const entry = `helm: { chart: web, repository: "${charts.url}", version: 1.0.0 }`;
  const { errors } = await renderShop({}, { entry, hosts: [charts.host] });
  expect(errors).toEqual([expect.stringMatching(/^lockstep.yaml:5: web.templates.a.yaml:2: At .Values.db.host/)]);
});

test('what helm install accepts gives the same objects, and hand-written files stay strict', async () => {
  const repeated =
    'apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: one\n  labels:\n    a: first\n    a: last\n    blank:\ndata:\n  blank:\n';
  const crd = yaml(widgetDefinition('example.com'));
  const dependencies = ['left', 'right'].map((alias) => ({ name: 'sub', version: '1.0.0', alias }));
  const files = {
    'templates/one.yaml': repeated,
    'templates/twice.yaml': `${configMap('two', 'data: {v: a}\n')}---\n${configMap('two', 'data: {v: b}\n')}`,
  };
  const { objects, errors, warnings } = await renderShop(
    shopChart({ ...files, ...inFolder('charts/sub', chart('sub', { 'crds/widget.yaml': crd })) }, { dependencies }),
  );
  expect(errors).toEqual([]);
  expect(objects).toMatchObject([
    { kind: 'CustomResourceDefinition' },
    { metadata: { labels: { a: 'last', blank: '' } }, data: { blank: '' } },
    { data: { v: 'b' } },
  ]);
  expect(warnings).toEqual([expect.stringContaining('renders ConfigMap two in 2 ways')]);
  expect((await renderShop({ 'shop/one.yaml': repeated })).errors).toEqual([expect.stringContaining('duplicate')]);
});

test.each([
  ['a plain folder', {}],
  ['a kustomization', { 'shop/kustomization.yaml': `resources: [${[...Array(40).keys()].map((n) => `${n}.yaml`)}]\n` }],
])('files that are each within the alias limit are refused together, in %s', async (_, more) => {
  const list = (item) => `[${Array(10).fill(item)}]`;
  const data = `data:\n  a: &a ${list('x'.repeat(500))}\n  b: &b ${list('*a')}\n  c: &c ${list('*b')}\n  d: ${list('*c')}\n`;
  const files = Object.fromEntries([...Array(40).keys()].map((n) => [`shop/${n}.yaml`, configMap(`n${n}`, data)]));
  expect((await renderShop({ ...files, ...more })).errors).toEqual([
    expect.stringMatching(/aliases expand to more than 16 MiB. Split/),
  ]);
});

test('a key without a value is an empty text in every map of texts, and nowhere else', async () => {
  const set = `apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  selector: {matchLabels: {track: }, matchExpressions: }
  template: {spec: {nodeSelector: {pool: }}}
  volumeClaimTemplates: [{metadata: {labels: {tier: }}}]
---
{apiVersion: v1, kind: Service, metadata: {name: db}, spec: {selector: {track: }}}`;
  const { objects } = await renderShop(shopChart({ 'templates/db.yaml': set }));
  expect(Object.fromEntries(objects.map(({ kind, spec }) => [kind, spec]))).toEqual({
    Service: { selector: { track: '' } },
    StatefulSet: {
      selector: { matchLabels: { track: '' }, matchExpressions: null },
      template: { spec: { nodeSelector: { pool: '' } } },
      volumeClaimTemplates: [{ metadata: { labels: { tier: '' } } }],
    },
  });
});

test('a name follows the revision however a chart or its subchart reads it', async () => {
  const { manifests } = await renderShop(
    shopChart({
      'values.yaml': 'name: "value-{{ .Release.Revision }}"',
      'templates/value.yaml': configMap('{{ tpl .Values.name . }}'),
      'templates/with.yaml': configMap('with-{{ with .Release }}{{ .Revision }}{{ end }}'),
      'templates/steady.yaml': configMap('steady'),
      'charts/part/Chart.yaml': '{apiVersion: v2, name: part, version: 1.0.0}',
      'charts/part/templates/jobs/index.yaml': configMap('index-{{ index .Release "Revision" }}'),
    }),
  );
  const names = manifests.filter(({ isPerRevision }) => isPerRevision).map(({ object }) => object.metadata.name);
  expect(names.sort()).toEqual(['index-1', 'value-1', 'with-1']);
});
