import { expect } from 'vitest';
import { checkOn, commentOn, sectionOf, settings } from '../sandbox/team.ts';
import { test as base, entries, guarded, live } from './controls.ts';
import { minute } from './fixtures.ts';

const admin = { as: 'admin' };

/** Only `admin` approves production, where `live` has v: 1 applied. */
const test = base.extend<{ start: undefined }>({
  start: [
    async ({ lockstep, team }, use) => {
      lockstep.configure(guarded('Admin', 'deployer[bot]'));
      const pull = await team.open({
        ...entries([live, 'dev']),
        ...settings('live', { v: '1' }),
        ...settings('dev', {}),
      });
      await team.settled(pull.merge('squash', admin));
      await use(undefined);
    },
    { auto: true },
  ],
});

test("a writer's merge waits for an approver's command, and the plan says so before", async ({
  repo,
  team,
  lastRun,
  terminal,
}) => {
  const pull = await team.open({ ...settings('live', { v: '2' }), ...settings('dev', { v: '2' }) });
  expect(sectionOf(commentOn(pull), 'What will hold this')).toMatch(/`live`<br>Its cluster has approvers: `Admin`/);
  await team.merge(pull);
  expect([await team.dataOf('live'), await team.dataOf('dev')]).toEqual([{ v: '1' }, { v: '2' }]);
  expect(checkOn(repo)).toMatchObject({
    conclusion: 'action_required',
    title: 'Waiting for an approver in 1 of 2 stacks',
  });

  expect((await team.say(pull, '/lockstep apply')).reply).toContain('Only an approver can approve `live`.');
  await team.settled(repo.pressButton(checkOn(repo), 'apply'));
  expect(await team.dataOf('live')).toEqual({ v: '1' });

  await team.say(pull, '/lockstep apply', admin);
  expect(await team.dataOf('live')).toEqual({ v: '2' });
  expect(await lastRun('live')).toMatchObject({ mergedBy: ['writer'], approvedBy: ['admin'] });
  expect((await terminal('history', '--stack', 'live')).stdout).toContain('Merged by writer\n  Approved by admin');
});

test('a review counts only for the last commit, and only while it stands', async ({ team, lastRun }) => {
  const reviewed = await team.open(settings('live', { v: '2' }));
  await reviewed.review();
  await team.merge(reviewed);
  expect(await lastRun('live')).toMatchObject({ status: 'applied', approvedBy: ['admin'] });

  const pushedAfter = await team.open(settings('live', { v: '3' }));
  await pushedAfter.review();
  await team.settled(pushedAfter.push(settings('live', { v: 'unread' })));
  await pushedAfter.review('APPROVED', { as: 'writer' });
  await team.merge(pushedAfter);
  expect(await team.dataOf('live')).toEqual({ v: '2' });
});

test.for([
  ['a merge', (team) => team.land(settings('live', { v: 'unread' }))],
  ["a push in an approver's name", (team) => team.push(settings('live', { v: 'unread' }), admin)],
])('an approved pull request does not carry %s along', async ([, sneak], { team }) => {
  await sneak(team);
  const pull = await team.open({ 'live/notes.yaml': '# Nothing\n' });
  await team.settled(pull.merge('squash', admin));
  expect(await team.dataOf('live')).toEqual({ v: '1' });
  await team.say(pull, '/lockstep apply', admin);
  expect(await team.dataOf('live')).toEqual({ v: 'unread' });
});

test("another stack's unapproved merge in the same push holds nothing", async ({ repo, team }) => {
  const [other, own] = [await team.open(settings('dev', { v: '2' })), await team.open(settings('live', { v: '2' }))];
  await repo.webhooks.losing(() => other.merge());
  await team.settled(own.merge('squash', admin));
  expect(await team.dataOf('live')).toEqual({ v: '2' });
});

test.for([
  ['a rename', [[{ ...live, name: 'new', path: 'live' }]]],
  ['a week of apply: off', [[{ ...live, apply: 'off' }], [live]]],
])('%s does not shed an unapproved merge', async ([, steps], { lockstep, team }) => {
  await team.land(settings('live', { v: 'unread' }));
  for (const stacks of steps) {
    await team.settled((await team.open(entries([...stacks, 'dev']))).merge('squash', admin));
    await lockstep.pass(8 * 24 * 60 * minute);
    await team.push(settings('dev', { at: String(stacks[0].apply) }));
    await lockstep.resync();
  }
  expect(await team.dataOf('live')).toEqual({ v: '1' });
});

