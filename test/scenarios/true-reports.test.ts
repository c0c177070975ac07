import { expect } from 'vitest';
import { resync } from '../../functions/controller/runtime/resync.ts';
import { fail, kill, landAfter, loseAnswer, on, once, refuse } from '../memory/faults.ts';
import { configMap, stacksFile, yaml } from '../sandbox/manifests.ts';
import { checkOn, commentOn, settings, web } from '../sandbox/team.ts';
import { test } from './fixtures.ts';

const entries = (...stacks) => ({ 'lockstep.yaml': stacksFile('shop', ...stacks) });
const shop = (v: string) => ({ ...entries('shop'), ...settings('shop', { v }) });

test('a comment that lands late is written again', async ({ lockstep, team }) => {
  const pull = await team.open(shop('new'));
  lockstep.rule = once('forge upsertComment', landAfter(9000));
  await team.merge(pull);
  await lockstep.pass(10_000);
  expect(commentOn(pull)).not.toContain('Applied and healthy');
  await lockstep.runFor({ minutes: 3 });
  expect(commentOn(pull)).toContain('Applied and healthy');
});

test('a check that starts late does not hide the result', async ({ repo, lockstep, team }) => {
  lockstep.rule = once('commit job: forge startCheck', landAfter(9000));
  await team.push(shop('new'));
  await lockstep.runFor({ minutes: 7 });
  expect(checkOn(repo).conclusion).toBe('success');
});

test("a merge queue's check ends if its commit is merged first and touches no stack", async ({
  repo,
  lockstep,
  team,
}) => {
  await team.push(shop('old'));
  const pull = await team.open({ 'README.md': 'Another text\n' });
  lockstep.rule = once('merge-group job: forge startCheck', loseAnswer);
  await team.settled(pull.enqueueForMerge());
  await team.merge(pull);
  await lockstep.runFor({ minutes: 2 });
  expect(checkOn(repo)).toMatchObject({ status: 'completed', title: 'Not planned' });
});

test('a stale read of the tip is no force-push', async ({ repo, lockstep, team }) => {
  const old = await team.push(shop('old'));
  lockstep.rule = on('stack job: forge branchTip', async () => old);
  await team.push(shop('new'));
  expect(await team.dataOf('shop')).toEqual({ v: 'new' });
  await lockstep.runFor({ minutes: 2 });
  expect(checkOn(repo).conclusion).toBe('success');
  expect((await lockstep.store.branch.read()).pushes).toHaveLength(2);
});

test('a reset to the last tip counts once a stale read cannot explain it', async ({ repo, lockstep, team }) => {
  const old = await team.push(shop('old'));
  await team.push(shop('new'));
  await team.settled(repo.forcePush(old));
  await lockstep.runFor({ minutes: 2 });
  expect(checkOn(repo).title).toBe('Held after a force-push in 1 stack');
});

test('a merge that is dropped before its run is superseded, and not applied', async ({ lockstep, team }) => {
  await team.push(shop('old'));
  lockstep.rule = on('leases take', fail);
  const dropped = await team.land(shop('dropped'));
  lockstep.rule = undefined;
  const commit = await team.push(shop('new'), { force: true });
  expect(await team.dataOf('shop')).toEqual({ v: 'new' });
  expect(commentOn(dropped)).toContain(`Superseded by ${commit.slice(0, 7)}`);
});

test('a merge that is dropped before Lockstep sees it says so', async ({ repo, lockstep, team }) => {
  await team.push(shop('old'));
  const pull = await team.open(shop('dropped'));
  lockstep.rule = on('branch job', kill);
  await team.merge(pull);
  await repo.push(shop('new'), { force: true });
  lockstep.rule = undefined;
  await lockstep.runFor({ minutes: 32 });
  expect(commentOn(pull)).toContain('Lockstep: Merge not found on the branch');
});

test('a failed check of a finished commit ends when a newer commit waits', async ({ lockstep, team }) => {
  const first = await team.land(shop('old'));
  lockstep.rule = on('stack job: cluster', refuse(503));
  await lockstep.store.schedule.makeDue({ kind: 'stack', stack: 'shop' });
  await lockstep.resync();
  expect(commentOn(first)).toContain('Apply failed');
  lockstep.rule = undefined;
  await team.push(entries({ name: 'shop', apply: 'off' }));
  expect(commentOn(first)).toContain('Applied and healthy');
});

