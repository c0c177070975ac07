import { dump } from 'js-yaml';
import { expect, test } from 'vitest';
import { parseFieldPattern } from '../../../functions/model/field-pattern.ts';
import { hiddenValue } from '../../../functions/model/plan.ts';
import { diffLines, inline } from '../../../functions/report/diff.ts';
import { pathText, summarize } from '../../../functions/report/summary.ts';
import { change, container, times } from './plans.ts';

const diff = (...fields) => diffLines(fields).map(({ sign, text }) => `${sign} ${text}`);

test('fields share their parents, and a list item goes by its key', () => {
  expect(
    diff(
      { path: ['spec', 'ports', { item: '80/TCP' }, 'targetPort'], before: 80, after: 8080 },
      { path: ['kind'], before: 'A' },
      { path: ['spec', 'args', 1], after: '--fast' },
    ),
  ).toEqual([
    '  spec:',
    '    ports:',
    '      [80/TCP]:',
    '-       targetPort: 80',
    '+       targetPort: 8080',
    '    args:',
    '+     [1]: --fast',
    '- kind: A',
  ]);
});

test.each([
  ['a number and its text', 3, '3', ['- a: 3', '+ a: "3"']],
  ['a boolean and its text', true, 'true', ['- a: true', '+ a: "true"']],
  ['null and an empty text', null, '', ['- a: null', '+ a: ""']],
  ['a trailing space', 'x', 'x ', ['- a: x', '+ a: "x "']],
  ['an empty map and an empty list', {}, [], ['- a: {}', '+ a: []']],
  [
    'huge integers',
    2n ** 63n - 2n,
    [2n ** 63n - 1n],
    ['- a: 9223372036854775806', '+ a:', '+   - 9223372036854775807'],
  ],
  ['a secret', hiddenValue, hiddenValue, ['- a: (sensitive)', '+ a: (sensitive)  # changed']],
  ['a lost final newline', 'x\ny\n', 'x\ny', ['  a: |', '    x', '-   y', '+   y  # no final newline']],
  ['a gained final newline', 'x', 'x\n', ['  a: |', '-   x  # no final newline', '+   x']],
])('the difference is visible for %s', (_, before, after, lines) => {
  expect(diff({ path: ['a'], before, after })).toEqual(lines);
});

test('a long text shows its changed lines with three around them', () => {
  const lines = times(20, (n) => `l${n}`);
  const shown = diff({ path: ['a'], before: lines.join('\n'), after: lines.with(10, 'new').join('\n') });
  expect(shown.map((line) => line.replace(/ +/g, ' ').trim()).join(', ')).toBe(
    'a: |, … 7 unchanged lines, l7, l8, l9, - l10, + new, l11, l12, l13, … 6 unchanged lines',
  );
});

test('a reorder shows both orders', () => {
  const field = { path: ['env'], before: ['A', 'B'], after: ['B', 'A'], reordered: true };
  expect(diff(field)).toEqual(['- env: [A, B]', '+ env: [B, A]  # reordered']);
});

test('a new value is laid out as YAML', () => {
  const after = [{ name: 'a', run: 'one\ntwo', on: [[1]] }];
  expect(diff({ path: ['steps'], after }).map((line) => line.slice(2))).toEqual([
    'steps:',
    '  - name: a',
    '    run: |-',
    '      one',
    '      two',
    '    "on":',
    '      - - 1',
  ]);
});

test.each([
  ['replicas: 2 → 3', { path: ['spec', 'replicas'], before: 2, after: 3 }],
  ['image: web:1.4 → web:1.5', { path: [...container, 'image'], before: 'a.test/web:1.4', after: 'a.test/web:1.5' }],
  [
    'image: a.test/web:1 → b.test/web:2',
    { path: [...container, 'image'], before: 'a.test/web:1', after: 'b.test/web:2' },
  ],
  ['env[MODE]: a → b', { path: [...container, 'env', { item: 'MODE' }, 'value'], before: 'a', after: 'b' }],
  ['limits.cpu: 500m added', { path: [...container, 'resources', 'limits', 'cpu'], after: '500m' }],
  ['containers[web] removed', { path: container, before: { name: 'web' } }],
  ['password changed', { path: ['data', 'password'], before: hiddenValue, after: hiddenValue }],
])('a summary reads "%s"', (summary, field) => {
  expect(summarize(change('update', 'Deployment/shop/web', { fields: [field] }), String)).toEqual([summary]);
});

test('a path can be pasted into lockstep.yaml', () => {
  const text = pathText(['spec', { item: 'web' }, 0, 'example.com/a "b"']);
  expect(parseFieldPattern(text)).toEqual(['spec', 'web', '0', 'example.com/a "b"']);
});

test('a text is quoted exactly where the YAML library would quote it', () => {
  const pieces = ['', 'a', 'N', 'no', 'null', '0', '1', '12', 'e', 'x', 'm', 'Mi', '/', '.', '-', '_', ':', ' '];
  const texts = pieces.flatMap((a) => pieces.flatMap((b) => pieces.map((c) => a + b + c)));
  const byLibrary = (text) => dump(text, { lineWidth: -1, quoteStyle: 'double' }).slice(0, -1);
  expect([...texts, hiddenValue].filter((text) => inline(text) !== byLibrary(text))).toEqual([]);
});
