import { expect } from 'vitest';
import { configMap, stacksFile, yaml } from '../sandbox/manifests.ts';
import { byLockstep, checkOn, commentOn, sectionOf, settings, web } from '../sandbox/team.ts';
import { test } from './fixtures.ts';

test('one comment follows a pull request from push to push, and shows only its own changes', async ({
  repo,
  cluster,
  team,
}) => {
  const before = await team.push({
    'lockstep.yaml': stacksFile(cluster.namespace, 'shop', 'blog'),
    ...web('shop', { image: 'web:1.4', replicas: 2 }),
    ...settings('shop', { v: '1' }),
    ...settings('blog', { v: '1' }),
  });
  await team.land({ 'shop/later.yaml': yaml(configMap('later')), ...settings('blog', { v: '2' }) });

  const pull = await team.open({ 'README.md': 'Only words\n' }, { from: before });
  expect(checkOn(pull)).toMatchObject({ name: 'Lockstep', conclusion: 'success', title: 'No stack is touched' });
  expect(pull.comments()).toEqual([]);

  await team.settled(pull.push(web('shop', { image: 'web:1.5', replicas: 2 })));
  const [{ id }] = byLockstep(pull);
  expect(commentOn(pull)).toContain('Lockstep: 1 to update in 1 stack');
  expect(commentOn(pull)).toMatch(/image: web:1.4 → web:1.5.*restarts pods/);
  expect(commentOn(pull)).toContain(
    `commit ${pull.head.slice(0, 7)} on top of the base branch at ${repo.tip().slice(0, 7)}`,
  );
  expect(commentOn(pull)).not.toMatch(/later|blog/);

  // An archive leaves these files out, and that must not read as their removal.
  await team.settled(pull.push({ '.gitattributes': 'shop/* export-ignore\n', 'shop/settings.yaml': null }));
  expect(commentOn(pull)).toContain('Lockstep: 1 to update, 1 to delete in 1 stack');
  expect(sectionOf(commentOn(pull), 'Deletes')).toContain(`ConfigMap/${cluster.namespace}/shop`);

  await team.settled(pull.push({ ...web('shop', { image: 'web:1.4', replicas: 2 }), ...settings('shop', { v: '1' }) }));
  expect(commentOn(pull)).toContain('No stack is touched');
  expect(byLockstep(pull).map((comment) => comment.id)).toEqual([id]);
});

test('a plan keeps apart its own changes, drift, and earlier merges', async ({ cluster, team, lockstep }) => {
  const files = (name, v) => ({ [`shop/${name}.yaml`]: yaml(configMap(name, { v })) });
  const first = await team.land({
    'lockstep.yaml': stacksFile(cluster.namespace, 'shop'),
    ...Object.assign({}, ...['own', 'drifted', 'earlier'].map((name) => files(name, '1'))),
  });
  await team.say(first, '/lockstep pause');
  await team.land(files('earlier', '2'));
  await team.editByHand('drifted', { v: 'by hand' });

  const pull = await team.open(files('own', '2'));
  const names = (heading) => sectionOf(commentOn(pull), heading)?.match(/(?<=ConfigMap\/[\w-]+\/)\w+/g);
  expect(names('Changed by this pull request')).toEqual(['own']);
  expect(names('Drift that will be reverted')).toEqual(['drifted']);
  expect(names('Earlier merges')).toEqual(['earlier']);
  expect(commentOn(pull)).toMatch(/set by kubectl-edit at \d{4}-/);
  expect(sectionOf(commentOn(pull), 'Paused')).toContain('/lockstep resume shop');

  await team.say(first, '/lockstep resume');
  await lockstep.resync({ afterMinutes: 3 });
  expect(commentOn(pull)).toContain('Lockstep: 1 to update in 1 stack');
  expect(names('Earlier merges')).toBeUndefined();
});

test('a shared base plans every stack that uses it, and a removed entry warns and wipes nothing', async ({
  cluster,
  team,
}) => {
  const overlay = (name) => ({ [`${name}/kustomization.yaml`]: `resources: [../base]\nnamePrefix: ${name}-\n` });
  await team.push({
    'lockstep.yaml': stacksFile(cluster.namespace, 'one', 'two', 'apart'),
    'base/kustomization.yaml': 'resources: [settings.yaml]\n',
    ...settings('base', { v: '1' }),
    ...overlay('one'),
    ...overlay('two'),
    ...settings('apart', { v: '1' }),
  });
  const shared = await team.land(settings('base', { v: '2' }));
  expect(commentOn(shared)).toContain('2 to update in 2 stacks');
  expect(commentOn(shared)).not.toContain('apart');
  expect([await team.dataOf('one-base'), await team.dataOf('two-base')]).toEqual([{ v: '2' }, { v: '2' }]);

  const removal = await team.open({
    'lockstep.yaml': stacksFile(cluster.namespace, 'one', 'two'),
    'apart/settings.yaml': null,
  });
  expect(sectionOf(commentOn(removal), 'Warnings')).toMatch(/apart.* is not in .*stays? in the cluster/);
  await team.merge(removal);
  expect(await team.dataOf('apart')).toEqual({ v: '1' });
});

test('the namespace that a new stack asks for is a change of its own pull request', async ({ team }) => {
  const entry = { name: 'blog', namespace: 'blog', createNamespace: true };
  const pull = await team.open({ 'lockstep.yaml': stacksFile('shop', entry), ...settings('blog', { v: '1' }) });
  expect(commentOn(pull)).toContain('Lockstep: 2 to create in 1 stack');
  expect(commentOn(pull)).not.toMatch(/earlier merges/i);
});
