import { expect } from 'vitest';
import { stacksFile } from '../sandbox/manifests.ts';
import { checkOn, commentOn, settings, web } from '../sandbox/team.ts';
import { minute, test } from './fixtures.ts';

test('production waits until staging is applied and healthy at the commit', async ({
  repo,
  cluster,
  lockstep,
  team,
}) => {
  const live = { name: 'live', cluster: 'production', dependsOn: ['trial'] };
  const pull = await team.open({
    'lockstep.yaml': stacksFile(cluster.namespace, 'trial', live),
    ...web('trial', { image: 'web:slow' }),
    ...settings('live', { v: '1' }),
  });
  await pull.merge();
  await lockstep.pass(minute);
  expect((await lockstep.store.progress.read('live')).next.hold.status).toBe('waiting');
  expect(await lockstep.confirmedObjects('trial')).toHaveLength(1);
  expect(await team.dataOf('live')).toBeUndefined();
  await team.settled(cluster.releaseSlowPods());
  expect(commentOn(pull)).toContain('Applied and healthy in 2 stacks');

  await team.land(settings('live', { v: 'alone' }));
  expect(await team.dataOf('live')).toEqual({ v: 'alone' });

  const broken = await team.land({ 'trial/bad.yaml': 'kind: [', ...settings('live', { v: '2' }) });
  expect(commentOn(broken)).toContain('Waiting for `trial`');
  expect(checkOn(repo).conclusion).toBe('failure');
  expect(await team.dataOf('live')).toEqual({ v: 'alone' });

  await team.land({ 'trial/bad.yaml': null });
  expect(await team.dataOf('live')).toEqual({ v: '2' });
  expect(commentOn(broken)).toMatch(/`live` \| `production` \| Applied/);
});

test('a manual stack names a commit and its pull requests, and the command applies that one and no later', async ({
  repo,
  cluster,
  team,
}) => {
  const first = await team.land({
    'lockstep.yaml': stacksFile(cluster.namespace, { name: 'live', apply: 'manual' }),
    ...settings('live', { v: '1' }),
  });
  const second = await team.land(settings('live', { v: '2' }));
  const offer = `commit ${repo.tip().slice(0, 7)} (#${first.number}, #${second.number})`;
  for (const pull of [first, second]) expect(commentOn(pull)).toContain(offer);
  expect(await team.dataOf('live')).toBeUndefined();

  const third = await team.open(settings('live', { v: '3' }));
  repo.webhooks.hold();
  await second.say('/lockstep apply live');
  await third.merge();
  await team.settled(repo.webhooks.release());
  expect(await team.dataOf('live')).toEqual({ v: '2' });
  for (const pull of [first, second]) expect(commentOn(pull)).toContain('Applied and healthy');
  expect(commentOn(third)).toContain(`commit ${repo.tip().slice(0, 7)} (#${third.number})`);
  expect(commentOn(third)).toMatch(/waits to be applied[\s\S]*"2" → "3"/);

  expect((await team.say(second, '/lockstep apply live')).reply).toContain('Nothing in `live` has drifted');
  expect(await team.dataOf('live')).toEqual({ v: '2' });
  await team.settled(repo.pressButton(checkOn(repo), 'apply'));
  expect(await team.dataOf('live')).toEqual({ v: '3' });
});

test('a stack that turns manual during its rollout finishes it in one more run', async ({
  repo,
  cluster,
  lockstep,
  team,
}) => {
  const entry = (apply) => ({ 'lockstep.yaml': stacksFile(cluster.namespace, { name: 'shop', apply }) });
  const count = (text) => lockstep.logs.filter((line) => line.includes(text)).length;
  const first = await repo.push({ ...entry('auto'), ...web('shop', { image: 'web:slow' }) });
  await lockstep.until(() => count('Waiting for Deployment') === 1);
  await repo.push(entry('manual'));
  await lockstep.pass(minute);
  await team.settled(cluster.releaseSlowPods());
  expect(count('"status":"interrupted"')).toBe(1);
  expect(checkOn(repo, first).conclusion).toBe('success');
  expect(checkOn(repo).title).toBe('Ready to apply by hand in 1 stack');
});

test("a named deployment names others' stacks, cannot wait for them, and takes them up with their cluster", async ({
  cluster,
  lockstep,
  team,
}) => {
  const serve = (...names) => lockstep.configure({ name: 'live', clusters: names.map((name) => ({ name })) });
  serve('production');
  const pull = await team.open({
    'lockstep.yaml': stacksFile(cluster.namespace, 'trial', {
      name: 'live',
      cluster: 'production',
      dependsOn: ['trial'],
    }),
    ...settings('trial', { v: '1' }),
    ...settings('live', { v: '1' }),
  });
  expect(checkOn(pull).conclusion).toBe('failure');
  expect(checkOn(pull).summary).toMatch(/live cannot wait for trial[\s\S]*other deployments.*`trial` on `staging`/);
  await team.merge(pull);
  expect(commentOn(pull)).toMatch(/Apply failed in 1 stack[\s\S]*live cannot wait for trial/);

  serve('production', 'staging');
  await team.push({ 'README.md': 'Only words\n' });
  expect([await team.dataOf('trial'), await team.dataOf('live')]).toEqual([{ v: '1' }, { v: '1' }]);
});
