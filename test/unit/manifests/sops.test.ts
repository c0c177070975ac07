// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are Flux's variables
import { load } from 'js-yaml';
import { expect, test } from 'vitest';
import { keyring as keyringOf } from '../../../functions/adapters/keyring.ts';
import { localRenderer } from '../../../functions/adapters/local/renderer.ts';
import { ageKey, encrypted, onlySecretValues } from '../../sandbox/sops.ts';
import { configMap, header, render } from './support.ts';

const [key, otherKey] = await Promise.all([ageKey(), ageKey()]);
const holding = (text) => keyringOf({ ageKeys: async () => text, kmsKeysFor: () => [], remedy: 'Get the key.' });
const keyring = holding(`${otherKey.file}AGE-SECRET-KEY-BROKEN\n${key.file}`);
const seal = (name, content, options = onlySecretValues) =>
  encrypted(name, content, ['--age', key.recipient, ...options]);
const secret = (name, values) => `${header('Secret', name)}stringData:\n${values}`;
const login = await seal('login.yaml', secret('login', '  password: hunter2\n  user: shopkeeper\n'));
const decoded = (base64) => Buffer.from(base64, 'base64').toString();

test.each([false, true])(
  'types, comments and key order survive, with mac_only_encrypted: %s',
  async (onlyEncrypted) => {
    const spec = `spec:
  # a comment
  z: [1, 2.5, true, null, "", 9007199254740993]
  "7": é
  list:
    # a comment in a list
    - {a: hunter2}
plain: {on: yes, flag: false, size: 10}
`;
    const file = await seal('a.yaml', `${header('Widget', 'a')}${spec}---\n${header('Widget', 'b')}spec: x`, [
      '--encrypted-regex',
      '^spec$',
      ...(onlyEncrypted ? ['--mac-only-encrypted'] : []),
    ]);
    const { manifests, objects, errors } = await render({ 'a.yaml': `${file}---\n${login}` }, { keyring });
    expect(errors).toEqual([]);
    expect(objects.map(({ spec, stringData }) => spec ?? stringData)).toEqual([
      { z: [1, 2.5, true, null, '', 9007199254740993n], 7: 'é', list: [{ a: 'hunter2' }] },
      'x',
      { password: 'hunter2', user: 'shopkeeper' },
    ]);
    expect(objects.some((object) => 'sops' in object)).toBe(false);
    expect(manifests[0].decrypted.map((path) => path.join('.')).sort()).toEqual(
      ['7', 'list.0.a', 'z.0', 'z.1', 'z.2', 'z.5'].map((path) => `spec.${path}`),
    );
  },
);

const copy = (fieldPath, options) =>
  `resources: [login.yaml, page.yaml]\nreplacements:\n- ${JSON.stringify({
    source: { kind: 'Secret', fieldPath: 'stringData.password' },
    targets: [{ select: { kind: 'ConfigMap' }, fieldPaths: [fieldPath], options: { create: true, ...options } }],
  })}\n`;
const copied = (...how) => ({
  'kustomization.yaml': copy(...how),
  'login.yaml': login,
  'page.yaml': configMap('page', 'data: {url: "user@host"}'),
});

test('a value is decrypted and marked wherever kustomize puts it, and kustomize never sees it', async () => {
  const seen = [];
  const renderer = (request) => {
    seen.push(...[...request.files.values()].map((bytes) => Buffer.from(bytes).toString()));
    return localRenderer()(request);
  };
  const files = copied('data.url', { delimiter: '@', index: 0 });
  files['kustomization.yaml'] += 'patches: [{path: patch.yaml}]\n';
  files['patch.yaml'] = await seal('patch.yaml', configMap('page', 'data: {pin: "739184"}'));
  const { manifests } = await render(files, { keyring, renderer });
  const page = manifests.find(({ object }) => object.kind === 'ConfigMap');
  expect(page.object.data).toEqual({ url: 'hunter2@host', pin: '739184' });
  expect(page.decrypted.map(String).sort()).toEqual(['data,pin', 'data,url']);
  expect(seen.join()).toContain('ENC[');
  expect(seen.join()).not.toMatch(/hunter2|739184|AGE-SECRET/);
});

test.each([
  'metadata.name',
  'metadata.namespace',
  'kind',
  'metadata.labels.a',
  'metadata.annotations.[lockstep.dev/prune]',
])('a value may not land in %s', async (fieldPath) => {
  const { errors, objects } = await render(copied(fieldPath), { keyring });
  expect(errors).toEqual([expect.stringContaining('An encrypted value cannot be')]);
  expect(objects.map(({ kind }) => kind)).toEqual(['Secret']);
  expect(errors[0]).not.toContain('hunter2');
});

