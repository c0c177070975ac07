import { expect } from 'vitest';
import { rateLimit } from '../memory/faults.ts';
import { forgeWrite } from '../memory/service.ts';
import { stacksFile } from '../sandbox/manifests.ts';
import { checkOn, commentOn, settings } from '../sandbox/team.ts';
import { minute, test } from './fixtures.ts';

test('a secondary rate limit on any write delays it, and loses none', async ({ repo, cluster, lockstep, team }) => {
  const refused = new Set();
  const isNewWrite = ({ name, args }) => {
    const call = `${name} ${typeof args[0] === 'number' ? args[0] : ''}`;
    return forgeWrite.test(name) && !refused.has(call) && refused.add(call);
  };
  lockstep.rule = (call) => (isNewWrite(call) ? rateLimit(60) : undefined);
  async function outlast(action) {
    refused.clear();
    const result = await team.settled(action());
    for (let known = 0; refused.size > known; await lockstep.resync({ afterMinutes: 2 })) known = refused.size;
    return result;
  }

  const files = { 'lockstep.yaml': stacksFile(cluster.namespace, 'shop'), ...settings('shop', { v: 'one' }) };
  const pull = await outlast(() => repo.openPullRequest(files));
  expect(commentOn(pull)).toContain('v: one');
  expect(pull.checks({ all: true })).toMatchObject([{ conclusion: 'success' }]);

  await outlast(() => pull.merge());
  expect(commentOn(pull)).toContain('Applied and healthy');
  expect(checkOn(repo).conclusion).toBe('success');
  expect(repo.deployments().map(({ statuses }) => statuses.at(-1).state)).toEqual(['success']);

  await outlast(() => pull.say('/lockstep pause'));
  await outlast(() => pull.say('/lockstep resume'));
  await outlast(() => pull.say('/lockstep pause', { as: 'reader' }));
  expect(pull.comments().slice(1)).toMatchObject([
    { reactions: [{ content: 'eyes' }] },
    { body: expect.stringContaining('Paused, so planned') },
    { reactions: [{ content: 'eyes' }] },
    { body: expect.stringContaining('Resumed') },
    { reactions: [{ content: 'confused' }] },
  ]);
});

test("a base change over 120 stacks is shown once, and stays within a minute's ration of writes", async ({
  lockstep,
  repo,
  cluster,
  team,
}) => {
  const names = Array.from({ length: 120 }, (_, index) => `${cluster.namespace}-${index}`);
  for (const name of names) cluster.createNamespace(name);
  // The lost webhook spares a first apply of every stack.
  const links = names.map((name, index) => [
    `apps/${index % 2 ? 'staging' : 'production'}/${name}/base.yaml`,
    { symlink: '../../../base/settings.yaml' },
  ]);
  await repo.webhooks.losing(() =>
    repo.push({
      'lockstep.yaml': stacksFile('{2}', { name: '{2}', path: 'apps/*/*', cluster: '{1}' }),
      ...settings('base', { v: 'one' }),
      ...Object.fromEntries(links),
    }),
  );

  const pull = await team.open(settings('base', { v: 'two' }));
  expect(commentOn(pull)).toContain('120 to create in 120 stacks');
  expect(commentOn(pull).match(/```diff/g)).toHaveLength(1);
  await team.merge(pull);
  expect(commentOn(pull)).toContain('Applied and healthy in 120 stacks');
  expect(checkOn(repo).conclusion).toBe('success');
  expect(repo.deployments().map(({ statuses }) => statuses.at(-1).state)).toEqual(['success', 'success']);
  expect(lockstep.forgeWrites().length).toBeLessThan(80);
});

test("a burst of pull requests stays within a minute's writes, and their checks go first", async ({
  clock,
  repo,
  cluster,
  lockstep,
  team,
}) => {
  await team.push({
    'lockstep.yaml': stacksFile(cluster.namespace, 'shop', 'blog'),
    ...settings('shop', {}),
    ...settings('blog', {}),
  });
  const writes = [];
  lockstep.rule = ({ name }) => void (forgeWrite.test(name) && writes.push({ name, at: clock.now() }));
  const pulls = [];
  for (let v = 0; v < 30; v++) pulls.push(await repo.openPullRequest(settings('shop', { v: `${v}` })));
  await lockstep.settle();
  await team.push(settings('blog', { v: 'new' }));
  expect(await team.dataOf('blog')).toEqual({ v: 'new' });
  expect((await team.say(pulls[0], '/lockstep pause')).reply).toContain('Paused');

  await lockstep.runFor({ minutes: 3 });
  expect([...pulls, repo].map((each) => checkOn(each).conclusion)).toEqual(Array(31).fill('success'));
  for (const { at } of writes)
    expect(writes.filter((each) => at <= each.at && each.at < at + minute).length).toBeLessThanOrEqual(80);
  const jobs = writes.map(({ name }) => name.split(' ')[0]);
  expect(jobs.lastIndexOf('pull')).toBeLessThan(jobs.indexOf('commit'));
});

test('pushes that wait in the queue cost one plan, of the newest', async ({ repo, cluster, team }) => {
  repo.webhooks.hold();
  const pull = await repo.openPullRequest({ 'lockstep.yaml': stacksFile(cluster.namespace, 'shop') });
  const heads = [pull.head];
  for (const v of ['one', 'two', 'three']) heads.push(await pull.push(settings('shop', { v })));
  await team.settled(repo.webhooks.release());
  expect(heads.map((head) => repo.checks(head, { all: true }).length)).toEqual([0, 0, 0, 1]);
  expect(commentOn(pull)).toContain('v: three');
});
