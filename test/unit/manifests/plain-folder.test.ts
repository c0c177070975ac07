import { truncate } from 'node:fs/promises';
import { expect, test } from 'vitest';
import { localRenderer } from '../../../functions/adapters/local/renderer.ts';
import { folderCheckout } from '../../../functions/manifests/folder-checkout.ts';
import { limits } from '../../../functions/manifests/limits.ts';
import { renderStack } from '../../../functions/manifests/render.ts';
import { configMap, folderWith, header, link, render, stackAt } from './support.ts';

test('a stack is the YAML and JSON below its folder, hidden folders and lockstep.yaml aside', async () => {
  const { names, errors } = await render({
    'a.yaml': configMap('a'),
    'deep/er/b.Yml': configMap('b'),
    'z.json': '{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "z"}}',
    '.github/ci.yaml': 'on: push',
    'lockstep.yaml': 'stacks: []',
    'README.md': '# Shop',
  });
  expect({ names, errors }).toEqual({ names: ['a', 'b', 'z'], errors: [] });
});

test.each([
  [{ recursive: false }, ['a', 'b']],
  [{ exclude: ['b.yaml', './deep/er/'] }, ['e', 'a', 'c']],
  [{ exclude: ['*b.yaml', 'linked/*'] }, ['a', 'd']],
])('with %j, a stack is %j', async (entry, expected) => {
  const files = {
    'shop/a.yaml': configMap('a'),
    'shop/b.yaml': configMap('b'),
    'shop/deep/b.yaml': configMap('c'),
    'shop/deep/er/d.yaml': configMap('d'),
    'shop/linked': link('../common'),
    'common/e.yaml': configMap('e'),
  };
  expect(await render(files, { path: 'shop', entry })).toMatchObject({ names: expected, errors: [] });
});

test('a missing folder is no error', async () => {
  expect(await render({}, { path: 'apps/shop' })).toMatchObject({ folderGone: true, errors: [], manifests: [] });
});

