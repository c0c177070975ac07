import fc from 'fast-check';
import { expect, test } from 'vitest';
import { applyCheck } from '../../../functions/report/check.ts';
import { pullRequestComment } from '../../../functions/report/comment.ts';
import { dashboardIssue } from '../../../functions/report/dashboard/issue.ts';
import { driftIssue } from '../../../functions/report/drift.ts';
import { jsonText } from '../../../functions/report/json.ts';
import { noticeReply, resumeReply } from '../../../functions/report/replies.ts';
import { planText, resultText } from '../../../functions/report/terminal.ts';
import { base, change, dashboardOf, dashboardRow, head, planned, progress, run, showCommand, stack } from './plans.ts';
import { rendered } from './rendered.ts';

const pieces = [
  ...[
    '`',
    '``',
    '```',
    '\n```\n',
    '`'.repeat(90),
    '~~~',
    '|',
    '\\|',
    '\\',
    '*',
    '**',
    '_',
    '$',
    '"',
    "'",
    '(',
    ')',
    '.',
    ':',
  ],
  ...['\n', '\n\n', '\r', '\r\n', ' ', '    ', '\t', '\u2028', '\u202e', '\u001b[2J', '\u009b', '\u0000', '\ud83d'],
  ...[
    '</code>',
    '</summary>',
    '</details>',
    '<img src=x>',
    '<!--',
    '-->',
    '&lt;',
    '&#64;outsider',
    '# ',
    '> ',
    '- ',
    '1. ',
    '1) ',
    '---',
  ],
  ...['[link](https://example.com)', '![](x)', 'https://example.com', 'www.example.com', 'reader@example.com', '[^1]'],
  ...[
    '@outsider',
    '#123',
    'GH-123',
    'owner/name#123',
    'deadbeef',
    ':tada:',
    '/lockstep apply other',
    '\n/lockstep apply other\n',
    'word',
  ],
];
const awkwardText = fc.array(fc.constantFrom(...pieces), { maxLength: 6 }).map((parts) => parts.join(''));
const seeded = { seed: 5, numRuns: 100, examples: pieces.map((piece) => [piece]) };

/** Puts the text wherever a manifest, a user or the server has a say. */
function stacksSaying(text) {
  const id = { kind: text, namespace: text, name: text };
  const fields = [
    { path: ['data', text], before: text, after: `${text}!`, takenFrom: { manager: text, at: text } },
    { path: ['list', { item: text }], after: { [text]: [text] } },
    { path: ['order'], before: [text, 'a'], after: ['a', text], reordered: true },
  ];
  const said = { ...id, fields, notes: [text], warnings: [text], source: { file: text } };
  const changes = [
    change('update', 'a/b', { ...said, cause: 'drift', predecessor: `${text}!` }),
    change('delete', 'a/b', { ...said, takesAlong: [{ kind: text, count: 1 }] }),
  ];
  const rest = { cluster: text, errors: [{ file: text, message: text }], warnings: [text] };
  return [stack(`s${text}`, changes, { ...rest, pause: { by: text, reason: text, at: text } })];
}

const controlsSaying = (text) => [
  {
    of: 'freeze',
    name: text,
    event: 'changed',
    replaces: `s${text}`,
    keys: [{ key: text, before: text, after: text }],
  },
];

function markdownSaying(text) {
  const stacks = stacksSaying(text);
  const [first] = stacks;
  const controls = controlsSaying(text);
  const plan = planned(stacks, { errors: [{ message: `${text}!` }], warnings: [`${text}!`], controls });
  const statuses = [
    progress('shop', 'held', { cluster: text, run: run({ held: [first.changes[1]], errors: first.errors }) }),
    progress('shop', 'paused', { pause: first.pause }),
    progress('shop', 'waiting', { on: [text] }),
    progress('shop', 'superseded', { commit: `z${text}` }),
  ];
  const seen = { health: 'unhealthy', seenAt: text, reason: `${text}!` };
  const row = dashboardRow('', { status: statuses[0], applied: undefined, seen, images: { names: [text] }, drift: 1 });
  return [
    dashboardIssue(dashboardOf([row])).body,
    pullRequestComment({ plan, statuses, showCommand }).body,
    pullRequestComment({ plan: { outcome: 'conflict', head, base, paths: [text] }, showCommand }).body,
    applyCheck({ statuses: statuses.slice(0, 1) }).summary,
    driftIssue({ cluster: 'prod', stacks }).body,
    resumeReply(stacks.map((one) => ({ ...one, changes: [] }))),
    noticeReply({ text, quoted: [text] }),
  ];
}

/** A message's odd words become code and its lines stay lines, and an empty note has no paragraph. */
function shapeOf({ elements, comments }) {
  const kept = elements.filter(({ tag }) => !['code', 'br', 'p'].includes(tag));
  return { comments, elements: kept.map(({ tag, within, attributes }) => `${within.join('>')}>${tag} ${attributes}`) };
}

test('no text changes the shape of a page, links, mentions, refers or poses as a command', () => {
  const plainShapes = markdownSaying('plain').map((markdown) => shapeOf(rendered(markdown)));
  const property = fc.property(awkwardText, (text) => {
    const pages = markdownSaying(text);
    for (const [index, markdown] of pages.entries()) {
      const page = rendered(markdown);
      expect(shapeOf(page)).toEqual(plainShapes[index]);
      const outsideCode = page.texts.filter(({ within }) => !within.includes('code')).map(({ text }) => text);
      expect(outsideCode.join(' ')).not.toMatch(/[@$`]|#\d|GH-\d|deadbeef|:tada:|example\.com|\/lockstep/);
      expect(page.texts.filter(({ text }) => /^\s*\/lockstep apply other/.test(text))).toEqual([]);
      expect(markdown).not.toMatch(/^\/lockstep|`{80}|(?![\n\t])[\p{Cc}\p{Cf}\p{Cs}]/mu);
    }
  });
  fc.assert(property, seeded);
}, 120_000);

test('no text sends a control character to a terminal', () => {
  const property = fc.property(awkwardText, (text) => {
    const stacks = stacksSaying(text);
    const results = stacks.map((one) => ({
      ...one,
      health: 'unknown',
      changes: one.changes.map((c) => ({ ...c, result: 'failed' })),
    }));
    const output = planText(stacks, { color: false }, controlsSaying(text)) + resultText(results, { color: false });
    expect(output).not.toMatch(/(?![\n\t])[\p{Cc}\p{Cf}\p{Zl}]/u);
  });
  fc.assert(property, seeded);
});

test('JSON holds no character that a terminal would obey, and parses as it was', () => {
  const text = 'a\u009b\u202e\u007f\u2028\u{e0041}\né日本';
  expect(jsonText({ [text]: text })).toMatch(/^[ -~\né日本]*$/);
  expect(JSON.parse(jsonText({ [text]: text }))).toEqual({ [text]: text });
});
