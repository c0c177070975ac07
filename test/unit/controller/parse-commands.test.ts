import { expect, test } from 'vitest';
import { commandsIn } from '../../../functions/controller/commands/parse.ts';

const read = (body) => commandsIn(body).map(({ verb, words }) => [verb, ...words].join('|'));

test.each([
  ['/lockstep plan', ['plan']],
  ['/lockstep', ['help']],
  ['  /Lockstep APPLY  Shop-* \r\n', ['apply|Shop-*']],
  ['/lockstep\u00a0plan', ['plan']],
  ['Thanks!\r\n/lockstep pause shop for now\r\n/lockstep resume blog', ['pause|shop|for|now', 'resume|blog']],
  ['> /lockstep apply\n\n/lockstep plan', ['plan']],
  ['```\n/lockstep apply\n```\n/lockstep plan', ['plan']],
  ['```inline```\n/lockstep plan', ['plan']],
  ['<!-- /lockstep apply -->\n/lockstep plan', ['plan']],
  ['/lockstep pause *-a\n/lockstep pause b-*', ['pause|*-a', 'pause|b-*']],
  ['- One\n- Two\n/lockstep plan', ['plan']],
  ['> Quoted\n# Heading\n/lockstep plan', ['plan']],
  ['Use `<code>` or `<!--` there.\n/lockstep plan', ['plan']],
])('%j is a command', (body, commands) => {
  expect(read(body)).toEqual(commands);
});

test.each([
  'Try /lockstep apply',
  '/lockstepapply',
  '`/lockstep apply`',
  'Never run `\n/lockstep apply\n` here',
  'Never run ``\n/lockstep apply\n`` here',
  '> /lockstep apply',
  '> They wrote:\n/lockstep apply',
  '    /lockstep apply',
  '\t/lockstep apply',
  '- /lockstep apply',
  '```sh\n/lockstep apply\n```',
  '~~~\n```\n/lockstep apply\n~~~',
  '````\n```\n/lockstep apply\n```\n````',
  '```\n/lockstep apply',
  '- ```\n  /lockstep apply\n  ```',
  '<!--\n/lockstep apply\n-->',
  '<!-- quoted -->/lockstep apply',
  '<code>x</code>/lockstep apply',
  '<pre>\n/lockstep apply\n</pre>',
  '<blockquote>\n\n/lockstep apply\n\n</blockquote>',
])('%j is no command', (body) => {
  expect(read(body)).toEqual([]);
});

test('one comment gives ten commands at most', () => {
  expect(read('/lockstep plan\n'.repeat(50))).toHaveLength(10);
});
