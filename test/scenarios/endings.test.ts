import { expect } from 'vitest';
import { configMap, stacksFile, yaml } from '../sandbox/manifests.ts';
import { checkOn, commentOn, sectionOf, settings, web } from '../sandbox/team.ts';
import { minute, test } from './fixtures.ts';

test('a revert is seen while rollouts take up every worker', async ({ repo, cluster, lockstep }) => {
  const names = ['a', 'b', 'c', 'd'];
  const all = (image) => Object.assign({}, ...names.map((name) => web(name, { image })));
  await repo.push({ 'lockstep.yaml': stacksFile(cluster.namespace, ...names), ...all('web:slow') });
  for (const name of names) await lockstep.until(async () => (await lockstep.confirmedObjects(name)).length === 1);

  await repo.push(all('web:1'));
  await lockstep.pass(minute);
  expect(checkOn(repo).title).toBe('Applied and healthy in 4 stacks');
  expect(lockstep.logs.filter((line) => line.includes('Job failed'))).toEqual([]);
});

test('a merge that GitHub ties to its pull request late is reported there, and its approvals count', async ({
  repo,
  cluster,
  lockstep,
  team,
}) => {
  await team.push({
    'lockstep.yaml': stacksFile(cluster.namespace, 'shop'),
    'shop/old.yaml': yaml(configMap('old')),
    ...settings('shop', { v: '1' }),
  });
  const pull = await team.open({ 'shop/old.yaml': null });
  repo.hidePullsOfCommits(Number.POSITIVE_INFINITY);
  await team.merge(pull);
  expect(checkOn(repo).title).toBe('Held for approval in 1 stack');

  repo.hidePullsOfCommits(0);
  await lockstep.resync({ afterMinutes: 1 });
  expect(await team.dataOf('old')).toBeUndefined();
  expect(commentOn(pull)).toContain('Applied and healthy');
  expect(checkOn(repo).conclusion).toBe('success');
});

test('a report ends when its stacks are removed or turned off', async ({ repo, cluster, team }) => {
  const entries = (...stacks) => ({ 'lockstep.yaml': stacksFile(cluster.namespace, ...stacks) });
  const first = await team.push({
    ...entries('trial', { name: 'live', cluster: 'production', dependsOn: ['trial'] }),
    'trial/bad.yaml': 'kind: [',
    ...settings('live', { v: '1' }),
  });
  const states = () => repo.deployments().map(({ statuses }) => statuses.at(-1).state);
  expect(states()).toEqual(['failure', 'queued']);

  await team.push(entries({ name: 'trial', apply: 'off' }));
  expect(checkOn(repo, first)).toMatchObject({ conclusion: 'neutral', title: 'Superseded in 2 stacks' });
  expect(new Set(states())).toEqual(new Set(['inactive']));
});

test('a pull request shows its apply going on, superseded, unhealthy, and failed with the next try', async ({
  repo,
  cluster,
  lockstep,
  team,
}) => {
  const entry = (more = {}) => ({ 'lockstep.yaml': stacksFile(cluster.namespace, { name: 'shop', ...more }) });
  const slow = await team.open({ ...entry(), ...web('shop', { image: 'web:slow' }) });
  await slow.merge();
  await lockstep.pass(minute);
  expect(commentOn(slow)).toContain('Lockstep: Applying 1 stack');
  expect(repo.deployments()[0].statuses.at(-1).state).toBe('in_progress');
  expect(checkOn(repo).status).toBe('in_progress');

  const crashing = await repo.openPullRequest({
    ...entry({ healthTimeout: 3 }),
    ...web('shop', { image: 'web:crash' }),
  });
  const commit = await team.merge(crashing);
  expect(commentOn(slow)).toContain(`Superseded by ${commit.slice(0, 7)}`);
  expect(commentOn(crashing)).toContain('Applied but not healthy');
  expect(repo.deployments().map(({ statuses }) => statuses.at(-1).state)).toEqual(['inactive', 'failure']);

  const fixing = await team.open({ ...entry(), ...web('shop', { image: 'web:2' }) });
  await lockstep.revokeCredential();
  await team.merge(fixing);
  expect(sectionOf(commentOn(fixing), 'Errors')).toContain('credential');
  expect(sectionOf(commentOn(fixing), 'next')).toMatch(/tried again at \d{4}-.*\/lockstep apply shop/);

  await lockstep.restoreCredential();
  await team.say(fixing, '/lockstep apply shop');
  expect(commentOn(fixing)).toContain('Applied and healthy');
  expect(checkOn(repo).conclusion).toBe('success');
});
