import { describe, expect, test } from 'vitest';
import { commentMarker, pullRequestComment } from '../../../functions/report/comment.ts';
import {
  base,
  change,
  head,
  mixedStacks,
  newImage,
  pause,
  planned,
  progress,
  run,
  showCommand,
  stack,
  times,
} from './plans.ts';

const comment = (plan, rest = {}) => pullRequestComment({ plan, showCommand, ...rest }).body;
const approved = (plan, rest = {}) =>
  pullRequestComment({ plan, showCommand, ...rest }).destructiveChanges.map(({ change }) => change.name);
const scaled = (title, to) =>
  change('update', title, { fields: [{ path: ['spec', 'replicas'], before: 2, after: to }] });
const held = (name) => ({ group: '', kind: 'Service', namespace: 'shop', name, uid: name, action: 'delete' });

const small = planned([stack('shop-staging', [newImage(), scaled('Deployment/shop/worker', 3)])]);

const dashboards = times(5000, (n) => `{ "panel": ${n} }\n`).join('');

const goldens = {
  small: { plan: small },
  mixed: { plan: planned(mixedStacks), deployment: 'prod' },
  huge: {
    plan: planned(
      times(50, (s) =>
        stack(`team${s}-prod`, [
          ...times(97, (n) => scaled(`Deployment/team${s}/service-${n}`, 3)),
          scaled(`StatefulSet/team${s}/database`, 3 + (s % 20)),
          change('create', `ConfigMap/team${s}/dashboards`, {
            fields: [{ path: ['data'], after: { 'all.json': dashboards } }],
          }),
          change('delete', `Service/team${s}/legacy`),
        ]),
      ),
    ),
  },
  failed: {
    plan: planned([
      stack('search-prod', [scaled('StatefulSet/search/index', 3)]),
      ...['shop-staging', 'shop-prod'].map((name) =>
        stack(name, [], {
          errors: [
            {
              file: 'apps/shop/base/web.yaml',
              line: 14,
              message: 'Deployment/shop/web: unknown field "spec.replica".',
            },
            {
              file: 'apps/shop/base/web.yaml',
              line: 9,
              message:
                'Deployment/shop/web: spec.selector cannot change once the object exists. Undo the change, or add lockstep.dev/replace: allow.',
            },
          ],
        }),
      ),
    ]),
  },
  held: {
    plan: small,
    statuses: [
      progress('shop-staging', 'applied', { run: run({ applied: { update: 2 } }) }),
      progress('shop-prod', 'held', { run: run({ status: 'held', held: [held('legacy')] }) }),
    ],
  },
  'apply-failed': {
    plan: small,
    statuses: [
      progress('shop-dev', 'applied', {
        run: run({
          health: 'unhealthy',
          errors: [{ message: 'Deployment/shop/web: pod web-6d4cf56db6-x2x9k is in CrashLoopBackOff.' }],
        }),
      }),
      progress('shop-staging', 'failed', {
        run: run({
          status: 'failed',
          health: 'unknown',
          applied: {},
          errors: [{ message: 'Cluster staging refused the credential (401).' }],
        }),
        retryAt: '2026-03-02T09:05:00Z',
      }),
      progress('shop-prod', 'waiting', { on: ['shop-staging'] }),
      progress('billing-prod', 'manual', {
        commit: base,
        pulls: [40, 42],
        plan: stack('billing-prod', [newImage('billing')]),
      }),
      progress('search-prod', 'paused', { pause }),
      progress('mail-prod', 'rewritten'),
      progress('mail-staging', 'superseded', { commit: base }),
      progress('mail-dev', 'applying'),
      progress('search-dev', 'queued'),
      progress('shop-lab', 'off'),
    ],
  },
};

test.each(Object.entries(goldens))('the %s comment', async (name, input) => {
  await expect(`${pullRequestComment({ showCommand, ...input }).body}\n`).toMatchFileSnapshot(`golden/${name}.md`);
});

test("a comment starts with its own deployment's marker and with no other", () => {
  const deployments = [undefined, 'prod', 'prod-eu'];
  for (const deployment of deployments) {
    const body = comment(small, { deployment });
    expect(deployments.filter((other) => body.startsWith(commentMarker(other)))).toEqual([deployment]);
  }
});

test('a fork, a conflict and a plan that is out of date each say what to do', () => {
  expect(comment({ outcome: 'fork', head })).toMatch(/commit 4f9c2d1 and then comment `\/lockstep plan`/);
  expect(comment({ outcome: 'conflict', head, base, paths: ['web.yaml'] })).toMatch(
    /Merge conflict.*rebase.*`web.yaml`/s,
  );
  expect(comment({ ...small, outOfDate: true })).toMatch(/out of date.*`\/lockstep plan`.*web:1.5/s);
});

test('a pull request that was merged before any plan still shows its apply', () => {
  const body = comment(undefined, { statuses: [progress('shop-prod', 'applied', { run: run() })] });
  expect(body).toContain('Applied and healthy in 1 stack');
  expect(body).toContain('merged before its last commit was planned');
});

