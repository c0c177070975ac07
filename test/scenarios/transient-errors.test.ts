import { describe, expect } from 'vitest';
import { fail, on, once, refuse } from '../memory/faults.ts';
import { stacksFile } from '../sandbox/manifests.ts';
import { checkOn, commentOn, settings } from '../sandbox/team.ts';
import { test } from './fixtures.ts';

const shop = { 'lockstep.yaml': stacksFile('shop', 'shop'), ...settings('shop', { v: 'old' }) };
const kustomized = { ...shop, 'shop/kustomization.yaml': 'resources: [settings.yaml]\n' };

test.for(['stack', 'branch'])(
  'a merge is applied although its %s job could not read lockstep.yaml',
  async (job, { repo, lockstep, team }) => {
    await team.push(shop);
    const pull = await team.open(settings('shop', { v: 'new' }));
    lockstep.rule = on(new RegExp(`${job} job: forge (archive|blob)`), fail);
    await team.merge(pull);
    expect(lockstep.measured('Failures')).toBeGreaterThan(0);

    lockstep.rule = undefined;
    await lockstep.runFor({ minutes: 2 });
    expect(await team.dataOf('shop')).toEqual({ v: 'new' });
    expect(commentOn(pull)).toContain('Applied and healthy');
    expect(repo.checks(repo.tip(), { all: true })).toMatchObject([{ conclusion: 'success' }]);
  },
);

test('a pull request is planned and applied whichever single call fails', async ({ repo, lockstep, team }) => {
  await team.push(kustomized);
  // Each round fails a later call, until a round makes fewer calls than that.
  for (let round = 0, calls = 1; calls > round; round++) {
    calls = 0;
    lockstep.rule = () => (calls++ === round ? fail : undefined);
    const pull = await team.open(settings('shop', { v: `round ${round}` }));
    await lockstep.resync({ afterMinutes: 2 });
    await team.merge(pull);
    lockstep.rule = undefined;
    await lockstep.runFor({ minutes: 3 });
    expect(await team.dataOf('shop')).toEqual({ v: `round ${round}` });
    expect(pull.checks({ all: true }).map(({ conclusion }) => conclusion)).not.toContain('failure');
    expect(commentOn(pull)).toContain('Applied and healthy');
    expect(checkOn(repo).conclusion).toBe('success');
  }
});

describe('a plan', () => {
  test.for(['renderer render', 'blobs get state/', 'forge (archive|blob)', 'forge tree'])(
    'is delayed and not failed while %s fails',
    async (call, { lockstep, team }) => {
      await team.push(kustomized);
      lockstep.rule = on(new RegExp(`pull job: ${call}`), fail);
      const pull = await team.open(settings('shop', { v: 'new' }));
      await lockstep.runFor({ minutes: 120 });
      expect(checkOn(pull)).toMatchObject({ status: 'in_progress', title: 'Planning is delayed' });
      expect(checkOn(pull).summary).toMatch(/did not answer[\s\S]*tries again at \d{4}-/);
      expect(lockstep.measured('Failures')).toBeGreaterThan(4);

      lockstep.rule = undefined;
      await lockstep.runFor({ minutes: 31 });
      expect(pull.checks({ all: true })).toMatchObject([{ conclusion: 'success' }]);
      expect(commentOn(pull)).toContain('old → new');
    },
  );

  test.for([401, 429, 503])('is made again after the cluster answered %i', async (status, { lockstep, team }) => {
    await team.push(shop);
    lockstep.rule = on('pull job: cluster dry-run', refuse(status));
    const pull = await team.open(settings('shop', { v: 'new' }));
    await lockstep.runFor({ minutes: 60 });
    expect(pull.checks({ all: true })).toMatchObject([{ conclusion: 'failure' }]);
    expect(commentOn(pull)).toContain('Lockstep plans it again by itself');
    expect(lockstep.measured('Failures')).toBeGreaterThan(1);

    lockstep.rule = undefined;
    await lockstep.runFor({ minutes: 31 });
    expect(checkOn(pull).conclusion).toBe('success');
    expect(commentOn(pull)).toContain('old → new');
  });

  test('of a merge queue is made again after the cluster was out of reach', async ({ repo, lockstep, team }) => {
    const pull = await team.open(shop);
    lockstep.revokeCredential();
    const group = await team.settled(pull.enqueueForMerge());
    lockstep.restoreCredential();
    await lockstep.runFor({ minutes: 2 });
    expect(repo.checks(group, { all: true })).toMatchObject([{ conclusion: 'success' }]);
  });

  test('that waits for a person is made again after the cluster was out of reach', async ({ lockstep, team }) => {
    const pull = await team.open({ ...shop, 'lockstep.yaml': stacksFile('shop', { name: 'shop', apply: 'manual' }) });
    lockstep.revokeCredential();
    await team.merge(pull);
    expect(commentOn(pull)).toContain('refuses the credential');
    lockstep.restoreCredential();
    await lockstep.runFor({ minutes: 2 });
    expect(commentOn(pull)).not.toContain('refuses the credential');
  });
});

test('drift detection raises the alarm when it loses its cluster, and goes on after', async ({
  repo,
  lockstep,
  team,
}) => {
  await team.push(shop);
  lockstep.revokeCredential();
  await team.editByHand('shop', { v: 'by hand' });
  await lockstep.runFor({ minutes: 70 });
  expect(lockstep.measured('Failures')).toBeGreaterThan(1);
  expect(lockstep.logs.join()).toContain('refuses the credential');

  lockstep.restoreCredential();
  await lockstep.runFor({ minutes: 15 });
  expect(repo.issues()).toMatchObject([{ state: 'open' }]);
});

test('an apply is retried, and not reported as failed, when storage fails once', async ({ repo, lockstep, team }) => {
  await team.push(shop);
  lockstep.rule = once('stack job: blobs get state/', fail);
  await team.push(settings('shop', { v: 'new' }));
  await lockstep.runFor({ minutes: 2 });
  expect(repo.checks(repo.tip(), { all: true })).toMatchObject([{ conclusion: 'success' }]);
});