test('all errors come at once, beside the sound objects', async () => {
  const { names, errors } = await render({
    'app.yaml': `${configMap('before')}---\na: [\n---\n${configMap('after')}`,
    'job.yaml': 'apiVersion: batch/v1\nkind: Job\nmetadata:\n  generateName: migrate-\n',
    'labels.yaml': configMap('labels', '  labels: [a]\n'),
    'nested/overlay.yaml': 'resources: []\n',
    'number.yaml': configMap('2024'),
    'partial.yaml': 'kind: Service\n',
    'values.yaml': '# chart\nreplicaCount: 2\n',
  });
  expect(names).toEqual(['before', 'after']);
  expect(errors).toEqual(
    [
      /^app.yaml:6: .*bracket/,
      /^job.yaml:4: generateName/,
      /^labels.yaml:5: metadata.labels must be a map/,
      /^nested.overlay.yaml:1: This is a kustomization/,
      /^number.yaml:4: metadata.name must be a string/,
      /^partial.yaml:1: apiVersion is missing/,
      /^partial.yaml:1: metadata.name is missing/,
      /^values.yaml:2: This is not a Kubernetes manifest/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
});

test.each([
  ['stringData: {pin: 739184}', /stringData.pin must be a string/],
  ['stringData: {config: {password: 739184}}', /stringData.config must be a string/],
  ['stringData: [pin=739184]', /stringData must be a map/],
  ['stringData: {pin:739184}', /A key in stringData/],
  ['data: {pin: "739184"}', /data.pin is not base64/],
])('a Secret with %s is refused without its value', async (body, expected) => {
  const { errors, names } = await render({ 'login.yaml': header('Secret', 'login') + body });
  expect({ errors, names }).toEqual({ errors: [expect.stringMatching(expected)], names: [] });
  expect(errors[0]).toMatch(/^login.yaml:5: Secret login: (?!.*739184)/);
});

test('a Secret may hold nulls and wrapped base64', async () => {
  const { errors } = await render({ 'a.yaml': `${header('Secret', 'a')}data:\n  a:\n  b: |\n    aGVs\n    bG8=\n` });
  expect(errors).toEqual([]);
});

test('a field is placed where it is written, or else at its nearest ancestor', async () => {
  const list = `kind: List
items:
  - apiVersion: v1
    kind: Pod
    metadata: &common
      name: web
    spec:
      containers:
        - name: a
        - <<: *common
          args: [
    one,
    two]
`;
  const { manifests } = await render({ 'app.yaml': `${configMap('first')}---\n${list}`.replaceAll('\n', '\r\n') });
  const lineOf = (...path) => manifests[1].placeOf(path).line;
  expect(manifests[1].placeOf()).toEqual({ file: 'app.yaml', line: 8 });
  expect(lineOf('spec', 'containers', 0, 'image')).toBe(14);
  expect(lineOf('spec', 'containers', 1, 'name')).toBe(11);
  expect(lineOf('spec', 'containers', 1, 'args', 1)).toBe(18);
});

test('links within the checkout are followed', async () => {
  const files = {
    current: link('apps/shop'),
    'apps/shop/one.yaml': link('../../common/one.txt'),
    'apps/shop/more': link('../../more/'),
    'common/one.txt': configMap('one'),
    'more/two.yaml': configMap('two'),
  };
  expect(await render(files, { path: 'current' })).toMatchObject({ names: ['one', 'two'], errors: [] });
});

test.each([
  [{ 'shop/a.yaml': link('../../outside.yaml') }, /^shop.a.yaml: .*leads out/],
  [{ 'shop/a.yaml': link('/outside.yaml') }, /^shop.a.yaml: .*leads out/],
  [{ shop: link('..') }, /^shop: .*leads out/],
  [{ 'shop/a.yaml': link('a.yaml') }, /^shop.a.yaml: .*loop/],
  [{ 'shop/again': link('.') }, /^shop.again: .*loop/],
  [{ 'shop/b': link('../b'), 'b/back': link('../shop') }, /^b.back: .*loop/],
  [{ 'shop/a.yaml': link('gone.yaml') }, /^shop.a.yaml: .*leads nowhere/],
  [{ shop: configMap('a') }, /^shop: A stack is a folder/],
  [{ 'shop/vendor/.git': '', '.gitmodules': '[submodule "v"]\n\tpath = shop/vendor\n' }, /^shop.vendor: .*submodule/],
])('%j is refused', async (files, expected) => {
  expect((await render(files, { path: 'shop' })).errors).toEqual([expect.stringMatching(expected)]);
});

test.each([
  ['an object', () => configMap('a', `data: {a: ${'x'.repeat(limits.objectCharacters)}}`), /larger than 3 MiB/],
  ['a document', () => configMap('a', `a: [${'1,'.repeat(limits.valuesInDocument)}]`), /more than 1000000 values/],
  ['a file', () => '---\n'.repeat(limits.documentsInFile + 1), /more than 50000 documents/],
  ['a stack', () => `---\n${configMap('a')}`.repeat(limits.objectsInStack + 1), /more than 20000 objects/],
])('%s past its limit is refused', async (_, text, expected) => {
  expect((await render({ 'a.yaml': text() })).errors).toEqual([expect.stringMatching(expected)]);
});

test.each([
  [1, limits.fileBytes + 1, /file is larger than 32 MiB/],
  [5, limits.fileBytes, /stack reads more than .* 128 MiB/],
])('%i files of %i bytes are refused unread', async (count, size, expected) => {
  const names = Array.from({ length: count }, (_, index) => `${index}.yaml`);
  const folder = await folderWith(Object.fromEntries(names.map((name) => [name, ''])));
  for (const name of names) await truncate(folder.file(name), size);
  const checkout = { ...folderCheckout(folder.path), read: () => Promise.reject(new Error('read')) };
  const { errors } = await renderStack(checkout, stackAt(''), { renderer: localRenderer() });
  expect(errors).toMatchObject([{ message: expect.stringMatching(expected) }]);
});
