import { expect } from 'vitest';
import { jobKeysOf } from '../../../functions/adapters/github/events.ts';
import { appOn, test } from './fixtures.ts';

/** Gives the App a webhook whose deliveries all fail. */
function loseWebhooks(github, onTestFinished) {
  github.sendWebhooksTo(github.webUrl);
  onTestFinished(github.webhooks.lose());
  onTestFinished(() => github.sendWebhooksTo(undefined));
}

test('what has not changed is answered with 304, and what has is seen', async ({ github, hosted, repo }) => {
  github.limits.pageSize = 2;
  const pull = await hosted.openPullRequest({ a: '1' });
  const { createdAt } = await pull.say('One');
  await pull.say('Two');
  const look = () =>
    Promise.all([
      repo.branchTip('main'),
      repo.openPullRequests(),
      repo.commentsSince(createdAt),
      repo.mergeGroups('main'),
    ]);
  const first = await look();
  expect(await look()).toEqual(first);
  expect(github.calls.slice(-4).map(({ status }) => status)).toEqual([304, 304, 304, 304]);

  await pull.say('Three');
  await pull.close();
  const tip = await hosted.push({ b: '1' });
  expect(await look()).toMatchObject([tip, [], [{ body: 'One' }, { body: 'Two' }, { body: 'Three' }], []]);
});

test('a recent tip is given again only if it is the one expected', async ({ hosted, repo }) => {
  const first = await repo.branchTip('main');
  const second = await hosted.push({ a: '1' });
  expect(await repo.branchTip('main', { tip: first, maxAgeMs: 600_000 })).toBe(first);
  expect(await repo.branchTip('main', { tip: second, maxAgeMs: 600_000 })).toBe(second);
  const third = await hosted.push({ a: '2' });
  expect(await repo.branchTip('main', { tip: second, maxAgeMs: 0 })).toBe(third);
});

test("a lost click is read from the App's deliveries, by an id beyond 2^53", async ({
  github,
  hosted,
  repo,
  count,
  onTestFinished,
}) => {
  const app = appOn(github);
  expect(await app.recentClicks()).toEqual([]);
  loseWebhooks(github, onTestFinished);
  github.limits.pageSize = 2;
  const commit = hosted.tip();
  const id = await repo.startCheck({ name: 'Lockstep', commit, title: 'Held', rerun: { kind: 'commit', commit } });
  const buttons = [{ label: 'Apply', description: 'Approve it', identifier: 'apply' }];
  await repo.updateCheck(id, { conclusion: 'action_required', title: 'Held', summary: 'Why', buttons });
  await hosted.pressButton({ id }, 'apply');
  await hosted.rerunSuite(commit);
  for (const a of '123') await hosted.push({ a });

  const lost = { repository: { id: hosted.id, name: hosted.fullName }, wasDelivered: false };
  for (const _ of [1, 2]) {
    expect(await app.recentClicks()).toMatchObject([
      { ...lost, key: { kind: 'button', commit, checkRunId: id, login: 'writer' } },
      { ...lost, key: { kind: 'suite', commit } },
    ]);
  }
  expect(count(/deliveries\/\d{19}$/)).toBe(2);
});

test('a comment whose two times differ counts as edited only if it was', async ({ hosted, repo }) => {
  const pull = await hosted.openPullRequest({ a: '1' });
  const comment = await pull.say('/lockstep pause');
  pull.touchComment(comment);
  expect(await repo.readComment(comment.id)).toMatchObject({ edited: false });
  await pull.editComment(comment, '/lockstep resume');
  pull.touchComment(comment);
  expect(await repo.readComment(comment.id)).toMatchObject({ edited: true });
});

test('each layer of a stack of pull requests counts as one to the trunk', async ({
  github,
  hosted,
  repo,
  onTestFinished,
}) => {
  loseWebhooks(github, onTestFinished);
  const config = { repositories: [{ name: hosted.fullName, branch: 'main' }] };
  const lastKeys = () =>
    jobKeysOf('pull_request', JSON.stringify(github.webhooks.deliveries.at(-1).payload), config)?.keys;
  const bottom = await hosted.openPullRequest({ a: '1' });
  const top = await hosted.openPullRequest({ b: '1' }, { base: bottom.branch });
  expect(lastKeys()).toBeUndefined();
  expect(await repo.pullRequest(top.number)).toMatchObject({ baseBranch: bottom.branch, targetsDefaultBranch: false });

  await top.joinStack();
  expect(lastKeys()).toEqual([{ kind: 'pull', number: top.number }]);
  await top.push({ b: '2' });
  expect(lastKeys()).toEqual([{ kind: 'pull', number: top.number }]);
  expect(await repo.openPullRequests()).toMatchObject([{ baseBranch: 'main' }, { baseBranch: 'main' }]);
});
