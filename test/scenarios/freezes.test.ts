import { expect } from 'vitest';
import { delay, once } from '../memory/faults.ts';
import { checkOn, commentOn, sectionOf, settings, web } from '../sandbox/team.ts';
import { entries, live, test } from './controls.ts';
import { minute } from './fixtures.ts';

const hour = 60 * minute;
const inHours = (clock, hours) => new Date(clock.now() + hours * hour).toISOString();
const holdsIn = (pull) => sectionOf(commentOn(pull), 'What will hold this');

test('a freeze holds present and future stacks, and ends by itself', async ({ clock, repo, lockstep, team }) => {
  await team.land({ ...entries([live]), ...settings('live', { v: '1' }) });
  const early = await team.open(settings('live', { v: '2' }));
  const freezes = [{ clusters: ['production'], from: inHours(clock, 1), until: inHours(clock, 3), reason: 'holidays' }];
  await team.land(entries([live], { freezes }));
  expect(holdsIn(early)).toBeUndefined();
  await lockstep.resync({ afterMinutes: 61 });
  expect(holdsIn(early)).toMatch(/It is frozen until .*holidays/);

  await team.merge(early);
  expect(checkOn(repo).title).toBe('Frozen in 1 stack');
  await team.land({
    ...entries([live, { ...live, name: 'new' }, 'dev'], { freezes }),
    ...settings('new', {}),
    ...settings('dev', { v: '1' }),
  });
  expect(await Promise.all(['live', 'new', 'dev'].map(team.dataOf))).toEqual([{ v: '1' }, undefined, { v: '1' }]);

  await lockstep.resync({ afterMinutes: 118 });
  expect([await team.dataOf('live'), lockstep.measured('StuckStacks')]).toEqual([{ v: '1' }, 0]);
  await lockstep.resync({ afterMinutes: 2 });
  expect(await team.dataOf('live')).toEqual({ v: '2' });
  expect(commentOn(early)).toContain('Applied and healthy');
});

test('a freeze at the tip holds an older commit that is approved later', async ({ clock, team }) => {
  const manual = { ...live, apply: 'manual' };
  const pull = await team.land({ ...entries([manual]), ...settings('live', { v: '1' }) });
  await team.land(entries([manual], { freezes: [{ until: inHours(clock, 1), reason: 'sale' }] }));
  await team.say(pull, '/lockstep apply');
  expect(await team.dataOf('live')).toBeUndefined();
  expect(commentOn(pull)).toContain('Frozen until');
});

test("a rename out of a freeze's pattern is held too, until the freeze is lifted", async ({ clock, team }) => {
  const freezes = [{ stacks: ['li*'], until: inHours(clock, 1), reason: 'sale' }];
  await team.land({ ...entries([live]), ...settings('live', { v: '1' }) });
  await team.land(entries([live], { freezes }));
  const pull = await team.open({
    ...entries([{ ...live, name: 'free', path: 'live' }], { freezes }),
    ...settings('live', { v: '2' }),
  });
  expect(holdsIn(pull)).toContain('It would adopt objects from live, which is frozen');
  await team.merge(pull);
  expect(await team.dataOf('live')).toEqual({ v: '1' });
  await team.land(entries([{ ...live, name: 'free', path: 'live' }]));
  expect(await team.dataOf('live')).toEqual({ v: '2' });
});

test.for([
  ['that was applied before it', ''],
  ['that an override let through', '/lockstep apply live --override now'],
])('a resume passes no freeze with a commit %s', async ([, command], { clock, lockstep, team }) => {
  const frozen = entries([live], { freezes: [{ until: inHours(clock, 1), reason: 'sale' }] });
  const pull = await team.land({ ...(command ? frozen : entries([live])), ...settings('live', { v: '1' }) });
  await (command ? team.say(pull, command) : team.push(frozen));
  await team.say(pull, '/lockstep pause live');
  team.editByHand('live', { v: 'by hand' });
  expect((await team.say(pull, '/lockstep resume live')).reply).toContain('applied only when the freeze ends: `live`');
  expect(await team.dataOf('live')).toEqual({ v: 'by hand' });
  await lockstep.resync({ afterMinutes: 61 });
  expect(await team.dataOf('live')).toEqual({ v: '1' });
});

test('a hotfix that was rolled back needs a new override', async ({ clock, lockstep, team }) => {
  await team.land({ ...entries([live]), ...settings('live', { v: '1' }) });
  const freezes = [{ until: inHours(clock, 1), reason: 'sale' }];
  const fix = await team.land({ ...entries([live], { freezes }), ...settings('live', { v: '2' }) });
  const replies = [];
  for (const command of ['apply live --override now', 'rollback', 'apply live --override again', 'resume']) {
    await lockstep.pass(minute);
    replies.push((await team.say(fix, `/lockstep ${command}`)).reply);
  }
  expect(replies[2]).toContain('An override does not end a rollback.');
  expect(await team.dataOf('live')).toEqual({ v: '1' });
  await team.say(fix, '/lockstep apply live --override again');
  expect(await team.dataOf('live')).toEqual({ v: '2' });
});

test('a pause that is carried out late is not cut short by a later one', async ({ repo, lockstep, team }) => {
  const pull = await team.land({ ...entries([live]), ...settings('live', { v: '1' }) });
  const { id } = await repo.webhooks.losing(() => pull.say('/lockstep pause live'));
  await lockstep.pass(2000);
  await team.say(pull, '/lockstep pause live briefly --until 1m');
  await team.settled(repo.announce('issue_comment.created', { kind: 'comment', number: pull.number, commentId: id }));
  await lockstep.pass(2 * minute);
  expect(await lockstep.store.pauseOn('live')).toMatchObject({ reason: 'briefly' });
});

