import { expect } from 'vitest';
import { fail, kill, on, once } from '../memory/faults.ts';
import { stacksFile } from '../sandbox/manifests.ts';
import { settings, web } from '../sandbox/team.ts';
import { test as base } from './fixtures.ts';

const slack = (filters = {}) => ({ type: 'slack', urlSecret: 'address', ...filters });
const settingsOf = (stacks: string[], v: string) => Object.assign({}, ...stacks.map((stack) => settings(stack, { v })));

/** `told` gives the titles that a receiver has got since it was last asked. */
const test = base.extend({
  told({ lockstep }, use) {
    lockstep.configure({ notifications: { team: slack() } });
    return use((receiver = 'team') => lockstep.notifier.take(receiver).map(({ title }) => title));
  },
});

test('a failure is told once however often it is retried, and so is its end', async ({
  repo,
  cluster,
  lockstep,
  team,
  told,
}) => {
  await team.land({ 'lockstep.yaml': stacksFile(cluster.namespace, 'shop'), ...settings('shop', { v: '1' }) });
  expect(told()).toEqual(['shop on staging: applied']);

  const pull = await team.open(settings('shop', { v: '2' }));
  lockstep.revokeCredential();
  await team.merge(pull);
  await lockstep.runFor({ minutes: 30 });
  expect(lockstep.notifier.take('team')).toEqual([
    expect.objectContaining({
      event: 'failed',
      stack: 'shop',
      cause: expect.stringContaining('credential'),
      nextStep: expect.stringContaining('/lockstep apply shop'),
      url: expect.stringMatching(`/pull/${pull.number}$`),
    }),
  ]);
  expect(repo.deployments().at(-1).statuses.at(-1).description).toBe('Apply failed in 1 stack: shop');
  expect(lockstep.logs.map((line) => JSON.parse(line))).toContainEqual(
    expect.objectContaining({ level: 'error', stack: 'shop', status: 'failed' }),
  );

  lockstep.restoreCredential();
  await lockstep.runFor({ minutes: 35 });
  expect(told()).toEqual(['shop on staging: recovered']);
});

test('a rollout that fails and a stack that waits for a person are told', async ({ cluster, lockstep, team, told }) => {
  await team.land({
    'lockstep.yaml': stacksFile(cluster.namespace, 'shop', { name: 'blog', apply: 'manual' }),
    ...web('shop', { image: 'crash' }),
    ...settings('blog', { v: '1' }),
  });
  await lockstep.runFor({ minutes: 20 });
  expect(told().sort()).toEqual(['blog on staging: waiting for a person', 'shop on staging: unhealthy']);
});

test('each receiver gets only the clusters, stacks and events that it asked for', async ({
  cluster,
  lockstep,
  team,
  told,
}) => {
  const notifications = {
    production: slack({ clusters: ['prod*'] }),
    blog: slack({ stacks: ['blog'] }),
    pager: slack({ events: ['failed'] }),
    others: slack({ repositories: ['other/*'] }),
  };
  lockstep.configure({ notifications });
  await team.land({
    'lockstep.yaml': stacksFile(cluster.namespace, 'blog', { name: 'shop', cluster: 'production' }),
    ...settingsOf(['blog', 'shop'], '1'),
  });
  expect(Object.keys(notifications).map((name) => told(name))).toEqual([
    ['shop on production: applied'],
    ['blog on staging: applied'],
    [],
    [],
  ]);
});

test('a large merge sends one summary', async ({ cluster, lockstep, team, told }) => {
  const stacks = Array.from({ length: 12 }, (_, index) => `app-${index}`);
  await team.land({
    'lockstep.yaml': stacksFile(cluster.namespace, { name: 'gated', apply: 'manual' }, ...stacks),
    ...settingsOf(['gated', ...stacks], '1'),
  });
  await lockstep.runFor({ minutes: 2 });
  expect(told()).toEqual(['Waiting for a person in 1 stack, applied in 12 stacks']);
});

