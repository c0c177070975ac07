import { expect } from 'vitest';
import { RateLimited } from '../../functions/adapters/github/errors.ts';
import { minute } from './fixtures.ts';
import { start, test } from './shop.ts';

test('a command whose webhook was lost is carried out once', async ({ repo, lockstep, team, shop }) => {
  const pull = await team.open(shop.filesFor({ ...start, one: 'b' }));
  await lockstep.resync();
  await repo.webhooks.losing(() => pull.say('/lockstep pause'));
  // The resync is down for a while too.
  await lockstep.resync({ afterMinutes: 90 });
  expect(await lockstep.store.pauses.names()).toEqual(['shop']);

  await team.settled(pull.say('/lockstep resume'));
  await lockstep.runFor({ minutes: 10 });
  expect(await lockstep.store.pauses.names()).toEqual([]);
  expect(lockstep.calls.filter((name) => name.endsWith('readComment'))).toHaveLength(2);
});

test('the first resync does not carry out old commands', async ({ repo, lockstep, team, shop }) => {
  const pull = await team.open(shop.filesFor({ ...start, one: 'b' }));
  await repo.webhooks.losing(() => pull.say('/lockstep pause'));
  await lockstep.resync({ afterMinutes: 60 });
  await team.settled(pull.say('Ready now'));
  await lockstep.runFor({ minutes: 2 });
  expect(await lockstep.store.pauses.names()).toEqual([]);
});

test('a merge group gets one check, with or without its webhook', async ({ repo, lockstep, team, shop }) => {
  const lost = await team.open(shop.filesFor({ ...start, one: 'b' }));
  const told = await team.open(shop.filesFor({ ...start, two: 'b' }));
  const commits = [await repo.webhooks.losing(() => lost.enqueueForMerge()), await told.enqueueForMerge()];
  await lockstep.runFor({ minutes: 3 });
  for (const commit of commits) expect(repo.checks(commit, { all: true })).toMatchObject([{ conclusion: 'success' }]);
});

test('a button whose webhook was lost still approves, once', async ({ repo, lockstep, team, shop }) => {
  await team.settled(shop.push({ steady: 'a' }));
  await repo.webhooks.losing(() => repo.pressButton(repo.checks()[0], 'apply'));
  await lockstep.runFor({ minutes: 3 });
  expect(shop.live()).toEqual({ steady: 'a' });
  expect(lockstep.calls.filter((name) => name === 'button job: forge canWrite')).toHaveLength(1);
});

test("a failure to read the App's deliveries holds nothing else back", async ({ repo, lockstep, shop }) => {
  lockstep.rule = ({ name }) => (name.endsWith('recentClicks') ? () => Promise.reject(new Error('Down')) : undefined);
  await repo.webhooks.losing(() => shop.push({ ...start, one: 'b' }));
  await lockstep.resync();
  expect(shop.live().one).toBe('b');
  expect(lockstep.measured('Failures')).toBe(1);
});

test('a rate limit rings no alarm, in a job or in the resync', async ({ clock, lockstep, team, shop }) => {
  const limit = new RateLimited(clock.now() + 5 * minute);
  lockstep.rule = ({ port }) =>
    port === 'forge' && clock.now() < limit.retryAt ? () => Promise.reject(limit) : undefined;
  await team.settled(shop.push({ ...start, one: 'b' }));
  await lockstep.runFor({ minutes: 7 });
  expect(shop.live().one).toBe('b');
  expect(lockstep.measured('Failures')).toBe(0);
});

test('a branch that does not exist rings the alarm, and pull requests say so', async ({ repo, lockstep, shop }) => {
  repo.defaultBranch = 'master';
  const pull = await repo.webhooks.losing(() => repo.openPullRequest(shop.filesFor({ ...start, one: 'b' })));
  await lockstep.runFor({ minutes: 2 });
  expect(lockstep.measured('Failures')).toBe(2);
  expect(pull.comments()).toMatchObject([{ body: expect.stringContaining('has no branch main') }]);
  expect(pull.checks({ all: true })).toMatchObject([{ conclusion: 'failure' }]);

  lockstep.configure({ repositories: [{ name: repo.fullName, branch: 'master', clusters: [{ name: 'staging' }] }] });
  await lockstep.resync();
  expect(pull.comments()).toMatchObject([{ body: expect.stringContaining('a → b') }]);
  expect(pull.checks()).toMatchObject([{ conclusion: 'success' }]);
});

test('a locked pull request gets its check, and merging it approves no delete', async ({
  repo,
  lockstep,
  team,
  shop,
}) => {
  const pull = await repo.openPullRequest(shop.filesFor({ steady: 'a' }));
  pull.lock();
  await lockstep.settle();
  expect(pull.checks()).toMatchObject([
    { status: 'completed', output: { summary: expect.stringContaining('Lockstep could not comment') } },
  ]);

  await team.settled(pull.say('/lockstep help'));
  await team.merge(pull);
  expect(shop.live()).toEqual(start);
  await team.settled(repo.pressButton(repo.checks()[0], 'apply'));
  expect(shop.live()).toEqual({ steady: 'a' });
  expect(lockstep.measured('Failures')).toBe(0);
});
