import { expect } from 'vitest';
import { delay, fail, on, refuse } from '../memory/faults.ts';
import { configMap, job, yaml } from '../sandbox/manifests.ts';
import { checkOn, commentOn, sectionOf, settings, web } from '../sandbox/team.ts';
import { entries, live, test } from './controls.ts';
import { minute } from './fixtures.ts';

const short = (commit) => commit.slice(0, 7);
const imageIn = (cluster) =>
  cluster.must('GET', '/apis/apps/v1/namespaces/shop/deployments/live').spec.template.spec.containers[0].image;

test('a rollback holds until a commit changes the objects, and every report says so', async ({
  repo,
  lockstep,
  team,
  lastRun,
  terminal,
}) => {
  const good = await team.push({ ...entries([live]), ...settings('live', { v: '1' }) });
  const pull = await team.land({ ...settings('live', { v: 'bad' }), 'live/new.yaml': yaml(configMap('new')) });
  const bad = repo.tip();
  await team.land({ 'live/notes.yaml': '# It changes nothing.\n' });
  const newest = repo.tip();

  expect((await team.say(pull, '/lockstep rollback')).reply).toContain('not the last change applied');
  const { reply } = await team.say(pull, '/lockstep rollback live');
  expect(reply).toMatch(new RegExp(`Rolling \`live\` back to ${short(good)}[\\s\\S]*ConfigMap/shop/new`));
  expect([await team.dataOf('live'), await team.dataOf('new')]).toEqual([{ v: '1' }, undefined]);
  expect(await lastRun('live')).toMatchObject({ commit: good, rollback: { by: 'writer', from: newest } });
  expect(commentOn(pull)).toContain(`\`live\` is pinned to ${short(good)} by \`writer\``);
  expect(checkOn(repo, bad).title).toBe('Rolled back in 1 stack');
  expect(JSON.parse((await terminal('status', '--json')).stdout).stacks).toMatchObject([
    { status: 'pinned', commit: good, pin: { commit: good, by: 'writer' } },
  ]);

  // A second command goes no further back, and neither time nor a commit that only touches the stack ends the pin.
  await team.say(pull, '/lockstep rollback live');
  const idle = await team.open({ 'live/notes.yaml': '# Still nothing.\n' });
  expect(sectionOf(commentOn(idle), 'What will hold this')).toContain('rolled it back');
  await team.merge(idle);
  await lockstep.resync({ afterMinutes: 25 * 60 });
  expect([await team.dataOf('live'), checkOn(repo).title]).toEqual([{ v: '1' }, 'Rolled back in 1 stack']);

  const fix = await team.open(settings('live', { v: 'fixed' }));
  expect(commentOn(fix)).toContain('Merging ends that');
  await team.merge(fix);
  expect([await team.dataOf('live'), checkOn(repo).conclusion]).toEqual([{ v: 'fixed' }, 'success']);
  expect(commentOn(pull)).not.toContain('is pinned');
});

test('a rollback names only a commit that was applied, and a resume ends it', async ({ team, lastRun }) => {
  const first = await team.push({ ...entries([live]), ...settings('live', { v: '1' }) });
  const unrelated = await team.push({ 'README.md': 'More' });
  await team.push(settings('live', { v: '2' }));
  const pull = await team.land(settings('live', { v: '3' }));
  expect((await team.say(pull, `/lockstep rollback live ${unrelated}`)).reply).toContain('has not applied that commit');
  await team.say(pull, `/lockstep rollback ${short(first)}`);
  expect(await team.dataOf('live')).toEqual({ v: '1' });

  await team.say(pull, '/lockstep resume', { as: 'admin' });
  expect(await team.dataOf('live')).toEqual({ v: '3' });
  expect(await lastRun('live')).toMatchObject({ resumedBy: 'admin' });
  expect(commentOn(pull)).toContain('Applied and healthy');
});

test('a rollback deletes no data and nothing that was adopted, until a person approves', async ({ cluster, team }) => {
  await team.push({ ...entries([live]), ...settings('live', { v: '1' }) });
  cluster.must('POST', '/api/v1/namespaces/shop/configmaps', configMap('older'));
  const metadata = { name: 'data', annotations: { 'lockstep.dev/prune': 'allow' } };
  const pull = await team.land({
    'live/more.yaml': yaml(configMap('older'), { apiVersion: 'v1', kind: 'Namespace', metadata }),
  });
  await team.say(pull, '/lockstep rollback');
  expect(sectionOf(commentOn(pull), 'Held')).toMatch(
    /ConfigMap\/shop\/older[\s\S]*Namespace\/data|Namespace\/data[\s\S]*older/,
  );
  expect(await team.dataOf('older')).toBeDefined();
  await team.say(pull, '/lockstep apply');
  expect(await team.dataOf('older')).toBeUndefined();
});

