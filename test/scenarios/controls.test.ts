import { expect } from 'vitest';
import { loadCel } from '../../functions/scripting/load.ts';
import { stacksFile, yaml } from '../sandbox/manifests.ts';
import { checkOn, commentOn, settings } from '../sandbox/team.ts';
import { test } from './fixtures.ts';

// The virtual clock does not wait for the disk.
await loadCel();

const dev = { name: 'dev' };
const prod = { name: 'prod', cluster: 'production', apply: 'manual', dependsOn: ['dev'], serviceAccount: 'deployer' };
const holidays = { stacks: ['prod'], until: '2031-01-02T00:00:00Z', reason: 'holidays' };
const named = { name: 'named', stacks: ['prod'], expression: 'has(object.metadata.name)' };

const file = ({ stacks = [dev, prod], freezes = [holidays], policies = [named], ...more } = {}) => ({
  'lockstep.yaml': stacksFile('shop', ...stacks) + yaml({ freezes, policies, ...more }),
});
const start = { ...file(), ...settings('dev', {}), ...settings('prod', {}) };
const withProd = (keys) => file({ stacks: [dev, { ...prod, ...keys }] });

/** The list that follows the comment's heading, if it is about the controls. */
const bannerOn = (pull) =>
  /^<!--.*\n### .*\n\n\*\*⚠️ This pull request changes the controls:\*\*\n\n(.*?)\n\n/s.exec(commentOn(pull))?.[1];

test.for([
  [
    'apply',
    withProd({ apply: 'auto' }),
    ['- Changes the stack `prod`. `apply` was `manual` and is now `auto`, so a merge applies it with no command.'],
  ],
  [
    'the cluster, the order and the identity',
    withProd({ cluster: 'staging', dependsOn: [], serviceAccount: undefined, namespaces: ['shop'] }),
    [
      '- Changes the stack `prod`.',
      '  - `cluster` was `production` and is now `staging`',
      '  - `dependsOn` was `[dev]` and is now not set, so it waits for no other stack',
      "  - `serviceAccount` was `shop/deployer` and is now not set, so it uses Lockstep's own credential",
      '  - `namespaces` was not set and is now `[shop]`',
    ],
  ],
  [
    'the namespace that holds the account',
    withProd({ namespace: 'kube-system' }),
    ['- Changes the stack `prod`. `serviceAccount` was `shop/deployer` and is now `kube-system/deployer`.'],
  ],
  [
    'stacks alike',
    file({ stacks: [dev, prod].map((stack) => ({ ...stack, onFailure: 'rollback' })) }),
    [
      '- Changes each of the stacks `dev`, `prod`. `onFailure` was `stay` and is now `rollback`, so a failed rollout is rolled back.',
    ],
  ],
  [
    'a name, which a freeze and a policy go by',
    withProd({ name: 'live', path: 'prod', apply: 'off' }),
    [
      '- Puts the stack `live` in place of `prod`.',
      '  - `apply` was `manual` and is now `off`, so nothing is applied',
      '  - `freezes` was `[holidays]` and is now not set',
      '  - `policies` was `[named]` and is now not set',
    ],
  ],
  [
    'a freeze and a policy',
    file({ freezes: [{ ...holidays, until: '2030-01-01T00:00:00Z' }], policies: [{ ...named, level: 'warning' }] }),
    [
      '- Changes the freeze `holidays`. `until` was `2031-01-02T00:00:00Z` and is now `2030-01-01T00:00:00Z`.',
      '- Changes the policy `named`. `level` was `error` and is now `warning`.',
    ],
  ],
  [
    'one of two freezes with one reason',
    file({ freezes: [{ until: '2032-01-01T00:00:00Z', reason: 'holidays' }, holidays] }),
    ['- Adds the freeze `holidays`. `until` is `2032-01-01T00:00:00Z`.'],
  ],
  [
    'the freezes, to none',
    file({ freezes: [] }),
    ['- Removes the freeze `holidays`.', '  - `stacks` was `[prod]`', '  - `until` was `2031-01-02T00:00:00Z`'],
  ],
  [
    'what is retired',
    file({ stacks: [dev], retired: [{ name: 'prod', cluster: 'production', namespace: 'shop' }] }),
    [
      "- Retires the stack `prod`, which deletes its objects. `serviceAccount` was `shop/deployer` and is now not set, so it uses Lockstep's own credential.",
    ],
  ],
  [
    'who is confined on a cluster',
    file({ stacks: [dev, prod, { name: 'free', cluster: 'production' }] }),
    ["- Adds the stack `free`. `serviceAccount` is not set, so it uses Lockstep's own credential."],
  ],
])('a change to %s stands at the top of the comment and of the check', async ([, files, lines], { team }) => {
  await team.push(start);
  const pull = await team.open(files);
  expect(bannerOn(pull)?.split('\n')).toEqual(lines);
  expect(checkOn(pull).summary).toMatch(/^\*\*⚠️ This pull request changes the controls/);
});

test.for([
  ['a manifest', settings('prod', { v: '2' })],
  ['another key', withProd({ healthTimeout: 30 })],
  ['how a value is written', withProd({ serviceAccount: 'shop/deployer', onFailure: 'stay' })],
  ['a new stack', { ...file({ stacks: [dev, prod, 'blog'] }), ...settings('blog', {}) }],
])('a change to %s is no change to the controls', async ([, files], { team }) => {
  await team.push(start);
  const pull = await team.open(files);
  expect(commentOn(pull)).toContain('Planned commit');
  expect(commentOn(pull)).not.toContain('the controls');
});

test('a control that an earlier merge changed is not blamed on the pull request', async ({ team }) => {
  await team.push(start);
  const pull = await team.open(settings('prod', { v: '2' }));
  await team.push(withProd({ apply: 'auto' }));
  expect(commentOn(pull)).not.toContain('the controls');
});

test('a fork does not drop a policy unseen, even one that covers no stack yet', async ({ team }) => {
  await team.push({ ...start, ...file({ policies: [{ ...named, stacks: ['future'] }] }) });
  const pull = await team.open(file({ policies: [] }), { fork: true });
  expect(checkOn(pull).conclusion).toBe('action_required');
  await team.say(pull, '/lockstep plan');
  expect(bannerOn(pull)).toContain('Removes the policy `named`');
});
