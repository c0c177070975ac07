import { posix } from 'node:path';
import { describe, expect, test } from 'vitest';
import { localRenderer } from '../../../functions/adapters/local/renderer.ts';
import { Fetcher } from '../../../functions/manifests/remote/fetcher.ts';
import { aliasBomb, configMap, header, link, render } from './support.ts';

const web = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  template:
    spec:
      containers:
        - name: main
          image: web:1.0
`;
const builtin = (kind, rest) => `apiVersion: builtin\nkind: ${kind}\nmetadata: {name: plugin}\n${rest}\n`;

test('an overlay is built from its inputs alone, and traced back to them', async () => {
  const seen = [];
  const renderer = (request) => {
    seen.push(...request.files.keys());
    return localRenderer()(request);
  };
  const files = {
    'base/kustomization.yml': '\ufeffresources:\r\n- web.yaml\r\n',
    'base/web.yaml': web,
    'base/unlisted.yaml': configMap('unlisted'),
    'parts/kustomization.yaml': 'kind: Component\nimages: [{name: web, newTag: "2.0"}]',
    'shop/kustomization.yaml': `namePrefix: shop-
resources: [../base, lookalike.yaml]
components: [../parts]
patches: [{path: sidecar.yaml}]
secretGenerator:
  - {name: login, envs: [login.env], files: [key=key.bin]}
`,
    'shop/lookalike.yaml': configMap('fixed-2748f727mg'),
    'shop/sidecar.yaml': web.replace('main', 'proxy').replace('web:1.0', 'proxy:1'),
    'shop/login.env': 'USER=app\r\n',
    'shop/key.bin': Buffer.from([0xff, 0xfe]),
  };
  const { manifests, errors } = await render(files, { path: 'shop', renderer });
  const [lookalike, secret, deployment] = manifests;

  expect(errors).toEqual([]);
  expect(seen.sort()).toEqual(
    Object.keys(files)
      .filter((path) => !path.includes('unlisted'))
      .sort(),
  );
  expect(lookalike.generatedFrom).toBeUndefined();
  expect(secret).toMatchObject({ generatedFrom: 'shop-login', object: { data: { USER: 'YXBw', key: '//4=' } } });
  expect(deployment.object.metadata).toEqual({ name: 'shop-web' });
  expect(deployment.object.spec.template.spec.containers.map(({ image }) => image)).toEqual(['proxy:1', 'web:2.0']);

  const image = (index) => deployment.placeOf(['spec', 'template', 'spec', 'containers', index, 'image']);
  expect(image(0)).toEqual({ file: 'shop/sidecar.yaml', line: 10 });
  expect(image(1)).toEqual({ file: 'base/web.yaml', line: 10 });
  expect(secret.placeOf(['data'])).toEqual({ file: 'shop/kustomization.yaml', line: 6 });
});

const asJson = (name) => JSON.stringify({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name } }, null, '\t');

test.each([
  ['lines that end in CR', `${configMap('a')}---\n${configMap('b')}`.replaceAll('\n', '\r')],
  ['three dots', `${configMap('a')}...\n${configMap('b')}...\n`],
  ['one JSON object after another', `${asJson('a')}\n${asJson('b')}`],
])('no document is lost to %s', async (_, text) => {
  const rendering = await render({ 'kustomization.yaml': 'resources: [a.yaml]', 'a.yaml': text });
  expect(rendering).toMatchObject({ names: ['a', 'b'], errors: [] });
});

test('built-in plugins work from a file, a folder and inline, with the files that they name', async () => {
  const inline = JSON.stringify(builtin('ConfigMapGenerator', 'files: [note.txt]'));
  const { objects, errors } = await render({
    'kustomization.yaml': `resources: [web.yaml]\ngenerators: [${inline}]\ntransformers: [label.yaml, plugins]`,
    'web.yaml': web,
    'note.txt': 'hello',
    'label.yaml': builtin(
      'LabelTransformer',
      'labels: {live: yes}\nfieldSpecs: [{path: metadata/labels, create: true}]',
    ),
    'plugins/kustomization.yaml': 'resources: [scale.yaml]',
    'plugins/scale.yaml': builtin('PatchTransformer', 'path: scale.json\ntarget: {kind: Deployment}'),
    'scale.json': '[{"op": "add", "path": "/spec/replicas", "value": 3}]',
  });
  expect(errors).toEqual([]);
  expect(objects).toMatchObject([
    { data: { 'note.txt': 'hello' } },
    { metadata: { labels: { live: 'yes' } }, spec: { replicas: 3 } },
  ]);
});

test('a linked base counts its paths from where it really is, and a linked file works', async () => {
  const files = {
    'shop/kustomization.yaml': 'resources: [base, one.yaml]',
    'shop/base': link('../lib/base'),
    'shop/one.yaml': link('../lib/one.yaml'),
    'lib/one.yaml': configMap('one'),
    'lib/base/kustomization.yaml': 'resources: [../common]',
    'lib/common/Kustomization': 'resources: [user@two.yaml]',
    'lib/common/user@two.yaml': configMap('two'),
  };
  expect(await render(files, { path: 'shop' })).toMatchObject({ names: ['one', 'two'], errors: [] });
});

test('files outside the folder are built as if they were inside, and keep their own places', async () => {
  const build = (from) => {
    const kustomization = `resources: [${from}web.yaml]
