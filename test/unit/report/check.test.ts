import { expect, test } from 'vitest';
import { applyCheck, checkName, deploymentStatus, planCheck } from '../../../functions/report/check.ts';
import { base, change, head, newImage, pause, planned, progress, run, showCommand, stack } from './plans.ts';

const errors = [{ message: 'No answer.' }];
const shop = stack('shop-prod', [newImage()]);
const lab = (rest) => stack('shop-lab', [], { errors, ...rest });

test('the name is fixed for a deployment', () => {
  expect([checkName(), checkName('prod')]).toEqual(['Lockstep', 'Lockstep (prod)']);
});

test.each([
  ['success', 'No stack is touched', planned([])],
  ['success', 'No changes in 1 stack', planned([stack('shop', [change('unchanged', 'Service/shop/web')])])],
  ['success', '1 to update in 1 stack', planned([shop])],
  ['success', '1 optional stack not reached', planned([lab({ optional: true, unreachable: true })])],
  ['failure', 'Plan failed in 1 of 2 stacks', planned([shop, lab({ unreachable: true })])],
  ['failure', 'Plan failed in 1 stack', planned([lab({ optional: true })])],
  ['failure', 'Plan failed', planned([], { errors })],
  ['failure', 'Merge conflict', { outcome: 'conflict', head, base, paths: [] }],
  ['action_required', 'The plan is out of date', planned([shop], { outOfDate: true })],
  ['action_required', 'Not planned yet', { outcome: 'fork', head }],
])('a plan concludes with %s: %s', (conclusion, title, plan) => {
  expect(planCheck({ plan, showCommand })).toMatchObject({ conclusion, title });
});

test('each error with a file is annotated once', () => {
  const shared = { file: 'base/web.yaml', line: 3, message: 'Unknown field.' };
  const config = { file: 'lockstep.yaml', message: 'Unknown key.' };
  const plan = planned([lab({ errors: [shared, ...errors] }), lab({ errors: [shared] })], { errors: [config] });
  expect(planCheck({ plan, showCommand }).annotations).toEqual([config, shared]);
});

const statuses = {
  healthy: progress('a', 'applied', { run: run() }),
  unhealthy: progress('b', 'applied', { run: run({ health: 'unhealthy' }) }),
  failed: progress('c', 'failed', { run: run() }),
  held: progress('d', 'held', { run: run() }),
  manual: progress('e', 'manual', { commit: head, pulls: [], plan: shop }),
  paused: progress('f', 'paused', { pause }),
  waiting: progress('g', 'waiting', { on: ['d'] }),
  superseded: progress('h', 'superseded', { commit: base }),
  ...Object.fromEntries(['queued', 'applying', 'rewritten', 'off'].map((status) => [status, progress(status, status)])),
};

test.each([
  ['healthy off', 'success', 'success'],
  ['off superseded', 'neutral', 'inactive'],
  ['healthy queued', undefined, 'queued'],
  ['held applying', undefined, 'in_progress'],
  ['healthy waiting', undefined, 'queued'],
  ['healthy unhealthy', 'failure', 'failure'],
  ['failed waiting', 'failure', 'failure'],
  ['held waiting', 'action_required', 'queued'],
  ['manual', 'action_required', 'queued'],
  ['rewritten', 'action_required', 'queued'],
  ['paused', 'action_required', 'queued'],
])('stacks that are %s conclude with %s, and deploy as %s', (names, conclusion, state) => {
  const all = names.split(' ').map((name) => statuses[name]);
  expect(applyCheck({ statuses: all }).conclusion).toBe(conclusion);
  expect(deploymentStatus(all).state).toBe(state);
});

test("a commit's check offers its button, and no comment", () => {
  const { summary } = applyCheck({ statuses: Object.values(statuses) });
  expect(summary.match(/press this check's button/g)).toHaveLength(3);
  expect(summary).not.toContain('/lockstep apply');
});