test('any writer pauses, and only an approver resumes, rolls back or overrides', async ({ lockstep, team }) => {
  const pull = await team.open(settings('live', { v: '2' }));
  await team.settled(pull.merge('squash', admin));
  expect((await team.say(pull, '/lockstep rollback')).reply).toContain('Only an approver can roll back `live`.');
  expect((await team.say(pull, '/lockstep apply live --override now')).reply).toContain(
    'Only an approver can override',
  );
  await team.say(pull, '/lockstep pause live');
  // Neither a short pause over it nor a move to another cluster ends it.
  await team.say(pull, '/lockstep pause live --until 1s');
  await team.land(entries([{ ...live, cluster: 'staging' }, 'dev']));
  await lockstep.pass(minute);
  expect((await team.say(pull, '/lockstep resume *')).reply).toContain('Only an approver can resume `live`.');
  expect(await lockstep.store.pauseOn('live')).toBeDefined();
  await team.say(pull, '/lockstep resume live', admin);
  expect(await lockstep.store.pauseOn('live')).toBeUndefined();
});

test('a listed bot gives commands, and no other does', async ({ team }) => {
  const pull = await team.land(settings('live', { v: '2' }));
  expect(await team.say(pull, '/lockstep apply', { as: 'other[bot]' })).toEqual({});
  expect(await team.dataOf('live')).toEqual({ v: '1' });
  await team.say(pull, '/lockstep apply', { as: 'deployer[bot]' });
  expect(await team.dataOf('live')).toEqual({ v: '2' });
});

test('a team approves nothing until the App may read it', async ({ repo, lockstep, team }) => {
  lockstep.configure(guarded('example/platform'));
  const pull = await team.open(settings('live', { v: '2' }));
  await team.settled(pull.merge('squash', admin));
  expect(commentOn(pull)).toContain('Lockstep may not see who is in `example/platform`');
  await team.say(pull, '/lockstep apply', admin);
  expect(await team.dataOf('live')).toEqual({ v: '1' });

  repo.letAppReadTeams();
  await team.say(pull, '/lockstep apply', admin);
  expect(await team.dataOf('live')).toEqual({ v: '2' });
});

test("an approver's auto-merge is no approval, because commits can follow it", async ({ team }) => {
  const pull = await team.open(settings('live', { v: '2' }));
  pull.enableAutoMerge();
  await team.settled(pull.push(settings('live', { v: 'unread' })));
  await team.settled(pull.merge('squash', admin));
  expect(await team.dataOf('live')).toEqual({ v: '1' });
});

test('a freeze that a writer lifts goes on holding a correction of drift', async ({ clock, lockstep, team }) => {
  const freezes = [{ until: new Date(clock.now() + 600 * minute).toISOString(), reason: 'sale' }];
  const stacks = [{ ...live, drift: 'correct' }, 'dev'];
  await team.settled((await team.open(entries(stacks))).merge('squash', admin));
  await team.push(entries(stacks, { freezes }));
  await team.land(entries(stacks));
  team.editByHand('live', { v: 'by hand' });
  lockstep.configure({ ...guarded('admin'), driftMinutes: 30 });
  await lockstep.runFor({ minutes: 40 });
  expect(await team.dataOf('live')).toEqual({ v: 'by hand' });
});

test('a freeze that a writer lifts goes on holding a commit that is approved', async ({ repo, clock, team }) => {
  const freezes = [{ until: new Date(clock.now() + 600 * minute).toISOString(), reason: 'sale' }];
  const pull = await team.land(settings('live', { v: '2' }));
  const check = checkOn(repo);
  await team.say(pull, '/lockstep pause live');
  await team.settled(repo.pressButton(check, 'apply', admin));
  await team.push(entries([live, 'dev'], { freezes }));
  const lift = await team.land(entries([live, 'dev']));
  await team.say(pull, '/lockstep resume live', admin);
  expect(await team.dataOf('live')).toEqual({ v: '1' });
  await team.say(lift, '/lockstep apply', admin);
  expect(await team.dataOf('live')).toEqual({ v: '2' });
});