patches: [{path: ${from}image.yaml}]
transformers: [${from}scale.yaml]
configMapGenerator: [{name: a, files: [${from}note.txt, other=${from}more/note.txt], envs: [${from}a.env]}]`;
    const files = {
      'web.yaml': web,
      'image.yaml': web.replace('web:1.0', 'web:2.0'),
      'scale.yaml': builtin('PatchTransformer', `path: ${from}scale.json\ntarget: {kind: Deployment}`),
      'scale.json': '[{"op": "add", "path": "/spec/replicas", "value": 3}]',
      'note.txt': 'one',
      'more/note.txt': 'two',
      'a.env': 'A=b',
    };
    const placed = Object.entries(files).map(([name, text]) => [posix.join('shop', from, name), text]);
    return render({ 'shop/kustomization.yaml': kustomization, ...Object.fromEntries(placed) }, { path: 'shop' });
  };
  const [inside, outside] = await Promise.all([build(''), build('../lib/')]);
  expect(outside).toMatchObject({ errors: [], objects: inside.objects });
  expect(outside.objects).toMatchObject([{ data: { 'note.txt': 'one', other: 'two' } }, { spec: { replicas: 3 } }]);
  const image = outside.manifests[1].placeOf(['spec', 'template', 'spec', 'containers', 0, 'image']);
  expect(image).toEqual({ file: 'lib/image.yaml', line: 10 });
});

test.each(['', 'shop/'])(
  'the plain folder "%s" includes what its subfolders with a kustomization build',
  async (top) => {
    const files = {
      [`${top}a.yaml`]: configMap('a'),
      [`${top}deep/web/kustomization.yaml`]: 'namePrefix: built-\nresources: [b.yaml]',
      [`${top}deep/web/b.yaml`]: configMap('b'),
      [`${top}deep/web/unlisted.yaml`]: configMap('unlisted'),
      [`${top}old/kustomization.yaml`]: 'resources: [gone.yaml]',
      [`${top}older/kustomization.yaml`]: 'resources: [gone.yaml]',
    };
    const rendering = await render(files, { path: top.slice(0, -1), entry: { exclude: ['old', 'older/*'] } });
    expect(rendering).toMatchObject({ names: ['a', 'built-b'], errors: [] });
    expect(rendering.manifests[0].placeOf()).toEqual({ file: `${top}a.yaml`, line: 1 });
  },
);

describe('refused before kustomize runs', () => {
  const renderer = () => Promise.reject(new Error('kustomize was started'));
  const noHosts = { fetcher: new Fetcher({ hosts: [] }), repositories: { isGitHub: () => false } };
  const refusalsOf = async (kustomization, files = {}) =>
    (await render({ 'shop/kustomization.yaml': kustomization, ...files }, { path: 'shop', renderer, ...noHosts }))
      .errors;
  const viaPlugin = (kind, field) => `transformers: [${JSON.stringify(builtin(kind, field))}]`;

  test.each([
    ...'resources bases components crds configurations generators transformers validators patchesStrategicMerge Resources'
      .split(' ')
      .map((field) => `${field}: [PATH]`),
    ...['patches', 'patchesJson6902', 'replacements'].map((field) => `${field}: [{path: PATH}]`),
    ...['files: [PATH]', 'files: [key=PATH]', 'envs: [PATH]', 'env: PATH', 'fileſ: [PATH]'].flatMap((field) => [
      `configMapGenerator: [{name: a, ${field}}]`,
      `secretGenerator: [{name: a, ${field}}]`,
      viaPlugin('SecretGenerator', field),
    ]),
    'openapi: {path: PATH}',
    viaPlugin('PatchTransformer', 'path: PATH'),
    viaPlugin('PatchJson6902Transformer', 'path: PATH'),
    viaPlugin('PatchStrategicMergeTransformer', 'paths: [PATH]'),
    viaPlugin('ReplacementTransformer', 'replacements: [{path: PATH}]'),
    viaPlugin('ValueAddTransformer', 'targetFilePath: PATH'),
  ])('nothing from another host or outside the checkout through %s', async (kustomization) => {
    for (const [path, cause] of [
      ['https://example.invalid/a.yaml', /:1: Lockstep may not fetch from example.invalid/],
      ['../../outside', /:1: This path leads out/],
      ['/outside', /:1: This path leads out/],
      ['out', /^shop.out: This symbolic link leads out/],
    ]) {
      const errors = await refusalsOf(kustomization.replace('PATH', path), { 'shop/out': link('../..') });
      expect(errors).toEqual([expect.stringMatching(cause)]);
    }
  });

  test.each([
    ['resources: ["example.invalid/team/repo?ref=v1"]', {}, /remote base/],
    ['resources: ["git@example.invalid:team/repo"]', {}, /remote base/],
    ['helmChartInflationGenerator: [{chartName: a}]', {}, /lists under helmCharts/],
    ['generators: [run.yaml]', { 'shop/run.yaml': header('Exec', 'a') }, /^shop.run.yaml:2: .*no exec or container/],
    ['transformers: [p]', { 'shop/p/kustomization.yaml': 'patches: []' }, /may not use patches/],
    ['resource: [a.yaml]', {}, /Did you mean "resources"/],
    ['resources: [a.yaml]', {}, /:1: shop.a.yaml does not exist/],
    ['resources: [../b]', { 'b/a.yaml': web }, /has no kustomization.yaml/],
    ['resources: [../b]', { 'b/kustomization.yaml': 'resources: [../shop]' }, /^b.kustomization.yaml:1: .*cycle/],
    ['resources: []', { 'shop/kustomization.yml': '' }, /Keep only one/],
    ['crds: [b/kustomization.yaml]', { 'shop/b/kustomization.yaml': '' }, /named as a kustomization/],
    ['resources: [a.yaml]', { 'shop/a.yaml': Buffer.from('a: é', 'latin1') }, /^shop.a.yaml: .*not UTF-8/],
    ['generators: [a.yaml]', { 'shop/a.yaml': 'kind: ksops' }, /^shop.a.yaml:1: Lockstep decrypts SOPS files itself/],
    ['resources: [a.yaml]', { 'shop/a.yaml': web + aliasBomb }, /^shop.a.yaml.*aliases/],
    [`patches: [{patch: ${JSON.stringify(aliasBomb)}}]`, {}, /aliases/],
  ])('%s', async (kustomization, files, expected) => {
    expect(await refusalsOf(kustomization, files)).toEqual([expect.stringMatching(expected)]);
  });
});

const jsonPatch = (operation) =>
  `patches: [{target: {kind: Deployment}, patch: ${JSON.stringify(`- {${operation}, value: hunter2}`)}}]`;
const mergePatch = (text) => `patches: [{patch: ${JSON.stringify(text)}}]`;

test.each([
  ['secretGenerator: [{name: a, literals: [hunter2]}]', /:2: A literal is not of the form key=value/],
  ['secretGenerator: [{name: a, literals: [a: hunter2]}]', /:2: A literal is read as a map/],
  ['secretGenerator: [{name: a, literals: [a=hunter2, a=b]}]', /:2: .*same key twice/],
  ['secretGenerator: [{name: a, files: [a=hunter2]}]', /:2: This file does not exist/],
  ['secretGenerator: [{name: a, literal: [a=hunter2]}]', /:2: .*no field "literal"/],
  ['secretGenerator: [{name: a, behavior: merge}]', /:2: No base has a "a"/],
  ['images: [{name: web, newTag: 1.2}]', /:2: newTag takes text/],
  ['bases: [web.yaml]', /Deployment\/web is declared twice/],
  ['replicas: [{name: wbe, count: 1}]', /:2: replicas names "wbe"/],
  ['replacements: [{source: {kind: Job}, targets: [{select: {kind: Pod}}]}]', /:2: A replacement's source, Job,/],
  [mergePatch(configMap('gone', 'data: {a: hunter2}')), /:2: A patch is for ConfigMap\/gone/],
  [mergePatch('password: hunter2'), /:2: A patch is neither/],
  [mergePatch(web.replace(/containers:.*/s, 'containers: {a: hunter2}')), /:2: .*YAML Sequence/],
  [jsonPatch('op: add, path: /spec/a/b'), /:2: A JSON patch cannot reach \/spec\/a\/b/],
  [jsonPatch('op: remove, path: /spec/a'), /:2: A JSON patch cannot reach \/spec\/a/],
  [jsonPatch('op: test, path: /kind'), /:2: A JSON patch tests \/kind/],
  [jsonPatch('op: put, path: /kind'), /:2: .*unknown op/],
  [
    jsonPatch('op: add, path: /a').replace('kind: Deployment', 'labelSelector: hunter2 !'),
    /: kustomize cannot build this.*kubectl kustomize/,
  ],
  ['bases: [broken.yaml]', /^base.broken.yaml:6: A quote/],
  ['bases: [values.yaml]', /^base.values.yaml:1: This is not a Kubernetes manifest/],
  ['bases: [login.yaml]', /^base.login.yaml:5: Secret login: stringData.a must be a string/],
])(
  "kustomize's refusal of %s is explained, in the base that caused it, and quotes no value",
  async (line, expected) => {
    const { errors } = await render({
      'kustomization.yaml': 'resources: [base]',
      'base/kustomization.yaml': `resources: [web.yaml]\n${line}`,
      'base/web.yaml': web,
      'base/broken.yaml': `${header('Secret', 'login')}stringData:\n  a: "hunter2\n`,
      'base/values.yaml': 'password: hunter2',
      'base/login.yaml': `${header('Secret', 'login')}stringData: {a: [hunter2]}`,
    });
    expect(errors).toEqual([expect.stringMatching(expected)]);
    expect(errors[0]).toMatch(/^base\/(?!.*hunter2)/s);
  },
);
