import { expect, test } from 'vitest';
import { runScript } from '../../../functions/scripting/lua.ts';

const run = (source, object = {}) => runScript({ file: 'health.lua', source }, object, Date.UTC(2026, 0, 15));
const evaluate = async (expression, object?) =>
  (await run(`return { status = 'Healthy', message = tostring(${expression}) }`, object)).message;

test.for([
  ['table.getn(obj.list)', '2'],
  ['obj.empty', 'nil'],
  ["obj.count .. ' of ' .. obj.ratio", '3 of 0.5'],
  ['obj.big > 2 ^ 52', 'true'],
  ['obj.text:upper() .. #obj.text', 'é2'],
  ["require('os').date('!%Y-%m-%d')", '2026-01-15'],
  ['os.time()', '1768435200'],
])('%s is %s, as in Argo CD', async ([expression, value]) => {
  const object = { list: [1, null, 2], empty: null, count: 3, ratio: 0.5, big: 9007199254740993n, text: 'é' };
  expect(await evaluate(expression, object)).toBe(value);
});

test.for(['io', 'os.getenv', 'os.execute', 'os.exit', 'load', 'loadfile', 'dofile', 'debug', 'package', '_G.io'])(
  'a script has no %s',
  async (name) => {
    expect(await evaluate(name)).toBe('nil');
  },
);

test('a script leaves nothing behind for the next', async () => {
  await run('left = 1; string.left = 1');
  expect(await evaluate('left or string.left')).toBe('nil');
});

test.for([
  ['time', 'while true do pcall(function() while true do end end) end', /ran for more than/],
  ['memory', "local text = 'ab' while true do text = text .. text end", /too much memory/],
])('%s is bounded, and the next script still runs', async ([, source, message]) => {
  const [stopped, beside] = await Promise.all([run(source), evaluate('1 + 1')]);
  expect(stopped).toEqual({
    error: 'over limit',
    problem: { file: 'health.lua', message: expect.stringMatching(message) },
  });
  expect([beside, await evaluate('2 + 2')]).toEqual(['2', '4']);
});

test('endless recursion is an error', async () => {
  expect(await run('local function f() return 1 + f() end return f()')).toHaveProperty('error');
});
