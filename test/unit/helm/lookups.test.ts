import { describe, expect, test } from 'vitest';
import { configMap, header } from '../manifests/support.ts';
import { renderShop, shopChart, useHelm } from './support.ts';

useHelm();

const password = 'plum-and-walnut';
const encode = (text) => Buffer.from(text).toString('base64');
const live = (kind, name, rest = {}, metadata = {}) => ({
  apiVersion: 'v1',
  kind,
  metadata: { name, namespace: 'shop', ...metadata },
  ...rest,
});
const secret = (name, data, metadata) =>
  live('Secret', name, { data: Object.fromEntries(Object.entries(data).map(([k, v]) => [k, encode(v)])) }, metadata);
const lookup = (kind, name) => `(lookup "v1" "${kind}" .Release.Namespace "${name}")`;
const read = (name, key) => `dig "data" "${key}" "" ${lookup('Secret', name)} | b64dec`;
const settings = (value) => configMap('settings', `data:\n  value: ${value}\n`);
const asksFor = (pattern) => expect.stringContaining(`lookup: [${pattern}]`);

/** Renders against a cluster that holds `objects`. The stack has applied them if `applied` is set. */
function render(files, { objects = [], listed = [], ignore = [], applied = false, values = {} } = {}) {
  const find = async ({ kind, name }) =>
    structuredClone(objects.filter((each) => each.kind === kind && (!name || each.metadata.name === name)));
  const entry = `namespace: shop\nignore: ${JSON.stringify(ignore)}\nhelm: ${JSON.stringify({ lookup: listed, values })}`;
  return renderShop(shopChart(files), { entry, lookups: { find, isApplied: async () => applied, trusted: listed } });
}
const named = ({ manifests }, name) => manifests.find(({ object }) => object.metadata.name === name);
const settingOf = (rendering) => named(rendering, 'settings')?.object.data.value;

describe('an object that is rendered only while it is missing', () => {
  const files = {
    'templates/once.yaml': `{{ if not ${lookup('Secret', 'once')} }}\n${header('Secret', 'once')}---\n${configMap('companion')}{{ end }}`,
  };
  const objects = [secret('once', { word: password })];

  test.each([[[]], [['Secret/shop/*']]])('stays declared once it is applied, with the list %j', async (listed) => {
    const { names, errors } = await render(files, { objects, listed, applied: true });
    expect({ names: names.sort(), errors }).toEqual({ names: ['companion', 'once'], errors: [] });
  });

  test("is left alone if it is someone else's", async () => {
    expect(await render(files, { objects, listed: ['Secret/shop/once'] })).toMatchObject({ names: [], errors: [] });
    expect((await render(files, { objects })).errors).toEqual([asksFor('Secret/shop/once')]);
  });

  test('is still found by a file that reads it', async () => {
    const both = { ...files, 'templates/settings.yaml': settings(`"{{ ${read('once', 'word')} }}"`) };
    const rendering = await render(both, { objects, listed: ['Secret/shop/once'], applied: true });
    expect(rendering.names).toContain('once');
    expect(settingOf(rendering)).toBe(password);
    expect(named(rendering, 'settings').decrypted).toContainEqual(['data', 'value']);
    expect((await render(both, { objects, applied: true })).errors).toEqual([asksFor('Secret/shop/once')]);
  });
});

describe('a lookup that goes through tpl', () => {
  const call = `{{ ${read('db', 'word')} }}`;
  const objects = [secret('db', { word: password })];
  const throughTpl = (source) => ({ 'templates/settings.yaml': settings(`{{ tpl ${source} . | quote }}`) });

  test.each([
    ["the chart's values", { ...throughTpl('.Values.url'), 'values.yaml': `url: ${JSON.stringify(call)}` }, {}],
    ["the stack's values", throughTpl('.Values.url'), { url: call }],
    ['a value within a value', throughTpl('.Values.outer'), { outer: '{{ tpl .Values.url . }}', url: call }],
    ['a folded line', throughTpl('(toYaml .Values.map)'), { map: { url: `${'a '.repeat(30)}${call}` } }],
    ['a file', { ...throughTpl('(.Files.Get "url.conf")'), 'url.conf': call }, {}],
  ])('is answered in %s', async (_, files, values) => {
    expect(settingOf(await render(files, { objects, values, listed: ['Secret/shop/db'] }))).toContain(password);
    expect((await render(files, { objects, values })).errors).toEqual([asksFor('Secret/shop/db')]);
  });

  test("leaves another tool's template as it is written", async () => {
    const files = { 'templates/settings.yaml': settings('{{ print (tpl "x" .) .Values.policy | quote }}') };
    expect(settingOf(await render(files, { objects, values: { policy: call } }))).toBe(`x${call}`);
  });
});

