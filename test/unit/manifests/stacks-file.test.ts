import { expect, test } from 'vitest';
import { z } from 'zod';
import { operatorConfig } from '../../../functions/config/operator.ts';
import { stacksFile } from '../../../functions/config/stacks.ts';
import { folderCheckout } from '../../../functions/manifests/folder-checkout.ts';
import { readStacks } from '../../../functions/manifests/stacks-file.ts';
import { readYamlFile } from '../../../functions/manifests/yaml-file.ts';
import shipped from '../../../lockstep.schema.json' with { type: 'json' };
import { folderWith } from './support.ts';

const stacksIn = async (files) => readStacks(folderCheckout((await folderWith(files)).path));
const read = (text, files = {}) => stacksIn({ 'lockstep.yaml': text, ...files });

test('no file is no error, but a misnamed one is', async () => {
  expect(await stacksIn({})).toBeUndefined();
  await expect(stacksIn({ 'lockstep.yml': '' })).rejects.toThrow('lockstep.yml: Lockstep reads only lockstep.yaml');
});

test('values are read as people mean them', async () => {
  const stacks = await read(`\ufeffstacks:\r
  - &first {name: no, path: ./, cluster: 1.10, apply: off, required: no, healthTimeout: 0900, namespace: }\r
  - {name: 2024, path: apps\\shop/, dependsOn: [no], <<: *first}`);
  const shared = { cluster: '1.10', apply: 'off', required: false, healthTimeout: 900, namespace: 'default' };
  expect(stacks).toMatchObject([
    { ...shared, name: 'no', path: '', dependsOn: [] },
    { ...shared, name: '2024', path: 'apps/shop', dependsOn: ['no'] },
  ]);
});

test("a stack's own values win over merged ones, wherever << stands", async () => {
  const stacks = await read(`stacks:
  - &first {name: a, path: a, cluster: c, helm: {values: {replicas: 1}}}
  - {name: b, helm: {values: {replicas: 2}}, <<: *first}`);
  expect(stacks.map(({ helm }) => helm.values)).toEqual([{ replicas: 1 }, { replicas: 2 }]);
});

test('a pattern declares a stack for each folder', async () => {
  const folders = ['cart/env-staging', 'cart/env-live', 'web/env-staging', 'web/other', '.hidden/env-staging'];
  const stacks = await read(
    `stacks:
  - {name: "{1}-{2}", path: apps/*/env-*, cluster: "{2}", namespace: "{1}", dependsOn: ["crds-{2}"]}
  - {name: crds-live, path: crds, cluster: live, dependsOn: ["*-staging"]}
  - {name: crds-staging, path: crds, cluster: staging}`,
    { ...Object.fromEntries(folders.map((folder) => [`apps/${folder}/a.yaml`, ''])), 'apps/web/env-file': '' },
  );
  expect(stacks.slice(0, 4)).toMatchObject([
    { name: 'cart-live', path: 'apps/cart/env-live', cluster: 'live', namespace: 'cart', dependsOn: ['crds-live'] },
    { name: 'cart-staging', dependsOn: ['crds-staging'] },
    { name: 'web-staging' },
    { name: 'crds-live', dependsOn: ['cart-staging', 'web-staging', 'crds-staging'] },
  ]);
});

test('all problems come at once, each with its line', async () => {
  const error = await read(
    `stacks:
  - {name: a, path: a, cluster: c, depends_on: [b], colour: red}
  - {name: b, path: ../b, cluster: c, dependsOn: [a, shpo]}
  - {name: shop, path: s, cluster: c, apply: always, required: maybe}
  - {name: b, path: b}
  - {name: x, path: x, cluster: c, dependsOn: [y]}
  - {name: y, path: y, cluster: c, dependsOn: [x]}
  - {name: same, path: apps/*, cluster: "{2}"}
  - {name: "{1}", path: apps/*, cluster: c}`,
    { 'apps/one/a.yaml': '', 'apps/my app/a.yaml': '' },
  ).catch((error) => error);
  expect(error.message.split('\n')).toEqual(
    [
      /^lockstep.yaml:2: "depends_on" is not a known key. Did you mean "dependsOn"\?/,
      /:2: "colour" is not a known key. The keys here are name, path/,
      /:3: path: .*inside the repository/,
      /:3: dependsOn: no stack is named "shpo". Did you mean "shop"\?/,
      /:4: apply: write one of auto, manual, off/,
      /:4: required: write true or false/,
      /:5: cluster: this key is required/,
      /:5: name: two stacks are named "b".* line 3/,
      /:6: dependsOn: x → y → x is a cycle/,
      /:8: cluster: \{2\} stands for a \*/,
      /:8: name: two stacks are named "same". Put \{1\}/,
      /:9: name: the folder apps.my app/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
});

test.each([
  ['', /:1: stacks: this key is required/],
  ['- name: a', /:1: The file: write a map/],
  ['stacks: []\n---\nstacks: []', /:3: A second document/],
  ['stacks:\n  - name: {1}\n    path: a/*\n    cluster: c', /:2: name: .*quote/],
  ['stacks: [{name: a, path: a, cluster: c, namespace: My Shop}]', /:1: namespace: "My Shop" cannot name/],
  ['stacks:\n  - name: {1}-live\n    path: a/*', /:2: .*quote/],
])('%j is refused', (text, expected) => expect(read(text)).rejects.toThrow(expected));

test("the operator's configuration is read in the same way, through its unions", () => {
  const config = (cluster) =>
    Buffer.from(`repositories: [{name: a/b, clusters: [{name: no}]}]\ndriftMinutes: 5\nclusters:\n  no: ${cluster}`);
  expect(readYamlFile(config('{context: 1}'), 'serve.yaml', operatorConfig)).toMatchObject({
    driftMinutes: 5,
    clusters: { no: { context: '1' } },
  });
  expect(() => readYamlFile(config('{eks: {name: a, regoin: b}}'), 'serve.yaml', operatorConfig)).toThrow(
    'serve.yaml:4: "regoin" is not a known key. Did you mean "region"?',
  );
  expect(() => readYamlFile(config('{contxt: a}'), 'serve.yaml', operatorConfig)).toThrow('Did you mean "context"?');
});

test.each([
  ['[{name: a/b, clusters: [{name: c}]}, {name: A/b, clusters: [{name: c}]}]', '{context: c}', /"A.b" is listed twice/],
  ['[{name: a/b, clusters: [{name: c}, {name: c, namespaces: [a]}]}]', '{context: c}', /"c" is listed twice/],
  ['[{name: a/b, clusters: [{name: c}]}]', '{secret: s, server: "example.com:6443"}', /:2: server: .*https/],
  ['[{name: a/b, clusters: [{name: c}]}]', '{secret: s, certificateAuthority: x}', /:2: .*only with server/],
])('an operator may not write %s with %s', (repositories, cluster, cause) => {
  const text = `repositories: ${repositories}\nclusters: {c: ${cluster}}`;
  expect(() => readYamlFile(Buffer.from(text), 'serve.yaml', operatorConfig)).toThrow(cause);
});

test('lockstep.schema.json is current; `npm run generate` renews it', () => {
  expect(shipped).toEqual(z.toJSONSchema(stacksFile, { io: 'input', target: 'draft-7' }));
});
