import { stripVTControlCharacters } from 'node:util';
import { expect, test } from 'vitest';
import { parseJson } from '../../../functions/model/json.ts';
import { planJson } from '../../../functions/report/json.ts';
import { planText, problemsText, resultText } from '../../../functions/report/terminal.ts';
import { change, container, mixedStacks, pause, stack, times } from './plans.ts';

const plain = { color: false };

test('a plan as text', async () => {
  await expect(`${planText(mixedStacks, plain)}\n`).toMatchFileSnapshot('golden/mixed.txt');
});

test('colour adds nothing but colour', () => {
  const colored = planText(mixedStacks, { color: true });
  expect(colored).toContain('\u001b[32m');
  expect(stripVTControlCharacters(colored)).toBe(planText(mixedStacks, plain));
});

test('"No changes" is said only when every stack was planned and has none', () => {
  const clean = stack('shop', [change('unchanged', 'Service/shop/web')]);
  expect(planText([clean], plain)).toContain('No changes');
  expect(planText([clean, stack('mail', [], { errors: [{ message: 'No answer.' }] })], plain)).not.toMatch(
    /no changes/i,
  );
});

test('a plan is never shortened', () => {
  const after = times(200_000, (n) => `line ${n}`).join('\n');
  const text = planText(
    [stack('shop', [change('create', 'ConfigMap/shop/big', { fields: [{ path: ['data'], after }] })])],
    plain,
  );
  expect(text.match(/line \d+/g)).toHaveLength(200_000);
}, 60_000);

test('a result counts only what was applied, and names the rest', () => {
  const changes = ['applied', 'failed', 'held', 'skipped', 'unknown'].map((result) =>
    change('update', `Service/shop/${result}`, { result }),
  );
  const errors = [{ file: 'web.yaml', line: 2, message: 'Refused.' }];
  expect(resultText([stack('shop-prod', changes, { errors, health: 'unhealthy' })], plain).split('\n')).toEqual([
    'shop-prod on prod: 1 updated, 1 failed, 1 unknown, 1 held, 1 skipped; not healthy',
    '  failed: update Service/shop/failed',
    '  unknown: update Service/shop/unknown (the write got no answer, so it may have landed)',
    '  held: update Service/shop/held (not approved)',
    '  skipped: update Service/shop/skipped (not tried)',
    '  Error: web.yaml:2: Refused.',
  ]);
});

test('a problem keeps its lines', () => {
  expect(problemsText([{ file: 'a.yaml', message: 'One.\nTwo.\n' }], plain)).toBe('Error: a.yaml: One.\n    Two.');
});

test('the JSON document has exactly the promised keys, and exact numbers', () => {
  const fields = [{ path: [...container, 'size'], before: null, after: 2n ** 63n, takenFrom: { manager: 'helm' } }];
  const web = change('update', 'Deployment/shop/web', { fields, uid: 'u', restartsPods: true, result: 'applied' });
  const errors = [{ message: 'Slow.', file: 'web.yaml', line: 1 }];
  expect(
    parseJson(planJson([stack('shop-prod', [web], { errors, pause, health: 'unhealthy', optional: true })])),
  ).toEqual({
    stacks: [
      {
        name: 'shop-prod',
        cluster: 'prod',
        changes: [
          {
            group: 'apps',
            kind: 'Deployment',
            namespace: 'shop',
            name: 'web',
            action: 'update',
            result: 'applied',
            cause: 'edit',
            fields: [{ path: 'spec.template.spec.containers[web].size', before: null, after: 2n ** 63n }],
            risks: [],
            notes: [],
            warnings: [],
          },
        ],
        errors,
        warnings: [],
        pause,
        health: 'unhealthy',
      },
    ],
  });
});