test('changes that differ in a value or in their cause are not shown as the same', () => {
  const web = scaled('Deployment/shop/web', 3);
  const stacks = [web, web, scaled('Deployment/shop/web', '3'), { ...web, cause: 'drift' }].map((one, n) =>
    stack(`s${n}`, [one]),
  );
  expect(comment(planned(stacks)).match(/```diff/g)).toHaveLength(3);
});

test('one update to many services is shown once, and still names each', () => {
  const body = comment(planned(times(120, (n) => stack(`s${n}-prod`, [scaled(`Deployment/shop/service-${n}`, 3)]))));
  expect(body.match(/```diff/g)).toHaveLength(1);
  expect(body.match(/shop\/service-\d+/g)).toHaveLength(120);
  expect(body.match(/^\| `s\d+-prod`/gm)).toHaveLength(120);
  expect(body).not.toContain(showCommand);
});

describe('what merging approves', () => {
  test('is what this pull request deletes or replaces, and neither a backlog nor a succeeded ConfigMap', () => {
    expect(approved(planned(mixedStacks))).toEqual(['migrate', 'shop-preview']);
  });

  test("is not what a manual stack's plan shows", () => {
    const plan = stack('shop-prod', [change('delete', 'Service/shop/legacy')]);
    expect(approved(small, { statuses: [progress('shop-prod', 'manual', { commit: head, pulls: [], plan })] })).toEqual(
      [],
    );
  });

  test('can be thousands of deletes', () => {
    const plan = planned([
      stack(
        'shop-prod',
        times(5000, (n) => change('delete', `ConfigMap/shop/cm-${n}`)),
      ),
    ]);
    expect(approved(plan)).toHaveLength(5000);
    expect(new Set(comment(plan).match(/cm-\d+/g)).size).toBe(5000);
  });

  test('can be the same delete in 1,500 stacks', () => {
    const plan = planned(times(1500, (n) => stack(`team${n}-prod`, [change('delete', `Service/team${n}/legacy`)])));
    expect(approved(plan)).toHaveLength(1500);
    expect(new Set(comment(plan).match(/team\d+-prod/g)).size).toBe(1500);
  });

  test('is only what was named, and the comment counts the rest', () => {
    const plan = planned([
      stack(
        'shop-prod',
        times(5000, (n) => change('delete', `ConfigMap/shop/${'long-'.repeat(10)}${n}-end`)),
      ),
    ]);
    const [body, names] = [comment(plan), approved(plan)];
    expect(names.length).toBeGreaterThan(800);
    expect(names.filter((name) => !body.includes(name))).toEqual([]);
    expect(body).toContain(`Not named here: ${(5000 - names.length).toLocaleString('en-US')} more objects`);
    expect(body).toContain(showCommand);
  });
});

test('a command releases only the held objects that were named', () => {
  const all = times(5000, (n) => held(`${'long-'.repeat(10)}${n}-end`));
  const input = { showCommand, statuses: [progress('shop-prod', 'held', { run: run({ held: all }) })] };
  const { body, holds } = pullRequestComment(input);
  expect(holds.map(({ name }) => name)).toEqual(body.match(/(long-)+\d+-end/g));
  expect(body).toContain('Not named here');
});

describe('shortening', () => {
  const text = (title, before, after) =>
    change('update', title, { fields: [{ path: ['data', 'file'], before, after }] });

  test('leaves a plan that fits whole', () => {
    const body = comment(
      planned([stack('shop-prod', [text('ConfigMap/shop/big', '', times(900, (n) => `line ${n}\n`).join(''))])]),
    );
    expect(body).toContain('line 899');
    expect(body).not.toContain(showCommand);
  });

  test('cuts a huge value and spares the diff beside it', () => {
    const lines = (word, length) => times(length, (n) => `${word} ${n}\n`).join('');
    const huge = text('ConfigMap/shop/huge', lines('old', 100_000), lines('new', 100_000));
    const body = comment(planned([stack('shop-prod', [huge, text('ConfigMap/shop/big', '', lines('line', 200))])]));
    expect(body).toMatch(/199,\d{3} more lines not shown/);
    expect(body).toContain('line 199');
    expect(body).toContain(showCommand);
  });

  test('drops diffs before errors and deletes', () => {
    const changes = [
      ...times(4000, (n) => scaled(`Deployment/shop/web-${n}`, n + 3)),
      ...times(1000, (n) => change('delete', `Service/shop/old-${n}`)),
    ];
    const plan = planned([
      stack('shop-prod', changes, { errors: times(500, (n) => ({ message: `Mistake number ${n}.` })) }),
    ]);
    expect(comment(plan).match(/Mistake number/g)).toHaveLength(500);
    expect(approved(plan)).toHaveLength(1000);
    expect(comment(plan)).toMatch(/Not listed here: [\d,]+ to update/);
  });

  test('counts the errors that do not fit', () => {
    const body = comment(
      planned(times(1500, (n) => stack(`s${n}`, [], { errors: [{ message: `Mistake ${n}${' again'.repeat(30)}` }] }))),
    );
    const shown = body.match(/Mistake/g).length;
    expect(body).toContain(`Not shown here: ${(1500 - shown).toLocaleString('en-US')} more errors`);
  });
});
