import { expect } from 'vitest';
import { configMap, stacksFile, yaml } from '../../sandbox/manifests.ts';
import { startLockstep } from '../../sandbox/service.ts';
import { byLockstep, checkOn, commentOn, settings, teamOf } from '../../sandbox/team.ts';
import { test } from './fixtures.ts';

test('a merge commit, a squash and a rebase are each applied and reported, alone or together', async ({
  github,
  repo,
  cluster,
  team,
}) => {
  const both = (v) => ({ ...settings('shop', { v }), ...settings('live', { v }) });
  const stacks = ['shop', { name: 'live', cluster: 'production' }, { name: 'idle', apply: 'off' }];
  const first = await team.land({
    'lockstep.yaml': stacksFile(cluster.namespace, ...stacks),
    ...both('1'),
    ...settings('idle', { v: '1' }),
  });
  expect(commentOn(first)).toContain('Off: only planned');
  expect(commentOn(first)).toContain('only planned, as apply is off');
  expect(await team.dataOf('idle')).toBeUndefined();

  for (const method of ['merge', 'squash', 'rebase']) {
    const pull = await team.open(both('draft'));
    await team.settled(pull.push(both(method)));
    const commit = await team.merge(pull, method);
    expect(await team.dataOf('live')).toEqual({ v: method });
    expect(byLockstep(pull)).toHaveLength(1);
    expect(commentOn(pull)).toContain('Lockstep: Applied and healthy in 2 stacks');
    expect(checkOn(repo, commit).conclusion).toBe('success');
    const deployments = repo.deployments().filter(({ sha }) => sha === commit);
    const ends = deployments.map(({ environment, statuses }) => `${environment} ${statuses.at(-1).state}`);
    expect(ends.sort()).toEqual(['production success', 'staging success']);
  }

  const pulls = [await team.open(settings('shop', { v: 'a' })), await team.open(settings('live', { v: 'b' }))];
  github.webhooks.hold();
  for (const pull of pulls) await pull.merge('squash');
  await team.settled(github.webhooks.release());
  expect(commentOn(pulls[0])).toMatch(/healthy in 1 stack[\s\S]*`shop` \| `staging` \| Applied: 1 updated/);
  expect(commentOn(pulls[1])).toMatch(/healthy in 1 stack[\s\S]*`live` \| `production` \| Applied: 1 updated/);
});

test("a direct push reports on its commit's check, where a writer retries it and releases what is held", async ({
  repo,
  cluster,
  lockstep,
  team,
}) => {
  await team.land({
    'lockstep.yaml': stacksFile(cluster.namespace, 'shop'),
    'shop/old.yaml': yaml(configMap('old')),
    ...settings('shop', { v: '1' }),
  });
  const first = repo.tip();
  await lockstep.revokeCredential();
  await team.push({ 'shop/old.yaml': null, ...settings('shop', { v: '2' }) });
  expect(checkOn(repo)).toMatchObject({ conclusion: 'failure', actions: [] });

  await lockstep.restoreCredential();
  await team.settled(repo.rerunCheck(checkOn(repo)));
  expect(checkOn(repo)).toMatchObject({ conclusion: 'action_required', title: 'Held for approval in 1 stack' });
  expect(checkOn(repo).summary).toContain(`ConfigMap/${cluster.namespace}/old`);
  expect(await team.dataOf('shop')).toEqual({ v: '2' });

  await team.settled(repo.pressButton(checkOn(repo), 'apply', { as: 'reader' }));
  expect(await team.dataOf('old')).toBeDefined();
  await team.settled(repo.pressButton(checkOn(repo), 'apply'));
  expect(await team.dataOf('old')).toBeUndefined();
  expect(checkOn(repo)).toMatchObject({ conclusion: 'success', actions: [] });

  const { id, summary } = checkOn(repo, first);
  await team.settled(repo.rerunCheck({ id }));
  expect(checkOn(repo, first).id).not.toBe(id);
  expect(checkOn(repo, first).summary).toBe(summary);
});

test('renaming the repository deletes nothing, and its state carries on under the new name', async ({
  github,
  repo,
  cluster,
  aws,
  lockstep,
  team,
  onTestFinished,
}) => {
  await team.land({ 'lockstep.yaml': stacksFile(cluster.namespace, 'shop'), ...settings('shop', { v: '1' }) });
  const [{ uid }] = await lockstep.confirmedObjects('shop');
  repo.rename('example/store');
  await team.land(settings('shop', { v: '2' }));
  await lockstep.resync();
  expect(await team.dataOf('shop')).toEqual({ v: '2' });

  const renamed = await startLockstep({ github, repo, cluster, aws });
  onTestFinished(() => renamed.stop());
  const pull = await teamOf({ repo, cluster, lockstep: renamed }).land(settings('shop', { v: '3' }));
  expect(commentOn(pull)).toContain('Applied: 1 updated');
  expect(await renamed.confirmedObjects('shop')).toMatchObject([{ uid }]);
});
