import { expect } from 'vitest';
import { resync } from '../../functions/controller/runtime/resync.ts';
import { delay, on, once, refuse } from '../memory/faults.ts';
import { configMap, stacksFile, yaml } from '../sandbox/manifests.ts';
import { checkOn, commentOn, sectionOf, settings } from '../sandbox/team.ts';
import { minute, test } from './fixtures.ts';

const entries = (...stacks) => ({ 'lockstep.yaml': stacksFile('shop', ...stacks) });
const x = (v) => yaml(configMap('x', { v }));
const both = { ...settings('a', {}), ...settings('b', {}) };
const ownerOfX = (cluster) =>
  cluster.must('GET', '/api/v1/namespaces/shop/configmaps/x').metadata.annotations?.['lockstep.dev/stack'];
const namesIn = async (lockstep, stack) => (await lockstep.confirmedObjects(stack)).map(({ name }) => name);

test('a retry of an old commit does not take back an object that has moved', async ({ cluster, lockstep, team }) => {
  const first = await team.land({ ...entries({ name: 'a', apply: 'manual' }, 'b'), ...both, 'a/x.yaml': x('old') });
  lockstep.rule = on('cluster write a', refuse(403));
  await team.say(first, '/lockstep apply');
  expect(await team.dataOf('x')).toEqual({ v: 'old' });

  await team.land({ 'a/x.yaml': null, 'b/x.yaml': x('new') });
  await lockstep.runFor({ minutes: 10 });
  expect(await team.dataOf('x')).toEqual({ v: 'new' });

  lockstep.rule = undefined;
  await lockstep.runFor({ minutes: 31 });
  expect(commentOn(first)).toContain('Applied and healthy');
  expect([await team.dataOf('x'), ownerOfX(cluster)]).toEqual([{ v: 'new' }, 'b@example/shop']);
  expect([await namesIn(lockstep, 'a'), await namesIn(lockstep, 'b')]).toEqual([['a'], ['b', 'x']]);
});

test.for(['a', 'b'])(
  'a move to a stack that is off deletes nothing when the job of %s comes last',
  async (last, { repo, lockstep, team }) => {
    await team.push({ ...entries('a', { name: 'b', apply: 'off' }), ...both, 'a/x.yaml': x('old') });
    lockstep.rule = on(`blobs get progress/${last}.json`, delay(minute), { times: 1 });
    await team.push({ 'a/x.yaml': null, 'b/x.yaml': x('old') });
    await lockstep.runFor({ minutes: 3 });
    expect(checkOn(repo).conclusion).toBe('success');
    expect(await team.dataOf('x')).toEqual({ v: 'old' });
  },
);

test('a move to a stack that was not touched deletes nothing', async ({ repo, team }) => {
  await team.push({ ...entries('a', { name: 'b', apply: 'off' }), ...both, 'a/x.yaml': x('old') });
  await team.push({ 'b/x.yaml': x('old') });
  const pull = await team.land({ 'a/x.yaml': null });
  expect(commentOn(pull)).toContain('It moves to the stack b');
  expect(checkOn(repo).conclusion).toBe('success');
  expect(await team.dataOf('x')).toEqual({ v: 'old' });
});

test('a broken stack that is off and was not touched blocks no delete', async ({ team }) => {
  await team.push({
    ...entries('a', { name: 'b', apply: 'off' }),
    ...both,
    'a/x.yaml': x('old'),
    'b/bad.yaml': 'kind: [',
  });
  await team.land({ 'a/x.yaml': null });
  expect(await team.dataOf('x')).toBeUndefined();
});

test('an approved delete of an old commit spares an object that another stack declares by now', async ({
  cluster,
  lockstep,
  team,
}) => {
  const manual = (name) => ({ name, apply: 'manual' });
  const first = await team.land({ ...entries(manual('a'), manual('b')), ...both, 'a/x.yaml': x('old') });
  await team.say(first, '/lockstep apply');
  const { uid } = cluster.must('GET', '/api/v1/namespaces/shop/configmaps/x').metadata;
  const removal = await team.land({ 'a/x.yaml': null });
  const arrival = await team.land({ 'b/x.yaml': x('new') });
  await team.say(removal, '/lockstep apply');
  await team.say(arrival, '/lockstep apply');
  expect(await lockstep.confirmedObjects('b')).toContainEqual(expect.objectContaining({ name: 'x', uid }));
});

