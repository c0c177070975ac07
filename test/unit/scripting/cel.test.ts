import { expect, test } from 'vitest';
import { compilePredicate } from '../../../functions/scripting/cel.ts';

test.for([
  ['a >', /not valid CEL at character 4/],
  ['a.fire()', /not valid CEL.*fire/],
  ['1 + 2', /type int/],
])('%s does not compile', ([source, message]) => {
  expect(() => compilePredicate(source)).toThrow(message);
});

test('integers stay exact, and any key is only a key', () => {
  const variables = { a: { big: 9007199254740993n, count: 3, constructor: 'x' } };
  const source = "a.big % 2 == 1 && a.count / 2 == 1 && a['constructor'] == 'x' && !has(a.toString)";
  expect(compilePredicate(source)(variables)).toEqual({ value: true });
  expect(compilePredicate('has(process.env)')(variables)).toMatchObject({ error: 'missing field' });
});

const doubled = (start) => `size([${start}]${'.map(x, x + x)'.repeat(40)}) > 0`;

test.for([
  ['a string', doubled("'ab'")],
  ['a list', doubled('[1]')],
  ['an error that || would swallow', `${doubled("'ab'")} || true`],
  ['a join', "size(text.split('').join(text)) > 0"],
])('memory is bounded for %s, anew at each run', ([, source]) => {
  const predicate = compilePredicate(source);
  for (const _run of [1, 2])
    expect(predicate({ text: 'a'.repeat(1000) })).toEqual({ error: 'over limit', cause: 'it needs too much memory' });
});

test('time is bounded, also inside a regular expression', () => {
  const predicate = compilePredicate("text.matches('^(a+)+$')");
  expect(predicate({ text: `${'a'.repeat(60)}b` })).toMatchObject({ error: 'over limit' });
  expect(predicate({ text: 'aa' })).toEqual({ value: true });
});