test.for([
  ['', 0],
  [' --hooks', 1],
])('/lockstep rollback%s runs %i hooks', async ([option, runs], { lockstep, team }) => {
  const hook = yaml(job('migrate', { metadata: { annotations: { 'helm.sh/hook': 'pre-install,pre-upgrade' } } }));
  await team.push({ ...entries([live]), 'live/migrate.yaml': hook, ...settings('live', { v: '1' }) });
  const pull = await team.land(settings('live', { v: '2' }));
  lockstep.calls.length = 0;
  await team.say(pull, `/lockstep rollback${option}`);
  expect(await team.dataOf('live')).toEqual({ v: '1' });
  expect(lockstep.calls.filter((name) => name.endsWith('cluster write migrate'))).toHaveLength(runs);
});

test('a rollback cuts a slow rollout short, passes a freeze, and holds dependents', async ({
  clock,
  repo,
  cluster,
  lockstep,
  team,
}) => {
  const stacks = [live, { name: 'next', dependsOn: ['live'] }];
  await team.push({ ...entries(stacks), ...web('live', { image: 'web:1' }), ...settings('next', { v: '1' }) });
  const pull = await team.open({ ...web('live', { image: 'web:slow' }), ...settings('next', { v: '2' }) });
  await pull.merge();
  await lockstep.pass(minute);
  await repo.push(
    entries(stacks, {
      freezes: [{ stacks: ['live'], until: new Date(clock.now() + 1e9).toISOString(), reason: 'sale' }],
    }),
  );
  await pull.say('/lockstep rollback live');
  await lockstep.pass(minute);
  expect(imageIn(cluster)).toBe('web:1');
  await lockstep.runFor({ minutes: 6 });
  expect(await team.dataOf('next')).toEqual({ v: '1' });
});

test('a rollback waits for a pause, and outlasts the resume that ends the pause', async ({ team }) => {
  await team.push({ ...entries([live]), ...settings('live', { v: '1' }) });
  const pull = await team.land(settings('live', { v: '2' }));
  await team.say(pull, '/lockstep pause');
  expect((await team.say(pull, '/lockstep rollback')).reply).toContain('`live` was paused');
  expect(await team.dataOf('live')).toEqual({ v: '2' });
  expect((await team.say(pull, '/lockstep resume')).reply).toContain('still rolled back');
  expect(await team.dataOf('live')).toEqual({ v: '1' });
});

test('onFailure rolls a failed rollout back once, and the check stays red', async ({
  repo,
  cluster,
  lockstep,
  team,
}) => {
  await team.push({
    ...entries([{ ...live, onFailure: 'rollback', healthTimeout: 5 }]),
    ...web('live', { image: 'web:1' }),
  });
  const pull = await team.land(web('live', { image: 'web:crash' }));
  await lockstep.runFor({ minutes: 10 });
  expect([imageIn(cluster), checkOn(repo).conclusion]).toEqual(['web:1', 'failure']);
  expect(commentOn(pull)).toMatch(/Deployment\/shop\/live[\s\S]*pinned to \w+ by `onFailure: rollback`/);

  await team.say(pull, '/lockstep resume');
  await lockstep.runFor({ minutes: 10 });
  expect([imageIn(cluster), checkOn(repo).title]).toEqual(['web:crash', 'Applied but not healthy in 1 stack']);
});

test('lockstep rollback pins a stack of a deployment, and refuses an unknown commit', async ({ team, terminal }) => {
  const good = await team.push({ ...entries([live]), ...settings('live', { v: '1' }) });
  await team.push(settings('live', { v: '2' }));
  const refused = await terminal('rollback', 'live', '--to', 'abcdef0');
  expect(refused.stderr).toContain(short(good));
  expect(JSON.parse((await terminal('rollback', 'live', '--json')).stdout).stacks).toEqual([
    { name: 'live', commit: good },
  ]);
  expect((await terminal('resume', 'live', '--yes')).stderr).toContain('Resumed live.');
});

test('a rollback that is carried out late holds back no fix that was merged after it', async ({
  repo,
  lockstep,
  team,
}) => {
  await team.push({ ...entries([live]), ...settings('live', { v: '1' }) });
  const pull = await team.land(settings('live', { v: 'bad' }));
  const { id } = await repo.webhooks.losing(() => pull.say('/lockstep rollback'));
  await lockstep.pass(2000);
  const fix = await team.land({ ...entries([{ ...live, apply: 'manual' }]), ...settings('live', { v: 'fixed' }) });
  await team.settled(repo.announce('issue_comment.created', { kind: 'comment', number: pull.number, commentId: id }));
  expect(await team.dataOf('live')).toEqual({ v: '1' });
  await team.say(fix, '/lockstep apply');
  expect(await team.dataOf('live')).toEqual({ v: 'fixed' });
});

