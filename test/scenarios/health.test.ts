import { expect } from 'vitest';
import { loadCel, loadLua } from '../../functions/scripting/load.ts';
import { configMap, deployment, secret, stacksFile, widget, widgetDefinition, yaml } from '../sandbox/manifests.ts';
import { checkOn, commentOn, sectionOf, settings, web } from '../sandbox/team.ts';
import { test as base, minute } from './fixtures.ts';

// The virtual clock does not wait for the disk.
await loadCel();
await (await loadLua()).findSyntaxError({ file: '', source: '' });

const group = 'example.com';
const byPhase = {
  apiVersion: `${group}/v1`,
  kind: 'Widget',
  failed: "status.phase == 'Aborted'",
  suspended: "status.phase == 'Paused'",
  current: "status.phase == 'Done'",
};

/** The stack `live` depends on `trial`. The change adds a Widget to `trial`, drops a ConfigMap there, and edits `live`. */
const test = base.extend({
  stage: async ({ cluster, lockstep, team }, use) => {
    const stacks = (entry) => stacksFile('shop', { name: 'trial', ...entry }, { name: 'live', dependsOn: ['trial'] });
    await team.land({
      'lockstep.yaml': stacks({}),
      'trial/definition.yaml': yaml(widgetDefinition(group)),
      'trial/app.yaml': yaml(configMap('old')),
      ...settings('live', { v: '1' }),
    });
    await use({
      /** Gives the pull request once the Widget is written. */
      async merge(entry = {}, files = {}) {
        const app = { 'trial/app.yaml': yaml(widget(group, {})) };
        const pull = await team.open({
          'lockstep.yaml': stacks(entry),
          ...app,
          ...settings('live', { v: '2' }),
          ...files,
        });
        await pull.merge();
        await lockstep.until(() => cluster.server.objects.get('Widget', 'shop', 'one'));
        return pull;
      },
      report(status, name = 'one') {
        const { objects } = cluster.server;
        objects.save({ ...objects.get('Widget', 'shop', name), status });
      },
      async hasGoneOn() {
        return { deleted: !(await team.dataOf('old')), promoted: (await team.dataOf('live')).v === '2' };
      },
    });
  },
});

const [wentOn, stayed] = [true, false].map((value) => ({ deleted: value, promoted: value }));

test('an object of unknown health is named, and the stack goes on', async ({ repo, lockstep, stage }) => {
  const pull = await stage.merge();
  await lockstep.settle();
  expect(commentOn(pull)).toContain('Applied, health not confirmed, in 1 of 2 stacks');
  expect(sectionOf(commentOn(pull), 'Health unknown')).toMatch(/`Widget\/shop\/one` in `trial`.*It reports no status/);
  expect(await stage.hasGoneOn()).toEqual(wentOn);
  expect(checkOn(repo).conclusion).toBe('success');
  expect([...(await lockstep.store.schedule.outOfSyncStacks())]).toEqual([]);
});

test('a first status is waited for if others of the kind have one', async ({ cluster, lockstep, stage }) => {
  cluster.must('POST', `/apis/${group}/v1/namespaces/shop/widgets`, widget(group, {}, { metadata: { name: 'other' } }));
  stage.report({ phase: 'Ready' }, 'other');
  const password = { 'trial/key.yaml': yaml(secret('key', { key: 'hunter2' })) };
  const pull = await stage.merge({}, password);
  await lockstep.pass(minute);
  expect(await stage.hasGoneOn()).toEqual(stayed);

  stage.report({ conditions: [{ type: 'Ready', status: 'False', message: 'hunter2 is wrong' }] });
  await lockstep.settle();
  expect(commentOn(pull)).toMatch(/not healthy[\s\S]*Ready is False.*is wrong/);
  expect(commentOn(pull)).not.toContain('hunter2');
  expect(await stage.hasGoneOn()).toEqual(stayed);
});

test("a final verdict fails at once, in the operator's words", async ({ lockstep, stage }) => {
  const pull = await stage.merge({ health: [byPhase] });
  stage.report({ phase: 'Aborted', message: 'Too many errors' });
  await lockstep.pass(minute / 2);
  expect(commentOn(pull)).toMatch(/not healthy[\s\S]*Too many errors/);
  expect(await stage.hasGoneOn()).toEqual(stayed);
});

test('a suspended object holds its stack and the dependents, with no worker and no timeout', async ({
  repo,
  lockstep,
  stage,
}) => {
  const pull = await stage.merge({ health: [byPhase], healthTimeout: 300 });
  stage.report({ phase: 'Paused' });
  await lockstep.settle();
  await lockstep.runFor({ minutes: 12 });
  expect(commentOn(pull)).toContain('Rollout suspended in 1 of 2 stacks');
  expect(sectionOf(commentOn(pull), 'Suspended')).toContain('Widget/shop/one');
  expect(checkOn(repo).conclusion).toBeFalsy();
  expect(await stage.hasGoneOn()).toEqual(stayed);
  expect((await lockstep.store.history.names()).filter((name) => name.startsWith('trial/'))).toHaveLength(2);

  // The rollout's time starts again, although more than all of it has passed.
  stage.report({ phase: 'Progressing' });
  const resumed = lockstep.resync({ afterMinutes: 2 });
  await lockstep.pass(4 * minute);
  expect(commentOn(pull)).not.toContain('not healthy');
  stage.report({ phase: 'Done' });
  await resumed;
  await lockstep.settle();
  expect(commentOn(pull)).toContain('Applied and healthy in 2 stacks');
  expect(await stage.hasGoneOn()).toEqual(wentOn);
});

test('a bad script fails the plan, and a change of only a script applies the stack again', async ({
  lockstep,
  team,
  stage,
}) => {
  const script = (source) => ({ [`health/${group}/Widget/health.lua`]: source });
  const pull = await stage.merge(
    { healthScripts: 'health' },
    script('return { status = "Degraded", message = "Cold" }'),
  );
  await lockstep.settle();
  expect(commentOn(pull)).toMatch(/not healthy[\s\S]*Cold/);

  expect(commentOn(await team.open(script('return {')))).toMatch(/health.lua:1[\s\S]*not valid Lua/);
  await team.land(script('return { status = "Healthy" }'));
  expect(await stage.hasGoneOn()).toEqual(wentOn);
});

base('pods that someone else has put in place do not make a rollout healthy', async ({ cluster, lockstep, team }) => {
  const stacks = stacksFile('shop', 'trial', { name: 'live', dependsOn: ['trial'] });
  await team.land({ 'lockstep.yaml': stacks, ...web('trial', { image: 'web:1' }), ...settings('live', { v: '1' }) });
  const pull = await team.open({ ...web('trial', { image: 'web:crash' }), ...settings('live', { v: '2' }) });
  await pull.merge();
  await lockstep.pass(2000);
  const path = '/apis/apps/v1/namespaces/shop/deployments/trial';
  cluster.must('PATCH', `${path}?fieldManager=kubectl`, deployment('trial', { image: 'web:1' }));
  await lockstep.settle();
  expect(commentOn(pull)).toContain('someone changed its pod template during the rollout');
  expect(await team.dataOf('live')).toEqual({ v: '1' });
});
