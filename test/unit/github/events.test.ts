import { createHmac } from 'node:crypto';
import examples from '@octokit/webhooks-examples';
import { describe, expect, test } from 'vitest';
import { isSigned, jobKeysOf } from '../../../functions/adapters/github/events.ts';
import { operatorConfig } from '../../../functions/config/operator.ts';
import { jobKey } from '../../../functions/model/job-key.ts';

const clusters = [{ name: 'staging' }];
const config = operatorConfig.parse({
  repositories: [
    { name: 'codertocat/hello-world', branch: 'master', clusters },
    { name: 'Octocoders/Hello-World', clusters },
    { name: 'electron/electron', clusters },
    { name: 'github/hello-world', clusters },
    { name: 'octo-org/octo-repo', clusters },
  ],
  clusters: { staging: { context: 'staging' } },
});

const recorded = (event) => examples.find(({ name }) => name === event).examples;

/** The subjects of a recorded payload, after an edit. */
function keys(event, action, edit = (_payload) => {}) {
  const payload = structuredClone(recorded(event).find((example) => example.action === action));
  edit(payload);
  return jobKeysOf(event, JSON.stringify(payload), config)?.keys;
}

describe('a signature', () => {
  const body = '{"zen":"é →"}';
  const sign = (secret, text = body) => `sha256=${createHmac('sha256', secret).update(text).digest('hex')}`;

  test('is accepted from the present secret and from the one before', async () => {
    expect(await isSigned(body, sign('new'), { value: 'new' })).toBe(true);
    expect(await isSigned(body, sign('old'), { value: 'new', previous: 'old' })).toBe(true);
  });

  test.each([
    ['of another secret', body, sign('other'), { value: 'new', previous: 'old' }],
    ['of another body', `${body} `, sign('new'), { value: 'new' }],
    ['that is missing', body, undefined, { value: 'new' }],
    ['that is malformed', body, 'sha256=é', { value: 'new' }],
    ['of an empty body', '', sign('new', ''), { value: 'new' }],
    ['of an empty secret', body, sign(''), { value: '', previous: '' }],
  ])('%s is refused', async (_, text, signature, secret) => {
    expect(await isSigned(text, signature, secret)).toBe(false);
  });
});

test.each([
  ['pull_request', ['closed: pull', 'opened: pull', 'ready_for_review: pull', 'reopened: pull', 'synchronize: pull']],
  ['push', ['refs/heads/master: branch']],
  ['issue_comment', []],
  ['check_run', ['requested_action: button']],
  ['check_suite', ['rerequested: suite']],
  ['merge_group', ['checks_requested: merge-group']],
  ['installation', []],
  ['ping', []],
])('every recorded %s payload is handled or ignored', (event, expected) => {
  expect(recorded(event).length).toBeGreaterThan(0);
  const handled = recorded(event).flatMap((payload) => {
    const found = jobKeysOf(event, JSON.stringify(payload), config)?.keys ?? [];
    return found.map((each) => `${payload.action ?? payload.ref}: ${jobKey.parse(each).kind}`);
  });
  expect([...new Set(handled)].sort()).toEqual(expected);
});

test('a repository is named as it is configured, and an unknown one gets nothing', () => {
  const [payload] = recorded('pull_request');
  expect(jobKeysOf('pull_request', JSON.stringify(payload), config).repository).toBe('codertocat/hello-world');
  const unknown = { ...payload, repository: { full_name: 'outsider/hello-world' } };
  expect(jobKeysOf('pull_request', JSON.stringify(unknown), config)).toBeUndefined();
});

test('a body that is not JSON says how to set the webhook up', () => {
  expect(() => jobKeysOf('push', 'payload=%7B%7D', config)).toThrow('application/json');
});

test('a merge also names the branch, and only an edit of the base matters', () => {
  const pull = { kind: 'pull', number: 2 };
  const change = (action, fields, pullFields = {}) =>
    keys('pull_request', action, (payload) => {
      Object.assign(payload, fields);
      Object.assign(payload.pull_request, pullFields);
    });
  expect(change('closed', {}, { merged: true })).toEqual([pull, { kind: 'branch' }]);
  expect(change('opened', { action: 'edited', changes: { base: { ref: { from: 'next' } } } })).toEqual([pull]);
  expect(change('opened', { action: 'edited', changes: { title: { from: 'Draft' } } })).toBeUndefined();
  expect(change('opened', {}, { base: { ref: 'next' } })).toBeUndefined();
});

test("other branches and another branch's merge queue are ignored", () => {
  for (const ref of ['refs/heads/next', 'refs/tags/master', 'refs/heads/gh-readonly-queue/master/pr-2-abc']) {
    expect(keys('push', undefined, (payload) => Object.assign(payload, { ref }))).toBeUndefined();
  }
  const intoNext = ({ merge_group }) => Object.assign(merge_group, { base_ref: 'refs/heads/next' });
  expect(keys('merge_group', 'checks_requested', intoNext)).toBeUndefined();
});

test("only a person's new comment on a pull request or a bot's issue can be a command", () => {
  const comment = ({ action = 'created', body = '/lockstep plan', type = 'User', onPull = true, opener = 'User' }) =>
    keys('issue_comment', action, (payload) => {
      Object.assign(payload.comment, { id: 7, body, user: { type, login: 'someone' } });
      payload.issue.user = { type: opener };
      if (onPull) payload.issue.pull_request = { merged_at: null };
    });
  expect(comment({})).toEqual([{ kind: 'comment', number: 1, commentId: 7 }]);
  expect(comment({ onPull: false, opener: 'Bot' })).toEqual([
    { kind: 'comment', number: 1, commentId: 7, onIssue: true },
  ]);
  for (const other of [{ action: 'edited' }, { body: 'Looks good' }, { type: 'Bot' }, { onPull: false }]) {
    expect(comment(other)).toBeUndefined();
  }
});

test.each([
  ['pull/12', [{ kind: 'pull', number: 12, replan: true }]],
  ['merge-group/base', [{ kind: 'merge-group', commit: 'head', base: 'base' }]],
  ['commit', [{ kind: 'commit', commit: 'head', rerun: true }]],
  ['pull/twelve', undefined],
  [null, undefined],
])('running the check %s again names what it is about', (external_id, expected) => {
  const edit = ({ check_run }) => Object.assign(check_run, { external_id, head_sha: 'head' });
  expect(keys('check_run', 'rerequested', edit)).toEqual(expected);
});
