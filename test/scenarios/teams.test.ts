import { expect } from 'vitest';
import { configMap, stacksFile, yaml } from '../sandbox/manifests.ts';
import { checkOn, commentOn, settings, web } from '../sandbox/team.ts';
import { test as base } from './fixtures.ts';

const entries = (...stacks) => ({ 'lockstep.yaml': stacksFile('shop', ...stacks) });
const red = { name: 'red', namespace: 'red', serviceAccount: 'deployer', namespaces: ['red'] };
const asRed = 'system:serviceaccount:red:deployer';
const trespass = yaml(configMap('theirs', {}, { namespace: 'blue' }));

/** `seen` gives who has made requests since it was last called, to paths that hold the text. */
const test = base.extend<{ seen: (text?: string) => (string | undefined)[] }>({
  seen({ cluster }, use) {
    for (const name of ['red', 'blue']) cluster.createNamespace(name);
    const requests = [];
    cluster.onRequest = ({ url }, user) => requests.push({ url, user });
    return use((text = '') => [
      ...new Set(requests.splice(0).flatMap(({ url, user }) => (url.includes(text) ? [user] : []))),
    ]);
  },
});

test('every request of a plan, an apply, a diagnosis and a drift check is impersonated', async ({
  team,
  lockstep,
  seen,
}) => {
  await team.land({ ...entries({ ...red, healthTimeout: 5 }), ...settings('red', {}) });
  await team.land(web('red', { image: 'red:crash' }));
  expect(seen()).toEqual([asRed]);
  await team.land({ 'red/web.yaml': null });
  expect(seen()).toEqual([asRed]);

  await lockstep.resync();
  await lockstep.resync({ afterMinutes: 61 });
  expect(seen()).toEqual([asRed]);
});

test('stacks of one cluster that are planned together each keep their own identity', async ({
  team,
  cluster,
  seen,
}) => {
  const teams = { name: '{1}', path: 'teams/*', namespace: '{1}', serviceAccount: 'ci/{1}', namespaces: ['{1}'] };
  const users = {};
  cluster.onRequest = ({ url }, user = 'itself') => {
    const namespace = /namespaces\/(\w+)\/configmaps/.exec(url)?.[1];
    if (namespace) users[namespace] = [...new Set([...(users[namespace] ?? []), user])];
  };
  const files = { 'teams/red/a.yaml': yaml(configMap('a')), 'teams/blue/a.yaml': yaml(configMap('a')) };
  await team.land({ ...entries('platform', teams), ...settings('platform', {}), ...files });
  expect(users).toEqual({
    shop: ['itself'],
    red: ['system:serviceaccount:ci:red'],
    blue: ['system:serviceaccount:ci:blue'],
  });
  expect(seen()).toEqual([]);
});

const unlimited = { namespace: 'red', path: 'red' };
test.for([
  ['editing the keys', entries({ ...red, serviceAccount: 'kube-system/admin', namespaces: ['*'] })],
  ['removing the keys', entries({ name: 'red', ...unlimited })],
  ["changing the account's namespace", entries({ ...red, namespace: 'blue', namespaces: ['*'] })],
  ['renaming the stack', entries({ name: 'crimson', ...unlimited })],
  ['adding a stack over the same folder', entries(red, { name: 'more', ...unlimited })],
  ['adding a stack above the folder', entries(red, { name: 'more', path: '.', exclude: ['README.md'] })],
  [
    'adding a stack to a cluster where all are confined',
    { ...entries(red, { name: 'new', namespace: 'red' }), 'red/x.yaml': '', 'new/x.yaml': trespass },
  ],
  [
    'renaming the stack and its folder',
    {
      ...entries({ name: 'new', namespace: 'red' }),
      'red/settings.yaml': null,
      'red/x.yaml': null,
      'new/x.yaml': trespass,
    },
  ],
])('a pull request does not widen its own plan by %s', async ([, files], { team, seen }) => {
  await team.push({ ...entries(red), ...settings('red', {}), 'red/x.yaml': '' });
  seen();
  const pull = await team.open({ 'red/x.yaml': trespass, ...files });
  expect(checkOn(pull).conclusion).toBe('failure');
  expect(commentOn(pull)).toContain('the base branch lets this stack reach only these namespaces: red.');
  expect(commentOn(pull)).toContain('This plan was made as the ServiceAccount `red/deployer`');
  expect(seen()).toEqual([asRed]);
});

test('a retired stack is planned as the account that it had', async ({ team, seen }) => {
  await team.push({ ...entries(red, 'platform'), ...settings('red', {}), ...settings('platform', {}) });
  const retire = (name, namespace, staying) =>
    team.open({
      'lockstep.yaml': stacksFile('shop', staying) + yaml({ retired: [{ name, namespace, cluster: 'staging' }] }),
    });
  seen();
  await retire('red', 'red', 'platform');
  expect(seen('/red/')).toEqual([asRed]);
  await retire('platform', 'shop', red);
  expect(seen('/shop/')).toEqual([undefined]);
});

test("a new folder gets the identity that the base branch's pattern gives it", async ({ team, seen }) => {
  const teams = { name: '{1}', path: 'teams/*', namespace: '{1}', serviceAccount: 'deployer', namespaces: ['{1}'] };
  await team.push({ ...entries(teams), 'teams/red/a.yaml': yaml(configMap('a')) });
  seen();
  const pull = await team.open({ 'teams/blue/a.yaml': yaml(configMap('a')) });
  expect(checkOn(pull).conclusion).toBe('success');
  expect(seen()).toEqual(['system:serviceaccount:blue:deployer']);
});

test('a wider limit holds once it is merged', async ({ team, seen }) => {
  await team.push({ ...entries(red), ...settings('red', {}) });
  const early = await team.open({ 'red/x.yaml': trespass });
  expect(commentOn(early)).toContain('this stack may only reach these namespaces: red.');
  expect(seen('/blue/')).toEqual([]);

  const wider = await team.open(entries({ ...red, serviceAccount: 'both', namespaces: ['red', 'blue'] }));
  expect(checkOn(wider).conclusion).toBe('success');
  await team.merge(wider);
  expect(checkOn(early).conclusion).toBe('success');
  expect(seen('/blue/')).toEqual(['system:serviceaccount:red:both']);
});

test("a stack's namespaces do not widen the operator's", async ({ team, lockstep, seen }) => {
  lockstep.configure({ clusters: [{ name: 'staging', namespaces: ['red'] }] });
  const pull = await team.open({ ...entries({ ...red, namespaces: ['*'] }), 'red/x.yaml': trespass });
  expect(commentOn(pull)).toContain("Ask Lockstep's operator.");
  expect(seen('/blue/')).toEqual([]);
});
