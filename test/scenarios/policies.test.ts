import { expect } from 'vitest';
import { loadCel } from '../../functions/scripting/load.ts';
import { configMap, job, namespaceNamed, secret, stacksFile, yaml } from '../sandbox/manifests.ts';
import { checkOn, commentOn, sectionOf, settings } from '../sandbox/team.ts';
import { test } from './fixtures.ts';

// The virtual clock does not wait for the disk.
await loadCel();

const noDebug = {
  name: 'no-debug',
  objects: 'ConfigMap/*',
  expression: '!has(object.data.debug)',
  message: 'Ask the platform team first',
};
const entries = (policies, ...stacks) => ({
  'lockstep.yaml': stacksFile('shop', ...stacks) + (policies.length > 0 ? yaml({ policies }) : ''),
});
const [plain, debug] = [{ v: '1' }, { debug: 'on' }];
const errorsOn = (pull) => checkOn(pull).annotations.map(({ message }) => message);

test('a forbidden change fails the check, and nothing of it is applied if it is merged anyway', async ({ team }) => {
  await team.push({ ...entries([noDebug], 'a'), ...settings('a', plain) });

  const pull = await team.open({ ...settings('a', debug), 'a/other.yaml': yaml(configMap('other')) });
  expect(checkOn(pull)).toMatchObject({ conclusion: 'failure', annotations: [{ path: 'a/settings.yaml' }] });
  expect(errorsOn(pull)).toEqual([
    'ConfigMap/shop/a: the policy no-debug forbids this change. Ask the platform team first.',
  ]);

  await team.merge(pull);
  expect(commentOn(pull)).toContain('Apply failed');
  expect([await team.dataOf('a'), await team.dataOf('other')]).toEqual([plain, undefined]);

  const exception = await team.open(entries([{ ...noDebug, objects: 'ConfigMap/*/other' }], 'a'));
  expect(checkOn(exception).conclusion).toBe('success');
  await team.merge(exception);
  expect(await team.dataOf('a')).toEqual(debug);
});

test('a warning is shown, and holds nothing', async ({ team }) => {
  await team.push({ ...entries([{ ...noDebug, level: 'warning' }], 'a'), ...settings('a', plain) });
  const pull = await team.open(settings('a', debug));
  expect(checkOn(pull).conclusion).toBe('success');
  expect(sectionOf(commentOn(pull), 'Warnings')).toContain('The policy no-debug warns of this change.');
  await team.merge(pull);
  expect(await team.dataOf('a')).toEqual(debug);
});

const scoped = { ...noDebug, stacks: ['a'] };
test.for([
  ['removing the policy', entries([], 'a')],
  ['weakening it', entries([{ ...scoped, expression: 'true' }], 'a')],
  ['making it a warning', entries([{ ...scoped, level: 'warning' }], 'a')],
  ['renaming the stack', entries([scoped], { name: 'b', path: 'a' })],
])('a pull request does not get past a policy by %s', async ([, files], { team }) => {
  await team.push({ ...entries([scoped], 'a'), ...settings('a', plain) });
  const pull = await team.open({ ...files, ...settings('a', debug) });
  expect(errorsOn(pull)).toEqual([expect.stringContaining('the policy no-debug forbids')]);
});

test("the base branch's policies hold for its first stack, and while its lockstep.yaml is broken", async ({ team }) => {
  await team.push(entries([noDebug]));
  const files = { ...entries([], 'a'), ...settings('a', debug) };
  expect(errorsOn(await team.open(files))).toEqual([expect.stringContaining('no-debug forbids')]);

  await team.push({ 'lockstep.yaml': '[' });
  expect(errorsOn(await team.open(files))).toEqual([expect.stringContaining('no-debug forbids')]);
});

test('a new policy judges its own pull request, as the apply will, but no object that stays as it is', async ({
  team,
}) => {
  await team.push({ ...entries([], 'a'), ...settings('a', debug) });
  expect(checkOn(await team.open(entries([noDebug], 'a'))).conclusion).toBe('success');
  const pull = await team.open({ ...entries([noDebug], 'a'), ...settings('a', { debug: 'more' }) });
  expect(checkOn(pull).conclusion).toBe('failure');
});

test('a policy judges hooks, and objects of a new namespace, where no dry run is possible', async ({ team }) => {
  const none = { name: 'none', objects: '*/fresh/*', expression: 'false' };
  await team.push({ ...entries([none], 'a'), ...settings('a', plain) });
  const hook = { namespace: 'fresh', annotations: { 'argocd.argoproj.io/hook': 'PreSync' } };
  const objects = [namespaceNamed('fresh'), configMap('in', {}, { namespace: 'fresh' }), job('up', { metadata: hook })];
  expect(errorsOn(await team.open({ 'a/fresh.yaml': yaml(...objects) }))).toEqual([
    'ConfigMap/fresh/in: the policy none forbids this change. It requires `false`. The same holds for Job/fresh/up.',
  ]);
});

test('only a policy that lists deletes judges them, and a replace counts as one', async ({ team }) => {
  const replaceable = { annotations: { 'lockstep.dev/replace': 'allow' } };
  const file = (name, data) => ({
    [`a/${name}.yaml`]: yaml({ ...configMap(name, data, replaceable), immutable: true }),
  });
  const keep = { name: 'keep', actions: ['delete'], expression: 'object == null && !has(oldObject.data.precious)' };
  const precious = { precious: 'yes' };
  await team.push({ ...entries([noDebug, keep], 'a'), ...file('cheap', plain), ...file('dear', precious) });

  expect(checkOn(await team.open({ 'a/cheap.yaml': null })).conclusion).toBe('success');
  for (const files of [{ 'a/dear.yaml': null }, file('dear', plain)]) {
    const pull = await team.open(files);
    expect(sectionOf(commentOn(pull), 'Errors')).toContain('`ConfigMap/shop/dear`: the policy keep forbids');
    await team.merge(pull);
    expect(await team.dataOf('dear')).toEqual(precious);
    await team.push(file('dear', precious));
  }
});

test('masking a field does not get it past a policy, and no policy learns a secret value', async ({ team }) => {
  const guess = { name: 'guess', objects: 'Secret/*', expression: `object.data.word != '${btoa('right')}'` };
  const off = { name: 'off', objects: 'ConfigMap/*', expression: "object.data.v != '2'" };
  await team.push({ ...entries([guess, off], 'a'), ...settings('a', plain) });

  const masked = entries([guess, off], { name: 'a', sensitive: [{ fields: ['data.v'] }] });
  expect(errorsOn(await team.open({ ...masked, ...settings('a', { v: '2' }) }))).toEqual([
    expect.stringContaining('the policy off cannot judge it, because object.data.v holds a secret value.'),
  ]);
  const errorsWith = async (word) => errorsOn(await team.open({ 'a/login.yaml': yaml(secret('login', { word })) }));
  expect(await errorsWith('right')).toEqual([expect.stringContaining('holds a secret value')]);
  expect(await errorsWith('right')).toEqual(await errorsWith('wrong'));
});