test("a secretGenerator's encrypted env files and whole files are decrypted", async () => {
  const binary = Buffer.from([0, 255, 254, 10]);
  const [one, two, yaml, json, blob] = await Promise.all([
    seal('one.env', '# note\nONE=a=b\\nc\n', []),
    seal('two.env', 'TWO=2\n', []),
    seal('values.yaml', 'db:\n  port: 5432\n', []),
    seal('auth.json', '{"auths": ["x"]}', []),
    seal('key.bin', binary, []),
  ]);
  const generator = '{name: a, envs: [one.env, two.env], files: [values.yaml, auth.json, key.bin, two.env]}';
  const files = { 'one.env': one, 'two.env': two, 'values.yaml': yaml, 'auth.json': json, 'key.bin': blob };
  const { objects, errors } = await render(
    { ...files, 'kustomization.yaml': `secretGenerator: [${generator}]` },
    { keyring },
  );
  expect(errors).toEqual([]);
  const { data } = objects[0];
  expect(Object.keys(data).sort()).toEqual(['ONE', 'TWO', 'auth.json', 'key.bin', 'two.env', 'values.yaml']);
  expect([data.ONE, data.TWO, data['two.env']].map(decoded)).toEqual(['a=b\nc', '2', 'TWO=2\n']);
  expect(load(decoded(data['values.yaml']))).toEqual({ db: { port: 5432 } });
  expect(JSON.parse(decoded(data['auth.json']))).toEqual({ auths: ['x'] });
  expect(data['key.bin']).toBe(binary.toString('base64'));
});

test('an encrypted variable is marked where it lands, is used only whole, and is not itself searched', async () => {
  const files = {
    'variables.yaml': await seal('a.yaml', secret('variables', '  DOMAIN: hunter2${X}\n')),
    'shop/a.yaml': configMap('a', 'data:\n  host: www.${DOMAIN}\n  other: x\n'),
    'shop/b.yaml': configMap('b', 'data:\n  host: ${DOMAIN:0:3}\n'),
    'shop/c.yaml': configMap('c', 'data:\n  ${DOMAIN}: x\n'),
  };
  const { manifests, errors } = await render(files, {
    path: 'shop',
    keyring,
    entry: { substituteFrom: ['variables.yaml'] },
  });
  expect(manifests).toMatchObject([{ object: { data: { host: 'www.hunter2${X}' } }, decrypted: [['data', 'host']] }]);
  expect(errors).toEqual([
    expect.stringMatching(/^shop.b.yaml:6: The variable DOMAIN is encrypted/),
    expect.stringMatching(/^shop.c.yaml:5: An encrypted value cannot be a key/),
  ]);
});

const [password, user] = login.match(/ENC\[.*\]/g);

test.each([
  ['a changed value', login.replace(',data:', ',data:AAAA'), /^login.yaml:6: This encrypted value was changed/],
  ['a moved value', login.replace(password, user), /^login.yaml:6: This encrypted value was changed or moved/],
  ['a cut value', login.replace(password, password.slice(0, 30)), /^login.yaml:6: This encrypted value is damaged/],
  ['a value in plain text', login.replace(password, 'mine'), /^login.yaml: .*MAC does not match/],
  ['a changed name', login.replace('name: login', 'name: other'), /^login.yaml: .*MAC does not match/],
  ['a lost sops section', login.replace(/^sops:.*/ms, ''), /^login.yaml:6: .*not from a SOPS file/],
  ['another kind of key', login.replace('    age:', '    pgp:'), /^login.yaml: Lockstep decrypts with age or AWS KMS/],
])('%s names the file', async (_, file, cause) => {
  const { errors, objects } = await render({ 'login.yaml': file }, { keyring });
  expect([objects, errors]).toEqual([[], [expect.stringMatching(cause)]]);
});

test('a missing key names the file and the key, and without a keyring there is only a warning', async () => {
  expect((await render({ 'login.yaml': login }, { keyring: holding(otherKey.file) })).errors).toEqual([
    `login.yaml: No key opens this file, which is encrypted for ${key.recipient}. Get the key.`,
  ]);
  expect(await render({ 'login.yaml': login })).toMatchObject({
    names: ['login'],
    errors: [],
    warnings: [expect.stringMatching(/^login.yaml: Its encrypted values were not checked/)],
  });
});

test('without a keyring, a kind of key that cannot work is still an error', async () => {
  const { errors } = await render({ 'login.yaml': login.replace('    age:', '    azure_kv:') });
  expect(errors).toEqual([expect.stringMatching(/^login.yaml: Lockstep decrypts with age or AWS KMS/)]);
});

test('what is meant to reach the cluster encrypted stays so', async () => {
  const optOut = '  annotations: {kustomize.toolkit.fluxcd.io/decrypt: Disabled}\ndata: {a: b}';
  const files = {
    'a.yaml': await seal('a.yaml', configMap('a', optOut)),
    'b.yaml': configMap('b', `data: {file: ${JSON.stringify(login)}}`),
  };
  const { objects } = await render(files, { keyring });
  expect(objects).toMatchObject([
    { data: { a: expect.stringMatching(/^ENC\[/) }, sops: {} },
    { data: { file: login } },
  ]);
});

test.each([
  ['in a list', configMap('a', `args: [[{b: ${JSON.stringify(password)}}]]`), /not from a SOPS file/],
  ['as a key', configMap('a', `data: {${JSON.stringify(password)}: b}`), /cannot be a key/],
  ['in base64', `${header('Secret', 'a')}data: {b: ${btoa(password)}}`, /not from a SOPS file/],
])('a lone encrypted value %s never passes for plain text', async (_, file, cause) => {
  const { errors, objects } = await render({ 'a.yaml': file }, { keyring });
  expect([objects, errors]).toEqual([[], [expect.stringMatching(cause)]]);
});
