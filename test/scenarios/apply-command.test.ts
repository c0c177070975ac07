import { expect } from 'vitest';
import { fail, on } from '../memory/faults.ts';
import { configMap, stacksFile, yaml } from '../sandbox/manifests.ts';
import { commentOn, settings } from '../sandbox/team.ts';
import { test } from './fixtures.ts';

const apps = ['a', 'b', 'c'];
const stacks = apps.flatMap((app) => [
  `dev-${app}`,
  { name: `live-${app}`, apply: 'manual', dependsOn: [`dev-${app}`] },
]);
const all = (v) =>
  Object.assign({}, ...apps.flatMap((app) => [settings(`dev-${app}`, { v }), settings(`live-${app}`, { v })]));
const files = { 'lockstep.yaml': stacksFile('shop', ...stacks), ...all('1') };
const reportsLag = on('pull job: forge upsertComment', fail);

test('a manual stack that is ready is applied although the comment does not say so yet', async ({ lockstep, team }) => {
  const pull = await team.open(files);
  lockstep.rule = reportsLag;
  await team.merge(pull);
  expect(commentOn(pull)).not.toContain('Ready to apply');

  expect(await team.say(pull, '/lockstep apply live-*')).toEqual({ reaction: 'eyes' });
  for (const app of apps) expect(await team.dataOf(`live-${app}`)).toEqual({ v: '1' });
});

test('a command approves no later commit than the comment has named', async ({ lockstep, team }) => {
  const pull = await team.open(files);
  lockstep.rule = reportsLag;
  await team.merge(pull);
  await team.push(all('2'));
  await lockstep.pass(1000);

  lockstep.rule = undefined;
  expect((await team.say(pull, '/lockstep apply live-a')).reply).toMatch(/`live-a`.*has not shown/);
  expect(await team.dataOf('live-a')).toBeUndefined();
  await team.say(pull, '/lockstep apply live-a');
  expect(await team.dataOf('live-a')).toEqual({ v: '2' });
});

test('a command approves no delete that the comment has not named', async ({ repo, lockstep, team }) => {
  await team.push({
    'lockstep.yaml': stacksFile('shop', 'shop'),
    ...settings('shop', {}),
    'shop/old.yaml': yaml(configMap('old')),
  });
  lockstep.rule = reportsLag;
  const pull = await repo.openPullRequest({ 'shop/old.yaml': null });
  await team.merge(pull);

  lockstep.rule = undefined;
  expect((await team.say(pull, '/lockstep apply')).reply).toMatch(/`shop`.*has not shown/);
  expect(await team.dataOf('old')).toBeDefined();
  await team.say(pull, '/lockstep apply');
  expect(await team.dataOf('old')).toBeUndefined();
});

test('the reply says why a stack that matches is not applied', async ({ team }) => {
  const pull = await team.land({ ...files, 'dev-b/bad.yaml': 'kind: [' });
  await team.say(pull, '/lockstep pause live-c');
  const { reply } = await team.say(pull, '/lockstep apply live-*');
  expect(await team.dataOf('live-a')).toEqual({ v: '1' });
  expect(reply).toMatch(/`live-b` is applied once `dev-b` is applied and healthy/);
  expect(reply).toMatch(/`live-c` was paused by `writer`/);
  expect(reply).not.toContain('live-a');
});
