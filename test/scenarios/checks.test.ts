import { expect } from 'vitest';
import { delay, once } from '../memory/faults.ts';
import { configMap, stacksFile, yaml } from '../sandbox/manifests.ts';
import { checkOn, commentOn, sectionOf, settings } from '../sandbox/team.ts';
import { minute, test } from './fixtures.ts';

test('errors are annotated once for each run, and a conflict is said plainly', async ({ repo, cluster, team }) => {
  await team.land({ 'lockstep.yaml': stacksFile(cluster.namespace, 'shop'), ...settings('shop', { v: '1' }) });
  const pull = await team.open({
    'shop/bad.yaml': 'apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: bad\nkind: Secret\n',
  });
  const failed = { conclusion: 'failure', annotations: [{ path: 'shop/bad.yaml', start_line: 5 }] };
  expect(checkOn(pull)).toMatchObject(failed);
  expect(sectionOf(commentOn(pull), 'Errors')).toContain('shop/bad.yaml:5');

  await team.settled(pull.rerun());
  await team.settled(repo.rerunSuite(pull.head));
  expect(pull.checks({ all: true })).toMatchObject([failed, failed, failed]);

  await team.settled(pull.push({ 'lockstep.yaml': 'stacks:\n  - name: shop\n    path: shop\n    clustre: staging\n' }));
  expect(checkOn(pull).annotations).toContainEqual(expect.objectContaining({ path: 'lockstep.yaml', start_line: 4 }));

  const rival = await team.open(settings('shop', { v: 'mine' }));
  await team.land(settings('shop', { v: 'theirs' }));
  expect(checkOn(rival)).toMatchObject({ conclusion: 'failure', title: 'Merge conflict' });
  expect(commentOn(rival)).toContain('shop/settings.yaml');
});

test('a slow plan of an old push is never shown', async ({ repo, cluster, lockstep, team }) => {
  await team.land({ 'lockstep.yaml': stacksFile(cluster.namespace, 'shop'), ...settings('shop', { v: '1' }) });
  lockstep.rule = once('cluster dry-run', delay(minute));

  const pull = await repo.openPullRequest(settings('shop', { v: 'old' }));
  const oldHead = pull.head;
  await lockstep.pass(minute / 2);
  await pull.push(settings('shop', { v: 'new' }));
  await lockstep.settle();

  expect(commentOn(pull)).toContain('→ new');
  expect(checkOn(pull).conclusion).toBe('success');
  expect(checkOn(repo, oldHead).conclusion).toBe('cancelled');
});

test('merges refresh an open plan, then mark it out of date, and it is made again by itself', async ({
  cluster,
  lockstep,
  team,
}) => {
  await team.land({
    'lockstep.yaml': stacksFile(cluster.namespace, 'shop', 'blog'),
    ...settings('shop', { v: '1' }),
    ...settings('blog', { v: '1' }),
  });
  const pull = await team.open(settings('shop', { v: '2' }));
  await team.land(settings('blog', { v: '2' }));
  expect(pull.checks({ all: true })).toHaveLength(1);

  const note = (number) => ({ 'shop/note.yaml': `# Note ${number}\n` });
  for (const number of [1, 2, 3]) {
    const tip = await team.merge(await team.open(note(number)));
    expect(commentOn(pull)).toContain(`base branch at ${tip.slice(0, 7)}`);
  }
  await team.land(note(4));
  expect(checkOn(pull)).toMatchObject({ conclusion: 'action_required', title: 'The plan is out of date' });

  await lockstep.resync({ afterMinutes: 61 });
  expect(checkOn(pull)).toMatchObject({ conclusion: 'success', title: '1 to update in 1 stack' });
});

test('a broken lockstep.yaml on the branch fails its commit, and the plans that it failed recover with it', async ({
  repo,
  cluster,
  team,
}) => {
  const valid = { 'lockstep.yaml': stacksFile(cluster.namespace, 'shop') };
  await team.land({ ...valid, ...settings('shop', { v: '1' }) });
  const breaking = await team.land({ 'lockstep.yaml': 'stacks: [{name: shop}]\n', ...settings('shop', { v: '2' }) });
  expect(commentOn(breaking)).toContain('Apply failed');
  expect(checkOn(repo).conclusion).toBe('failure');
  const bystander = await team.open({ 'README.md': 'Only words\n' });
  expect(checkOn(bystander).conclusion).toBe('failure');

  await team.land(valid);
  expect(await team.dataOf('shop')).toEqual({ v: '2' });
  expect(checkOn(bystander).conclusion).toBe('success');
});

