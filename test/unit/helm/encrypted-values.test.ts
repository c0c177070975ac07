import { expect, test } from 'vitest';
import { keyring as keyringOf } from '../../../functions/adapters/keyring.ts';
import { Offline } from '../../../functions/manifests/remote/fetcher.ts';
import { chart, inFolder } from '../../sandbox/charts.ts';
import { ageKey, encrypted } from '../../sandbox/sops.ts';
import { configMap, header } from '../manifests/support.ts';
import { renderShop, shopChart, useHelm } from './support.ts';

useHelm();

const key = await ageKey();
const keyring = keyringOf({ ageKeys: async () => key.file, kmsKeysFor: () => [], remedy: 'Get the key.' });
const seal = (content) => encrypted('secrets.yaml', content, ['--age', key.recipient]);
const sealed = await seal('password: hunter2\npin: 4711\nenabled: true\nhost_unencrypted: db\n');

const render = (template, { secrets = sealed, files, entry = '', ...tools } = {}) =>
  renderShop(shopChart({ 'templates/a.yaml': template, 'secrets.yaml': secrets, ...files }), {
    entry: `helm: {valuesFiles: [secrets.yaml]}\n${entry}`,
    keyring,
    ...tools,
  });
const withData = (...lines) => configMap('a', `data:\n  plain: text\n  ${lines.join('\n  ')}\n`);
const masked = ({ manifests }) => manifests.flatMap(({ decrypted = [] }) => decrypted.map((path) => path.join('.')));

const everyForm = `{{- if .Values.enabled }}\n${withData(
  'url: {{ .Values.host_unencrypted }}://{{ .Values.password }}',
  'sum: {{ .Values.password | sha256sum | quote }}',
  'cut: {{ .Values.password | upper | trunc 3 }}',
  'pin: {{ .Values.pin | quote }}',
  'host: {{ .Values.host_unencrypted }}',
)}{{- end }}\n---\n${configMap('b', 'data: {flag: {{ .Values.enabled | quote }}}')}`;
const shaped = ['data.url', 'data.sum', 'data.cut', 'data.pin', 'data.flag'];

test('the chart gets the decrypted values, and whatever it makes of them is masked', async () => {
  const files = { 'values.schema.json': '{"properties": {"password": {"pattern": "^hunter"}}}' };
  const rendering = await render(everyForm, { files });
  expect(rendering).toMatchObject({ errors: [], warnings: [] });
  expect(rendering.objects[0].data).toMatchObject({ url: 'db://hunter2', cut: 'HUN', pin: '4711' });
  expect(masked(rendering)).toEqual(shaped);
  expect(rendering.quotesSecret(btoa('hunter2'))).toBe(true);
});

test('without a key, the chart gets placeholders, which are masked too', async () => {
  const secret = `${header('Secret', 'c')}data: {ready: {{ .Values.password }}}`;
  const rendering = await render(`${everyForm}\n---\n${secret}`, { keyring: undefined });
  expect(rendering).toMatchObject({
    errors: [],
    warnings: [expect.stringMatching(/^shop.secrets.yaml: .*placeholders/)],
  });
  expect(masked(rendering).sort()).toEqual([...shaped, 'data.ready'].sort());
  expect((await render('{{ if }}', { keyring: undefined })).errors).toEqual([expect.stringContaining('syntax')]);
});

test("a value is followed into a kustomization's chart, and through its replacements", async () => {
  const kustomization = `helmCharts: [{name: web, valuesFile: secrets.yaml}]
replacements:
- source: {name: a, fieldPath: data.word}
  targets: [{select: {name: a}, fieldPaths: [data.copy], options: {create: true}}]`;
  const web = chart('web', { 'templates/a.yaml': withData('word: {{ .Values.password }}') });
  const files = { 'kustomization.yaml': kustomization, 'secrets.yaml': sealed, ...inFolder('charts/web', web) };
  const rendering = await renderShop(inFolder('shop', files), { keyring });
  expect(rendering.objects[0].data.copy).toBe('hunter2');
  expect(masked(rendering)).toEqual(['data.copy', 'data.word']);
});

test('a chart that refuses stand-ins is still masked, and is not checked without a key', async () => {
  const guarded = (condition) =>
    `{{ if ${condition} }}{{ fail "no" }}{{ end }}\n${withData('word: {{ .Values.password }}')}`;
  expect(masked(await render(guarded('ne (len .Values.password) 7')))).toEqual(['data.word']);

  const optional = guarded('ne (.Values.password | default "hunter2") "hunter2"');
  expect(masked(await render(optional))).toEqual(['data.word']);

  const picky = guarded('ne .Values.password "hunter2"');
  const rendering = await render(picky);
  expect(masked(rendering)).toEqual(['data.plain', 'data.word']);
  expect(rendering.warnings).toEqual([expect.stringContaining('masks every field')]);
  await expect(render(picky, { keyring: undefined })).rejects.toBeInstanceOf(Offline);
});

const odd = (password) => seal(`password: ${JSON.stringify(password)}`);

test.for([
  ['a name', configMap('a-{{ .Values.password }}'), {}, /^shop.secrets.yaml:1: The chart makes a name/],
  ['a hash as a name', configMap('a{{ .Values.password | sha1sum }}'), {}, /^shop.templates.a.yaml.*secrets.yaml/],
  ['a key', withData('{{ .Values.password | upper }}: x'), {}, /makes a name, a key/],
  ['a label', configMap('a', '  labels: {a: {{ .Values.password }}}'), {}, /^shop.secrets.yaml:1: .*a label/],
  ['YAML', configMap('a', 'x:\n  {{ .Values.password }}'), { secrets: await odd('hunter2: a') }, /a key/],
  ['a stray quote', withData('{{ .Values.password }}'), { secrets: await odd('"hunter2') }, /not YAML/],
  ['a bad name', configMap('{{ .Values.password }}'), { secrets: await odd('hunter2/x') }, /may quote a secret/],
  ['a variable', withData('a: b'), { secrets: await odd(`\${hunter2}`), entry: 'substitute: {}' }, /dollar sign/],
  ['an edit by hand', withData('a: b'), { secrets: `extra_unencrypted: 1\n${sealed}` }, /MAC does not match/],
])('what cannot be masked or trusted is refused, and is not quoted: %s', async ([, template, options, cause]) => {
  const { errors, warnings } = await render(template, options);
  expect(errors).toEqual([expect.stringMatching(cause)]);
  expect([...errors, ...warnings].join()).not.toMatch(/hunter/i);
});
