import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseJson } from '../../../functions/model/json.ts';
import { aliasBomb, configMap, header, render } from './support.ts';

async function expectSameAsKubectl(text, file = 'app.yaml') {
  const command = ['label', '--local', '--filename=-', '--output=json', 'absent-'];
  const printed = execFileSync('kubectl', command, { input: text, encoding: 'utf8' });
  const theirs = printed
    .trim()
    .split(/(?<=^})\n/m)
    .map(parseJson);
  const { objects, errors } = await render({ [file]: text });
  expect(errors).toEqual([]);
  expect(objects).toEqual(theirs.map(({ metadata: { labels, ...metadata }, ...rest }) => ({ ...rest, metadata })));
}

const widget = (body) => header('Widget', 'one') + body;
const values = (scalars) => widget(`values:\n${scalars.map((scalar) => `- ${scalar}\n`).join('')}`);

test.each([
  ['booleans', 'yes No ON off y N yEs true FALSE tRue'],
  ['nulls', '~ null Null nULL'],
  ['integers', '0644 0o644 08 0x1F -0x1f +12 0b11 1_000 _1 1_ 00 0x 9007199254740993 -9223372036854775808'],
  ['floats', '1e3 1E+3 1e-7 1.0 1. .5 -.5e1 09.5 1e999 12e03 1.5e300'],
  ['text', '1:30 2025-01-02 2025-01-02T03:04:05Z 1.2.3 1,000 = << Infinity 500m'],
])('%s mean what they mean to kubectl', (_, scalars) => expectSameAsKubectl(values(scalars.split(' '))));

test('so do random scalars that look like numbers', () => {
  const scalar = fc.stringMatching(/^[-+]?[0-9.][0189_.exo]{0,5}$/).filter((text) => !/^-[0._]+(e|$)/.test(text));
  return expectSameAsKubectl(values(fc.sample(scalar, { seed: 1, numRuns: 2000 })));
});

test.each([
  ['keys that are not text', 'a: {on: 1, No: 2, 1: 3, 0x10: 4, 1.10: 5, "yes": 6, "<<": 7}\n'],
  ['tags', 'a: [!!str 1, !!int "3", !!float 3, !!bool yes, !!binary aGk=, !own 12, !!set {x}]\n'],
  ['merge keys', 'a: &a {x: 1, z: 1}\nb: &b {x: 2, w: 2}\nc: {<<: [*a, *b], z: 3}\nd: {x: 9, <<: *a}\n'],
  ['an anchor given twice', 'a: &x 1\nb: &list [*x]\nc: &x 2\nd: [*list, *x]\n'],
  ['brackets indented too little', 'a:\n  b: [\n    1,\n  ]\n  c: {\nx: [\n"]", # ]\nit\'s], z: "q\nr"\n}\n'],
  ['quoted text indented too little', "a: \"one\ntwo\n\nthree\"\nb: 'one\n''two''\n'\n"],
  ['comments without a space', 'a: "x"#c\nb: [x]#c\nc: |#c\n  x\n'],
  ['a lone dash in brackets', 'a: [-f, -]\n'],
  ['an escaped apostrophe', 'a: "it\\\'s"\n'],
  ['a block that starts on its own line', 'a:\n  b:\n  |\n   x\n'],
  ['separators and braces inside text', 'a: |\n  ---\n  {{ x }}\nb: |+\n  x\n\nc: >-\n  x\n  y\n'],
  ['a block with no final newline', 'a: |\n  x'],
])('kubectl agrees on %s', (_, body) => expectSameAsKubectl(widget(body)));

test('kubectl agrees on JSON with tabs, escapes and several objects', () => {
  const json = JSON.stringify({ apiVersion: 'v1', kind: 'Widget', metadata: { name: 'one' }, a: '}{' }, null, '\t');
  return expectSameAsKubectl(`${json}${json}\n${json.replace('}{', '\\/\\ud83d\\ude00')}`, 'app.json');
});

