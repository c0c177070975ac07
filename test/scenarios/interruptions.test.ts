import { expect } from 'vitest';
import { delay, on, once } from '../memory/faults.ts';
import { job, shopFiles, stacksFile, yaml } from '../sandbox/manifests.ts';
import { checkOn, settings, web } from '../sandbox/team.ts';
import { minute, test } from './fixtures.ts';

const withMigration = (tag, v) => ({
  'lockstep.yaml': stacksFile('shop', 'shop'),
  'shop/migrate.yaml': yaml(
    job('migrate', {
      image: `migrate:${tag}`,
      metadata: { annotations: { 'helm.sh/hook': 'pre-install,pre-upgrade' } },
    }),
  ),
  ...settings('shop', { v }),
});
const migration = (cluster) => cluster.request('GET', '/apis/batch/v1/namespaces/shop/jobs/migrate').body.metadata;

test.for([
  ['changes', withMigration('2', '2')],
  ['removes', { 'shop/migrate.yaml': null, ...settings('shop', { v: '2' }) }],
])('a second merge that %s a running hook waits for it', async ([, change], { repo, cluster, lockstep, team }) => {
  await repo.push(withMigration('slow', '1'));
  await lockstep.pass(minute);
  const { uid } = migration(cluster);
  await repo.push(change);
  await lockstep.pass(6 * minute);
  expect(migration(cluster).uid).toBe(uid);

  await team.settled(cluster.releaseSlowPods());
  expect(migration(cluster)?.uid).not.toBe(uid);
  expect([await team.dataOf('shop'), checkOn(repo).conclusion]).toEqual([{ v: '2' }, 'success']);
});

test('each retry of a failed hook is in history', async ({ lockstep, team }) => {
  await team.push(withMigration('crash', '1'));
  await lockstep.runFor({ minutes: 5 });
  const runs = lockstep.calls.filter((name) => name.endsWith('cluster write migrate')).length;
  expect(runs).toBeGreaterThan(2);
  expect(await lockstep.store.history.names('shop/')).toHaveLength(runs);
});

test("a pause between a replace's delete and its create lets the create go ahead", async ({ repo, lockstep, team }) => {
  await team.push(shopFiles('shop', { fixed: 'old' }));
  const pull = await team.open(shopFiles('shop', { fixed: 'new' }));
  lockstep.rule = once('cluster delete fixed', async (call) => {
    await lockstep.store.pauses.write('shop', { by: 'admin', reason: 'Stop', at: repo.time() });
    return delay(5000)(call);
  });
  await team.merge(pull);
  expect(await team.dataOf('fixed')).toEqual({ value: 'new' });
});

test('of several rollouts that notice a new commit, only one reads how it came', async ({ repo, lockstep }) => {
  const names = ['one', 'two', 'three'];
  const rollouts = Object.assign({}, ...names.map((name) => web(name, { image: 'web:slow' })));
  await repo.push({ 'lockstep.yaml': stacksFile('shop', ...names), ...rollouts });
  await lockstep.pass(10_000);
  await repo.webhooks.losing(() => repo.push({ 'README.md': 'More' }));
  lockstep.calls.length = 0;
  // The rollouts look for a new commit one after the other, while the first is still reading.
  let looks = 0;
  lockstep.rule = (call) =>
    on('branchTip', (each) => delay(1000 * looks++)(each))(call) ?? on('mergesBetween', delay(5000))(call);
  await lockstep.pass(20_000);
  expect(lockstep.calls.filter((call) => call.endsWith('mergesBetween'))).toEqual(['stack job: forge mergesBetween']);
});