test('a plan warns that a rename undoes a rollback, and a stack that is off is not rolled back', async ({ team }) => {
  await team.push({ ...entries([live]), ...settings('live', { v: '1' }) });
  const pull = await team.land(settings('live', { v: 'bad' }));
  await team.say(pull, '/lockstep rollback');
  const rename = await team.open(entries([{ ...live, name: 'new', path: 'live' }]));
  expect(commentOn(rename)).toContain('It adopts objects from live, which is rolled back to');
  await team.push(entries([{ ...live, apply: 'off' }]));
  expect((await team.say(pull, '/lockstep rollback live')).reply).toContain('has apply: off');
});

test('a rollback to before a stack was removed calls no later commit applied', async ({ repo, lockstep, team }) => {
  const manual = { ...live, apply: 'manual' };
  const first = await team.land({
    ...entries([manual, 'dev']),
    ...settings('live', { v: '1' }),
    ...settings('dev', {}),
  });
  const check = checkOn(repo);
  await team.say(first, '/lockstep pause live');
  await team.settled(repo.pressButton(check, 'apply'));
  await team.push(entries(['dev']));
  const readded = await team.push({ ...entries([manual, 'dev']), ...settings('live', { v: '2' }) });
  await team.say(first, '/lockstep resume live');
  await team.say(await team.land(settings('live', { v: '3' })), '/lockstep apply');
  await team.say(first, '/lockstep rollback live');
  await lockstep.resync({ afterMinutes: 2 });
  expect([await team.dataOf('live'), checkOn(repo, readded).title]).toEqual([{ v: '1' }, 'Rolled back in 1 stack']);
});

test('an approved commit that the pin holds is reported as rolled back, while a newer one waits', async ({
  repo,
  team,
}) => {
  await team.push({ ...entries([live]), ...settings('live', { v: '1' }) });
  const pull = await team.land(settings('live', { v: 'bad' }));
  await team.say(pull, '/lockstep rollback');
  const idle = await team.land(entries([{ ...live, apply: 'manual' }]));
  const commit = repo.tip();
  await team.say(idle, '/lockstep apply live --override now');
  await team.land(settings('live', { v: 'fixed' }));
  expect(checkOn(repo, commit).title).toBe('Rolled back in 1 stack');
});

test('a rollback that a pause has stopped is reported as paused', async ({ lockstep, team }) => {
  await team.push({ ...entries([live]), ...settings('live', { v: '1' }) });
  const pull = await team.land(settings('live', { v: 'bad' }));
  lockstep.rule = ({ name }) => (name.startsWith('stack job: cluster') ? delay(5000) : undefined);
  await pull.say('/lockstep rollback');
  await lockstep.pass(2000);
  await team.say(pull, '/lockstep pause');
  await lockstep.runFor({ minutes: 3 });
  expect([await team.dataOf('live'), commentOn(pull)]).toEqual([{ v: 'bad' }, expect.stringContaining('Paused in 1')]);
});

test('a revert of a commit that only waited does not bring back what was rolled back', async ({ team }) => {
  await team.push({ ...entries([live]), ...settings('live', { v: '1' }) });
  const pull = await team.land(settings('live', { v: 'bad' }));
  await team.push({ ...entries([{ ...live, apply: 'manual' }]), ...settings('live', { v: 'waiting' }) });
  await team.say(pull, '/lockstep rollback live');
  await team.push({ ...entries([live]), ...settings('live', { v: 'bad' }) });
  expect(await team.dataOf('live')).toEqual({ v: '1' });
});

test('a rollback that has failed and is then paused says that it is paused', async ({ lockstep, team }) => {
  await team.push({ ...entries([live]), ...settings('live', { v: '1' }) });
  const pull = await team.land(settings('live', { v: 'bad' }));
  lockstep.rule = on('cluster write', refuse(403));
  await team.say(pull, '/lockstep rollback');
  expect(commentOn(pull)).toContain('Lockstep: Rollback failed');
  await team.say(pull, '/lockstep pause');
  await lockstep.runFor({ minutes: 2 });
  expect(commentOn(pull)).toContain('Lockstep: Paused');
});

test('a commit that a force-push dropped is still superseded after a rollback and a resume', async ({
  repo,
  lockstep,
  team,
}) => {
  const pull = await team.land({ ...entries([live]), ...settings('live', { v: '1' }) });
  lockstep.rule = on('leases take', fail);
  const dropped = await team.push(settings('live', { v: 'dropped' }));
  lockstep.rule = undefined;
  await team.push(settings('live', { v: '2' }), { force: true });
  await team.say(pull, '/lockstep rollback live');
  expect(await team.dataOf('live')).toEqual({ v: '1' });
  await team.say(pull, '/lockstep resume live');
  await lockstep.runFor({ minutes: 3 });
  expect([await team.dataOf('live'), checkOn(repo, dropped).title]).toEqual([{ v: '2' }, 'Superseded in 1 stack']);
});