test('a dead receiver delays no apply and no other receiver, and later gets all in order', async ({
  cluster,
  lockstep,
  team,
  told,
}) => {
  lockstep.configure({ notifications: { team: slack(), other: slack() } });
  lockstep.notifier.dead.add('team');
  const first = await team.land({
    'lockstep.yaml': stacksFile(cluster.namespace, 'shop'),
    ...settingsOf(['shop'], '1'),
  });
  const second = await team.land(settingsOf(['shop'], '2'));
  expect(await team.dataOf('shop')).toEqual({ v: '2' });
  expect(told('other')).toHaveLength(2);

  await lockstep.runFor({ minutes: 10 });
  lockstep.notifier.dead.clear();
  await lockstep.runFor({ minutes: 30 });
  expect(lockstep.notifier.take('team').map(({ pullRequests }) => pullRequests)).toEqual([
    [first.number],
    [second.number],
  ]);
  expect(await lockstep.store.outbox.names()).toEqual([]);
});

test('without a receiver nothing is read or stored for notifications', async ({ cluster, lockstep, team }) => {
  await team.land({ 'lockstep.yaml': stacksFile(cluster.namespace, 'shop'), ...settingsOf(['shop'], '1') });
  await lockstep.runFor({ minutes: 62 });
  expect(lockstep.calls.filter((call) => /notif|outbox/.test(call))).toEqual([]);
});

test('a rollback and an override are told with who gave them', async ({ cluster, lockstep, team, told }) => {
  const stacks = stacksFile(cluster.namespace, 'shop');
  await team.land({ 'lockstep.yaml': stacks, ...settings('shop', { v: '1' }) });
  const pull = await team.land(settings('shop', { v: '2' }));
  told();
  await team.say(pull, '/lockstep rollback shop');
  await lockstep.resync({ afterMinutes: 25 * 60 });
  expect(lockstep.notifier.take('team')).toMatchObject([
    { event: 'rolled-back', cause: expect.stringContaining('writer rolled it back'), pullRequests: [pull.number] },
  ]);
  await team.say(pull, '/lockstep resume shop');
  expect(told()).toEqual(['shop on staging: applied']);

  const freeze = "freezes: [{ from: '2020-01-01T00:00:00Z', until: '2100-01-01T00:00:00Z', reason: holidays }]\n";
  const hotfix = await team.land({ 'lockstep.yaml': freeze + stacks, ...settings('shop', { v: '3' }) });
  told();
  await team.say(hotfix, '/lockstep apply shop --override the checkout is down');
  expect(lockstep.notifier.take('team').filter(({ event }) => event !== 'applied')).toMatchObject([
    { event: 'overridden', cause: 'writer overrode freeze (holidays): the checkout is down' },
  ]);
});

test('onFailure: rollback tells of the failed rollout, and then of the rollback', async ({
  cluster,
  lockstep,
  team,
  told,
}) => {
  const stacks = stacksFile(cluster.namespace, { name: 'shop', onFailure: 'rollback' });
  await team.land({ 'lockstep.yaml': stacks, ...web('shop', { image: 'v1' }) });
  told();
  await team.land(web('shop', { image: 'crash' }));
  await lockstep.runFor({ minutes: 30 });
  expect(told()).toEqual(['shop on staging: unhealthy', 'shop on staging: rolled back']);
});

test('an apply that is announced again after a crash keeps its id, whatever was told in between', async ({
  lockstep,
  team,
  told: _,
}) => {
  lockstep.rule = once(/blobs put notified/, kill);
  await team.push({ 'lockstep.yaml': stacksFile('shop', 'shop'), ...settings('shop', { v: '1' }) });
  await lockstep.store.notified.write('shop', { count: 5, keys: [] });
  await lockstep.runFor({ minutes: 20 });
  const ids = lockstep.notifier.take('team').map(({ id }) => id);
  expect(ids).toEqual([ids[0], ids[0]]);
});

test("a stack's first apply is told although an outage delays the news by hours", async ({ lockstep, team, told }) => {
  lockstep.rule = on('blobs put outbox/', fail);
  await team.land({ 'lockstep.yaml': stacksFile('shop', 'shop'), ...settings('shop', { v: '1' }) });
  lockstep.rule = undefined;
  await lockstep.resync({ afterMinutes: 120 });
  expect(told()).toEqual(['shop on staging: applied']);
});