describe('an unlisted lookup', () => {
  const json = [secret('db', { conf: JSON.stringify({ auth: { word: password } }) }, { labels: { role: 'db' } })];

  test.each([
    ['parses JSON', `{{ ${read('db', 'conf')} | fromJson | dig "auth" "word" "" }}`],
    [
      'picks by label',
      `{{ range ${lookup('Secret', '')}.items }}{{ if eq .metadata.labels.role "db" }}{{ .data.conf }}{{ end }}{{ end }}`,
    ],
    ['fails on a stand-in', `{{ if ${lookup('Secret', 'db')} }}{{ fail "no" }}{{ end }}`],
  ])('is found out when the chart %s, whatever else is ignored', async (_, value) => {
    const ignore = [{ objects: '*', fields: ['metadata.labels.team'] }];
    const { errors } = await render({ 'templates/settings.yaml': settings(`"${value}"`) }, { objects: json, ignore });
    expect(errors).toEqual([expect.stringContaining('changes what is written')]);
  });

  test('may fail on a stand-in for a Secret whose data the stack renders and ignores', async () => {
    const own = `{{ if ${lookup('Secret', 'db')} }}{{ fail "no" }}{{ end }}\n${header('Secret', 'db')}stringData: {conf: new}`;
    const ignore = [{ objects: 'Secret/shop/db', fields: ['data.conf'] }];
    expect((await render({ 'templates/db.yaml': own }, { objects: json, ignore })).errors).toEqual([]);
  });

  test.each([{}, { volumeName: 'disk-7' }])('may repeat a field of the live object %j', async (spec) => {
    const claim = `${header('PersistentVolumeClaim', 'data')}spec:
  accessModes: [ReadWriteOnce]
  {{ with ${lookup('PersistentVolumeClaim', 'data')} }}volumeName: {{ .spec.volumeName }}{{ end }}`;
    const objects = [live('PersistentVolumeClaim', 'data', { spec })];
    expect((await render({ 'templates/claim.yaml': claim }, { objects })).errors).toEqual([]);
  });

  test('is not blamed for a field that is random anyway', async () => {
    const files = {
      'templates/idle.yaml': `{{ $_ := ${lookup('Secret', 'idle')} }}${configMap('salt', 'data: {a: x{{ randAlpha 9 }} }')}`,
      'templates/settings.yaml': settings(`"{{ ${read('db', 'conf')} | b64enc }}"`),
    };
    const { errors } = await render(files, { objects: [...json, secret('idle', { word: password })] });
    expect(errors).toEqual([asksFor('Secret/shop/db'), expect.stringContaining('another data.a each time')]);
  });

  test('still tells which live texts quote the Secret', async () => {
    const files = { 'templates/idle.yaml': `{{ $_ := ${lookup('Secret', 'db')} }}` };
    const { quotesSecret } = await render(files, { objects: json });
    expect([`db://a:${password}@db`, encode(password), 'db://db'].map(quotesSecret)).toEqual([true, true, false]);
  });
});

describe('a listed lookup', () => {
  test('gives integers and empty lists as Helm does', async () => {
    const value = `"{{ printf "%T" (first ${lookup('Service', 'db')}.spec.ports).port }} {{ len ${lookup('Pod', '')}.items }}"`;
    const objects = [live('Service', 'db', { spec: { ports: [{ port: 5432 }], none: null, odd: '"}}\\\n\u00e9' } })];
    const rendering = await render({ 'templates/settings.yaml': settings(value) }, { objects, listed: ['*/shop/*'] });
    expect(settingOf(rendering)).toBe('int64 0');
  });

  test('may parse a Secret that shares a word with a name', async () => {
    const value = `{{ (${read('db', 'conf')} | mustFromJson).word }}`;
    const objects = [secret('db', { user: 'settings', conf: JSON.stringify({ word: password }) })];
    const rendering = await render({ 'templates/settings.yaml': settings(value) }, { objects, listed: ['*/shop/*'] });
    expect(rendering.errors).toEqual([]);
    expect(named(rendering, 'settings').decrypted).toEqual([['data', 'value']]);
  });

  test.each([
    ['the Secret', []],
    ['its key', [secret('db', { other: 'x' })]],
  ])('lets a chart generate a password while %s is missing, and the next plan is the same', async (_, objects) => {
    const files = {
      'templates/db.yaml': `${header('Secret', 'db')}stringData:\n  word: {{ ${read('db', 'word')} | default (randAlpha 20) }}`,
      'templates/settings.yaml': settings('x{{ include (print .Template.BasePath "/db.yaml") . | sha256sum }}'),
    };
    const listed = ['Secret/shop/db'];
    const first = await render(files, { objects, listed });
    expect(first.errors).toEqual([]);
    const stored = live('Secret', 'db', { data: named(first, 'db').object.data });
    const next = await render(files, { objects: [stored], listed, applied: true });
    expect(settingOf(next)).toBe(settingOf(first));
    for (const each of [first, next]) expect(named(each, 'settings').decrypted).toContainEqual(['data', 'value']);
  });

  test('does not excuse a random value that the chart never reads back', async () => {
    const db = `{{ $_ := ${lookup('Secret', 'db')} }}${header('Secret', 'db')}stringData: {word: {{ randAlpha 20 }} }`;
    const { errors } = await render({ 'templates/db.yaml': db }, { listed: ['Secret/shop/db'] });
    expect(errors).toEqual([expect.stringContaining('another data.word each time')]);
  });
});