const clean = configMap('one', 'data:\n  note: |\n    Café 東京\n');

test.each([
  ['a byte order mark', `\ufeff${clean}`],
  ['one left by joining files', `# first\n\ufeff${clean}`],
  ['CRLF', clean.replaceAll('\n', '\r\n')],
  ['empty documents and comments', `# a\n---\n--- # b\n${clean}...\n---#c\n---\n`],
  ['a version directive', `%YAML 1.1\n---\n${clean}`],
  ['a List', `kind: List\nitems:\n- ${clean.trimEnd().replaceAll('\n', '\n  ')}`],
  [
    'a typed list',
    'apiVersion: v1\nkind: ConfigMapList\nitems: [{metadata: {name: one}, data: {note: "Café 東京\\n"}}]',
  ],
])('%s changes nothing', async (_, text) => {
  const { objects, errors } = await render({ 'APP.YML': text, 'empty.yaml': '# nothing yet\n' });
  expect(errors).toEqual([]);
  expect(objects).toEqual([
    { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'one' }, data: { note: 'Café 東京\n' } },
  ]);
});

test.each([
  ['a: 1\na: hunter2\n', /:6: The key "a" is a duplicate/],
  ['a:\n\tb: hunter2\n', /:6: .*tab/],
  ['a:\u00a0hunter2\nb: c\n', /:5: .*no-break space/],
  ['a:\n- b:\u00a0hunter2\n  c: d\n', /:6: .*no-break space/],
  ['a: "hunter2\nb: c\n', /:6: A quote .* not closed/],
  ['a: *hunter2\n', /:5: This alias has no anchor/],
  ['a: !x!hunter2 b\n', /:5: .*needs quotes/],
  ['a: !!int hunter2\n', /:5: .*tag/],
  ['a: "hunter2\\d"\n', /:5: A backslash/],
  ['a: hunter2: b\n', /:5: This is not valid YAML/],
  ['a: .inf\n', /:5: .*infinite/],
  ['a: {{ hunter2 }}\n', /:5: .*template/],
  ['{{- if .Values.hunter2 }}\na: b\n{{- end }}\n', /:5: .*template/],
  ['<<<<<<< HEAD\na: hunter2\n=======\n', /:5: .*merge conflict/],
  ['```\n', /:5: .*Markdown/],
  ['a: &a [*a]\n', /:5: .*nested more than/],
  [`a: ${'['.repeat(300)}`, /:5: .*nested more than/],
  [aliasBomb, /aliases .* beyond the limit/],
])('mistake %# is explained at its line, and no value is quoted', async (body, expected) => {
  const { errors } = await render({ 'app.yaml': widget(body) });
  expect(errors).toEqual([expect.stringMatching(expected)]);
  expect(errors[0]).not.toContain('hunter2');
});

test.each(['latin1', 'utf16le'])('a file in %s is refused by name', async (encoding) => {
  const { errors } = await render({ 'app.yaml': Buffer.from(configMap('one', 'data: {a: é}'), encoding) });
  expect(errors).toEqual(['app.yaml: The file is not UTF-8. Save it as UTF-8.']);
});

test("kubectl's surprises get a warning", async () => {
  const { warnings } = await render({ 'app.yaml': widget('on: &a {x: 1}\nb: {x: 2, <<: *a}\nc: {<<: *a, x: 2}\n') });
  expect(warnings).toEqual([expect.stringMatching(/:5: .* read as "true"/), expect.stringMatching(/:6: .*overrides/)]);
});

test('aliases are copies, and __proto__ is a key like any other', async () => {
  const { objects } = await render({ 'app.yaml': widget('a: &a {__proto__: {x: 1}}\nb: *a\nc: {<<: *a}\n') });
  const [{ a, b, c }] = objects;
  expect(b).not.toBe(a);
  expect(JSON.stringify([b, c])).toBe('[{"__proto__":{"x":1}},{"__proto__":{"x":1}}]');
  expect(c.x).toBeUndefined();
});