test("a manual stack's newest commit is not left queued while an approved one is held", async ({ lockstep, team }) => {
  const first = await team.land({ ...shop('1'), ...entries({ name: 'shop', apply: 'manual' }) });
  lockstep.rule = on('cluster write', refuse(403));
  await team.say(first, '/lockstep apply');
  await team.say(first, '/lockstep pause');
  const second = await team.land(settings('shop', { v: '2' }));
  expect([first, second].map((pull) => /Lockstep: (\w+)/.exec(commentOn(pull))[1])).toEqual(['Paused', 'Paused']);
});

test('a stack that is removed while it is held does not count as stuck', async ({ lockstep, team }) => {
  const pull = await team.land({ ...shop('old'), ...entries('shop', 'gone'), ...settings('gone', { v: '1' }) });
  await team.say(pull, '/lockstep pause gone');
  await team.push(settings('gone', { v: '2' }));
  await team.push(entries('shop'));
  await lockstep.resync({ afterMinutes: 31 });
  expect(lockstep.measured('StuckStacks')).toBe(0);
});

test('a rollout that becomes healthy late is reported although a newer commit waits', async ({
  cluster,
  lockstep,
  team,
}) => {
  const manual = entries({ name: 'shop', apply: 'manual', healthTimeout: 5 });
  const first = await team.land({ ...manual, ...web('shop', { image: 'web:slow' }) });
  await team.say(first, '/lockstep apply');
  await team.land(settings('shop', { v: '1' }));
  expect(commentOn(first)).toContain('Applied but not healthy');
  cluster.releaseSlowPods();
  await lockstep.runFor({ minutes: 3 });
  expect(commentOn(first)).toContain('Applied and healthy');
});

test("a commit's check still covers all its stacks after a reset to that commit", async ({ repo, lockstep, team }) => {
  const stacks = entries(...['shop', 'other'].map((name) => ({ name, apply: 'manual' })));
  const commit = await team.push({ ...shop('1'), ...settings('other', { v: '1' }), ...stacks });
  await team.push(settings('other', { v: '2' }));
  await team.settled(repo.forcePush(commit));
  await lockstep.runFor({ minutes: 2 });
  await team.settled(repo.pressButton(checkOn(repo), 'apply'));
  expect(checkOn(repo).title).toBe('Applied and healthy in 2 stacks');
});

test("a pull request's comment is still kept up to date after a reset to its merge", async ({
  repo,
  lockstep,
  team,
}) => {
  const pull = await team.land({ ...shop('1'), ...entries({ name: 'shop', apply: 'manual' }) });
  const commit = repo.tip();
  await team.push({ 'README.md': 'Another text\n' });
  await team.settled(repo.forcePush(commit));
  await lockstep.runFor({ minutes: 2 });
  await team.say(pull, '/lockstep apply');
  expect(commentOn(pull)).toContain('Applied and healthy');
});

test('a plan of an earlier commit does not outlast a merge that touches no stack', async ({ lockstep, team }) => {
  await team.push(shop('old'));
  const pull = await team.open(shop('new'));
  await pull.push({ ...shop('old'), 'README.md': 'Another text\n' });
  await team.merge(pull);
  await lockstep.resync();
  expect(commentOn(pull)).toContain('Lockstep: Nothing to apply');
});

test('a merge whose stack was removed is not applied by a later stack of that name', async ({ team }) => {
  await team.push({ ...entries('other'), ...settings('other', {}) });
  const pull = await team.land({
    ...settings('shop', { v: '1' }),
    ...entries('other', { name: 'shop', apply: 'manual' }),
  });
  await team.push(entries('other'));
  await team.push({ ...settings('shop', { v: '2' }), ...entries('other', 'shop') });
  expect(commentOn(pull)).toContain('Lockstep: Superseded');
});