test('an override passes a freeze and dependsOn once, and shows what goes out', async ({
  clock,
  lockstep,
  team,
  lastRun,
  terminal,
}) => {
  const stacks = [
    { name: 'dev', healthTimeout: 5 },
    { ...live, dependsOn: ['dev'] },
  ];
  await team.land({ ...entries(stacks), ...web('dev', {}), ...settings('live', { v: '1' }) });
  const freezes = [{ clusters: ['production'], until: inHours(clock, 9), reason: 'sale' }];
  const earlier = await team.land({
    ...entries(stacks, { freezes }),
    ...web('dev', { image: 'web:crash' }),
    ...settings('live', { v: '1', feature: 'on' }),
  });
  const fix = await team.open(settings('live', { v: 'fix', feature: 'on' }));
  expect(holdsIn(fix)).toMatch(/frozen until[\s\S]*depends on dev/);
  await team.merge(fix);
  await team.land(settings('live', { v: 'later' }));

  expect((await team.say(fix, '/lockstep apply live --override')).reply).toContain('one stack and a reason');
  const { reply } = await team.say(fix, '/lockstep apply live --override checkout is down');
  expect(reply).toContain(`What goes out with it: #${earlier.number}, #${fix.number}.`);
  expect(reply).toMatch(/\+ +feature: "?on/);
  await lockstep.runFor({ minutes: 7 });
  expect(await team.dataOf('live')).toEqual({ v: 'fix', feature: 'on' });
  const override = { by: 'writer', reason: 'checkout is down', passed: ['freeze (sale)', 'dependsOn (dev)'] };
  expect(await lastRun('live')).toMatchObject({ override });
  expect(JSON.parse((await terminal('history', '--stack', 'live', '--json')).stdout).runs[0]).toMatchObject({
    override,
  });
});

test("a renamed stack waits for the old one's pause, and says whose it is", async ({ lockstep, team, lastRun }) => {
  const first = await team.land({ ...entries([live]), ...settings('live', { v: '1' }) });
  await team.say(first, '/lockstep pause live an incident');
  const renamed = entries([{ ...live, name: 'new', path: 'live' }]);
  const pull = await team.open({ ...renamed, ...settings('live', { v: '2' }), ...web('live', {}) });
  expect(holdsIn(pull)).toContain('It would adopt objects from live, which is paused');
  await team.merge(pull);
  await lockstep.resync({ afterMinutes: 25 * 60 });
  expect([await team.dataOf('live'), await lockstep.confirmedObjects('new')]).toEqual([{ v: '1' }, []]);
  expect(commentOn(pull)).toMatch(/`new` would adopt objects from `live`.*by `writer`.*`an incident`/);

  await team.say(pull, '/lockstep resume live');
  expect(await team.dataOf('live')).toEqual({ v: '2' });
  expect(await lastRun('new')).toMatchObject({ status: 'applied', resumedBy: 'writer' });
});

test('a pause with an end ends by itself, and a mistyped end leaves one without', async ({ lockstep, team }) => {
  const pull = await team.land({ ...entries([live]), ...settings('live', { v: '1' }) });
  expect((await team.say(pull, '/lockstep pause live —until 30m the sale')).reply).toMatch(/not applied until .*UTC/);
  team.editByHand('live', { v: 'by hand' });
  await lockstep.resync({ afterMinutes: 29 });
  expect(await team.dataOf('live')).toEqual({ v: 'by hand' });
  await lockstep.resync({ afterMinutes: 2 });
  expect(await team.dataOf('live')).toEqual({ v: '1' });

  expect((await team.say(pull, '/lockstep pause live --until soon')).reply).toContain('The pause has no end.');
  expect(await lockstep.store.pauseOn('live')).toMatchObject({ by: 'writer' });
});

test('one reviewed pull request retires a stack with its objects', async ({ lockstep, team, terminal }) => {
  await team.land({ ...entries([live, 'dev']), ...settings('live', { v: '1' }), ...settings('dev', {}) });
  const pull = await team.open({ ...entries(['dev'], { retired: [live] }), 'live/settings.yaml': null });
  expect(commentOn(pull)).toMatch(/Merging approves these[\s\S]*ConfigMap\/shop\/live/);
  await team.merge(pull);
  expect([await team.dataOf('live'), await lockstep.confirmedObjects('live')]).toEqual([undefined, []]);
  expect(commentOn(pull)).toContain('Applied and healthy');
  expect(JSON.parse((await terminal('status', '--json')).stdout).stacks).toMatchObject([{ name: 'dev' }]);
});

test('a resume that stalls before its delete leaves a pause that was made meanwhile', async ({ lockstep, team }) => {
  const pull = await team.land({ ...entries([live]), ...settings('live', { v: '1' }) });
  await team.say(pull, '/lockstep pause live');
  lockstep.rule = once(/blobs delete pauses/, delay(minute));
  await pull.say('/lockstep resume live');
  await lockstep.pass(10_000);
  await lockstep.store.pauses.write('live', { by: 'admin', reason: 'An incident', at: '2999-01-01T00:00:00Z' });
  await lockstep.settle();
  expect(await lockstep.store.pauseOn('live')).toMatchObject({ by: 'admin' });
});