test.for([
  ['is manual', { name: 'b', apply: 'manual' }, {}],
  ['fails', 'b', { 'b/bad.yaml': yaml(configMap('bad', {}, { namespace: 'nowhere' })) }],
])(
  'an object that leaves Git before its new owner, which %s, has it is still deleted',
  async ([, b, more], { cluster, lockstep, team }) => {
    await team.push({ ...entries('a', b), ...both, ...more, 'a/x.yaml': x('old') });
    await team.land({ 'a/x.yaml': null, 'b/x.yaml': x('new') });
    expect([ownerOfX(cluster), await namesIn(lockstep, 'a')]).toEqual(['a@example/shop', ['a', 'x']]);

    const pull = await team.open({ 'b/x.yaml': null });
    expect(sectionOf(commentOn(pull), 'Deletes')).toContain('ConfigMap/shop/x');
    await team.merge(pull);
    expect([await team.dataOf('x'), await namesIn(lockstep, 'a')]).toEqual([undefined, ['a']]);
    expect(await lockstep.store.handovers.names()).toEqual([]);
  },
);

test('the old owner lets go once the new one has the object, even if its late write took it back', async ({
  cluster,
  repo,
  lockstep,
  team,
}) => {
  await team.push({ ...entries('a', 'b'), ...both, 'a/x.yaml': x('old') });
  lockstep.rule = once('cluster write x', delay(minute));
  await repo.push({ 'a/x.yaml': x('late') });
  await lockstep.pass(minute / 2);
  await team.push({ 'a/x.yaml': null, 'b/x.yaml': x('new') });
  await lockstep.runFor({ minutes: 2 });
  expect([await team.dataOf('x'), ownerOfX(cluster)]).toEqual([{ v: 'new' }, 'b@example/shop']);
  expect([await namesIn(lockstep, 'a'), await lockstep.store.handovers.names()]).toEqual([['a'], []]);
});

test('an old commit does not write an object that its new owner is about to adopt', async ({
  cluster,
  lockstep,
  team,
}) => {
  const manual = (name) => ({ name, apply: 'manual' });
  const first = await team.land({ ...entries(manual('a'), manual('b')), ...both, 'a/x.yaml': x('old') });
  await team.say(first, '/lockstep apply');
  lockstep.rule = on('cluster write x', refuse(403));
  await team.say(await team.land({ 'a/x.yaml': x('edited') }), '/lockstep apply a');
  const move = await team.land({ 'a/x.yaml': null, 'b/x.yaml': x('new') });

  lockstep.rule = once('cluster write x', delay(minute / 2));
  await lockstep.store.schedule.makeDue({ kind: 'stack', stack: 'a' });
  void lockstep.invoke('resync', resync);
  await lockstep.pass(5000);
  await team.say(move, '/lockstep apply b');
  expect([await team.dataOf('x'), ownerOfX(cluster)]).toEqual([{ v: 'new' }, 'b@example/shop']);
});

test('a broken stack and the new owner of its object do not set each other off', async ({
  repo,
  cluster,
  lockstep,
  team,
}) => {
  await team.push({ ...entries('a', { name: 'b', apply: 'off' }), ...both, 'a/x.yaml': x('old') });
  await team.push({ 'a/x.yaml': null, 'b/x.yaml': x('new') });
  await team.push({ 'a/bad.yaml': 'kind: [' });
  cluster.must('DELETE', '/api/v1/namespaces/shop/configmaps/x');
  lockstep.calls.length = 0;
  await repo.push(entries('a', 'b'));
  await lockstep.pass(20_000);
  expect(await team.dataOf('x')).toEqual({ v: 'new' });
  expect(lockstep.calls.filter((call) => call.endsWith('leases take')).length).toBeLessThan(5);
});