test('a plan that lands late does not stay over the newer one', async ({ lockstep, team }) => {
  lockstep.rule = once('forge upsertComment', landAfter(9000));
  const pull = await team.open(shop('first'));
  await team.settled(pull.push(shop('second')));
  await lockstep.pass(10_000);
  expect(commentOn(pull)).toContain('v: first');
  await lockstep.runFor({ minutes: 3 });
  expect(commentOn(pull)).toContain('v: second');
  expect(pull.checks({ all: true })).toMatchObject([{ conclusion: 'success' }]);
});

test('a second deployment of one commit, which nothing recorded, is ended', async ({ repo, lockstep, team }) => {
  lockstep.rule = once('forge createDeployment', landAfter(9000));
  await team.push(shop('new'));
  await lockstep.runFor({ minutes: 3 });
  expect(repo.records.deployments.map(({ statuses }) => statuses.at(-1)?.state)).toEqual(['success', 'inactive']);
});

test('a pull request that is linked to its commit during the rollout is told how that ends', async ({
  repo,
  cluster,
  lockstep,
  team,
}) => {
  const pull = await team.open({
    ...web('shop', { image: 'web:slow' }),
    ...entries({ name: 'shop', apply: 'manual' }),
  });
  repo.hidePullsOfCommits(Number.POSITIVE_INFINITY);
  await team.merge(pull);
  await repo.pressButton(checkOn(repo), 'apply');
  await lockstep.pass(5000);
  await repo.push(settings('shop', { v: '1' }));
  await lockstep.pass(20_000);
  repo.hidePullsOfCommits(0);
  void lockstep.invoke('resync', resync);
  await lockstep.until(() => commentOn(pull).includes('Applying'));
  cluster.releaseSlowPods();
  await lockstep.runFor({ minutes: 3 });
  expect(commentOn(pull)).toContain('Applied and healthy');
});

test('a job that follows a dead one reports again on every merge that waits, however many', async ({
  lockstep,
  team,
}) => {
  const commits = [await team.push({ ...shop('0'), ...entries({ name: 'shop', apply: 'off' }) })];
  for (let v = 1; v <= 11; v++) commits.push(await team.push(settings('shop', { v: String(v) })));
  await lockstep.runFor({ minutes: 5 });
  lockstep.calls.length = 0;
  await lockstep.store.schedule.add({ kind: 'stack', stack: 'shop' }, { at: 0, since: 0, failures: 1 });
  await lockstep.resync();
  const reported = lockstep.calls.flatMap((call) => /^commit job: blobs get commits\/(\w+)/.exec(call)?.[1] ?? []);
  expect(new Set(reported)).toEqual(new Set(commits));
});

test('a failed check of a finished commit ends when the stack is paused', async ({ lockstep, team }) => {
  const pull = await team.land(shop('old'));
  lockstep.rule = on('stack job: cluster', refuse(503));
  await lockstep.store.schedule.makeDue({ kind: 'stack', stack: 'shop' });
  await lockstep.resync();
  expect(commentOn(pull)).toContain('Apply failed');
  await team.say(pull, '/lockstep pause');
  await lockstep.runFor({ minutes: 2 });
  expect(commentOn(pull)).toContain('Applied and healthy');
});

test("the check's button approves a held replace of an object that was recreated", async ({
  repo,
  cluster,
  lockstep,
  team,
}) => {
  const fixed = (v) => ({
    ...configMap('fixed', { v }, { annotations: { 'lockstep.dev/replace': 'allow' } }),
    immutable: true,
  });
  await team.push({ ...entries('shop'), 'shop/fixed.yaml': yaml(fixed('1')) });
  await team.push({ 'shop/fixed.yaml': yaml(fixed('2')) });
  cluster.must('DELETE', '/api/v1/namespaces/shop/configmaps/fixed');
  cluster.must('POST', '/api/v1/namespaces/shop/configmaps?fieldManager=kubectl', fixed('1'));

  await team.settled(repo.pressButton(checkOn(repo), 'apply'));
  await lockstep.runFor({ minutes: 3 });
  expect(await team.dataOf('fixed')).toEqual({ v: '1' });
  await team.settled(repo.pressButton(checkOn(repo), 'apply'));
  expect(await team.dataOf('fixed')).toEqual({ v: '2' });
});
