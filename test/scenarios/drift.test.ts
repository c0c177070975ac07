import { expect } from 'vitest';
import { stacksFile } from '../sandbox/manifests.ts';
import { sectionOf, settings, web } from '../sandbox/team.ts';
import { test as base } from './fixtures.ts';

/** `check` lets the next drift check run, and gives the open issue. */
const test = base.extend({
  async check({ repo, lockstep }, use) {
    lockstep.configure({ notifications: { team: { type: 'slack', urlSecret: 'address' } } });
    await lockstep.resync();
    await use(async () => {
      await lockstep.resync({ afterMinutes: 61 });
      return repo.issues().find(({ state }) => state === 'open');
    });
  },
});

test('each drifted cluster has one issue, which is closed when the drift is gone', async ({
  repo,
  cluster,
  lockstep,
  team,
}) => {
  await team.land({
    'lockstep.yaml': stacksFile(cluster.namespace, 'shop', 'blog', { name: 'live', cluster: 'production' }),
    ...Object.assign({}, ...['shop', 'blog', 'live'].map((stack) => settings(stack, { v: '1' }))),
  });
  const anHourLater = () => lockstep.resync({ afterMinutes: 61 });
  const issueOf = (name) => repo.issues().find(({ title }) => title === `Lockstep: Drift in cluster ${name}`);
  await lockstep.resync();
  await anHourLater();
  expect(repo.issues()).toEqual([]);

  for (const name of ['shop', 'blog', 'live']) await team.editByHand(name, { v: 'by hand' });
  await anHourLater();
  expect(issueOf('staging').body).toMatch(/2 objects in 2 stacks[\s\S]*kubectl-edit/);
  expect(issueOf('production').body).toContain('1 object in 1 stack');
  expect(await team.dataOf('shop')).toEqual({ v: 'by hand' });

  const before = repo.issues();
  await anHourLater();
  await lockstep.revokeCredential();
  await anHourLater();
  expect(repo.issues()).toEqual(before);

  await lockstep.restoreCredential();
  await team.land({ ...settings('shop', { v: '2' }), ...settings('live', { v: '2' }) });
  await anHourLater();
  expect(repo.issues()).toHaveLength(2);
  expect(issueOf('staging')).toMatchObject({ state: 'open', body: expect.stringContaining('1 object in 1 stack') });
  expect(issueOf('production').state).toBe('closed');
});

test('the check refreshes health and images, and tells of each change once', async ({
  cluster,
  lockstep,
  team,
  check,
}) => {
  await team.land({ 'lockstep.yaml': stacksFile(cluster.namespace, 'shop'), ...web('shop', { image: 'v1' }) });
  const seen = async () => (await lockstep.store.live.read('staging')).stacks;
  const path = `/apis/apps/v1/namespaces/${cluster.namespace}/deployments/shop?fieldManager=kubectl-set`;
  const live = () => cluster.must('GET', path);
  const [declared] = live().spec.template.spec.containers;
  const setImage = (image) =>
    cluster.must('PATCH', path, { spec: { template: { spec: { containers: [{ ...declared, image }] } } } });
  await check();
  expect(await seen()).toMatchObject([{ name: 'shop', health: 'healthy', images: [declared.image], drift: 0 }]);
  lockstep.notifier.take('team');

  setImage('crash');
  const { number } = await check();
  await check();
  expect(await seen()).toMatchObject([{ health: 'unhealthy', images: ['crash'], drift: 1 }]);
  expect(lockstep.notifier.take('team')).toEqual([
    expect.objectContaining({
      event: 'drifted',
      cause: expect.stringMatching(/available[\s\S]*image of Deployment\/shop\/shop, set by kubectl-set/),
      url: expect.stringMatching(`/issues/${number}$`),
    }),
  ]);

  const before = await seen();
  lockstep.revokeCredential();
  await check();
  expect(await seen()).toEqual(before);

  lockstep.restoreCredential();
  setImage(declared.image);
  await check();
  await check();
  expect(lockstep.notifier.take('team').map(({ event }) => event)).toEqual(['recovered']);
});

test('a commit that waits hides no drift in the objects that it edits', async ({ cluster, team, check }) => {
  await team.land({ 'lockstep.yaml': stacksFile(cluster.namespace, 'shop'), ...settings('shop', { v: '1' }) });
  await team.land({
    'lockstep.yaml': stacksFile(cluster.namespace, { name: 'shop', apply: 'manual' }),
    ...settings('shop', { v: '2' }),
  });
  expect(await check()).toBeUndefined();
  await team.editByHand('shop', { v: 'by hand' });
  expect((await check()).body).toMatch(/by hand → "?1/);
});

test('what a person added is listed apart and without its value, until it is ignored', async ({
  cluster,
  team,
  check,
}) => {
  await team.land({ 'lockstep.yaml': stacksFile(cluster.namespace, 'shop'), ...settings('shop', { v: '1' }) });
  await team.editByHand('shop', { token: 'hunter2' });
  const path = `/api/v1/namespaces/${cluster.namespace}/configmaps/shop?fieldManager=an-operator`;
  cluster.must('PATCH', path, { data: { injected: 'yes' } });
  const { body } = await check();
  expect(sectionOf(body, 'Added by hand')).toContain('`data.token` of `ConfigMap/shop/shop`, set by `kubectl-edit`');
  expect(body).not.toMatch(/hunter2|injected|changed outside Git/);

  await team.land({
    'lockstep.yaml': stacksFile(cluster.namespace, { name: 'shop', ignore: [{ fields: ['data.token'] }] }),
  });
  expect(await check()).toBeUndefined();
});