test('a merge queue gets the same check, and nothing is applied from it', async ({ repo, cluster, team }) => {
  const pull = await team.open({
    'lockstep.yaml': stacksFile(cluster.namespace, 'shop'),
    ...settings('shop', { v: '1' }),
  });
  const group = await team.settled(pull.enqueueForMerge());
  const planned = { name: 'Lockstep', conclusion: 'success', output: { title: '1 to create in 1 stack' } };
  await team.settled(repo.rerunCheck(checkOn(repo, group)));
  expect(repo.checks(group, { all: true })).toMatchObject([planned, planned]);
  expect(await team.dataOf('shop')).toBeUndefined();

  expect(await team.merge(pull)).toBe(group);
  expect(checkOn(repo, group).title).toBe('Applied and healthy in 1 stack');
  expect(await team.dataOf('shop')).toEqual({ v: '1' });
  await team.settled(repo.rerunSuite(group));
  const titles = repo.checks(group, { all: true }).map(({ output }) => output.title);
  expect(titles.filter((title) => title === planned.output.title)).toHaveLength(2);
  expect(checkOn(repo, group).title).toBe('Applied and healthy in 1 stack');
});

test('a plan that was asked for is repeated once for its backlog, and again for a new stack over its files', async ({
  cluster,
  lockstep,
  team,
}) => {
  const entries = (...more) => ({
    'lockstep.yaml': stacksFile(cluster.namespace, { name: 'shop', apply: 'off' }, ...more),
  });
  await team.push({ ...entries(), ...settings('shop', { v: '1' }) });
  const pull = await team.open({ 'shop/more.yaml': yaml(configMap('more')) });
  await team.say(pull, '/lockstep plan');
  expect(commentOn(pull)).toContain('Earlier merges');
  for (const _ of [1, 2]) await lockstep.resync({ afterMinutes: 3 });
  expect(pull.checks({ all: true })).toHaveLength(3);

  await team.push(entries({ name: 'live', path: 'shop', cluster: 'production', dependsOn: ['shop'] }));
  expect(commentOn(pull)).toContain('`live` | `production`');
  expect(sectionOf(commentOn(pull), 'Warnings')).toContain('live depends on shop, which has apply: off');
});

test('a plan is made again when a merge lets a stack use the file that it edits', async ({ cluster, team }) => {
  const resources = (list) => ({ 'shop/kustomization.yaml': `resources: [${list}]\n` });
  await team.push({
    'lockstep.yaml': stacksFile(cluster.namespace, 'shop'),
    ...resources('settings.yaml'),
    ...settings('shop', { v: 'one' }),
    ...settings('spare', { v: 'one' }),
  });
  const pull = await team.open(settings('spare', { v: 'two' }));
  expect(commentOn(pull)).toBeUndefined();
  await team.push(resources('settings.yaml, ../spare/settings.yaml'));
  expect(commentOn(pull)).toContain('v: two');
});

test('an unreachable cluster fails the check unless the base branch calls the stack optional', async ({
  cluster,
  lockstep,
  team,
}) => {
  const optional = (name) => ({ name, required: false });
  const entries = (...stacks) => ({ 'lockstep.yaml': stacksFile(cluster.namespace, ...stacks) });
  await team.land({
    ...entries(optional('trial'), 'shop'),
    ...settings('trial', { v: '1' }),
    ...settings('shop', { v: '1' }),
  });
  const mistaken = await team.open({ 'trial/settings.yaml': 'kind: [' });
  expect(checkOn(mistaken).conclusion).toBe('failure');
  await lockstep.revokeCredential();

  const pull = await team.open({
    ...entries(optional('trial'), 'shop', optional('added')),
    ...settings('trial', { v: '2' }),
    ...settings('added', { v: '1' }),
  });
  expect(checkOn(pull)).toMatchObject({ conclusion: 'success', title: '2 optional stacks not reached' });

  await team.settled(pull.push(entries(optional('trial'), optional('shop'))));
  expect(checkOn(pull)).toMatchObject({ conclusion: 'failure', title: 'Plan failed in 1 of 2 stacks' });
});
