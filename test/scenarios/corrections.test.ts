import { load } from 'js-yaml';
import { expect } from 'vitest';
import { fail, kill, landAfter, on, once, refuse } from '../memory/faults.ts';
import { configMap, job, secret, stacksFile, yaml } from '../sandbox/manifests.ts';
import { byLockstep, sectionOf, settings } from '../sandbox/team.ts';
import { test as base, minute } from './fixtures.ts';

/** The stack `shop`, whose ConfigMap has `v: '1'` applied. */
function shopOf({ repo, cluster, lockstep, team }) {
  const path = (name: string, kind = 'configmaps') => `/api/v1/namespaces/${cluster.namespace}/${kind}/${name}`;
  const entry = (keys = {}, top = '') => ({
    'lockstep.yaml': top + stacksFile(cluster.namespace, { name: 'shop', ...keys }),
  });
  return {
    path,
    entry,
    start: (keys = {}, files = {}) => team.land({ ...entry(keys), ...settings('shop', { v: '1' }), ...files }),
    value: async () => (await team.dataOf('shop'))?.v,
    told: () => lockstep.notifier.take('team').map(({ title }) => title.replace('shop on staging: ', '')),
    /** Lets the next drift check run, and those that follow its corrections. Gives the latest issue. */
    async check() {
      await lockstep.resync({ afterMinutes: 61 });
      await lockstep.runFor({ minutes: 2 });
      const issue = repo.issues().at(-1);
      return issue && { ...issue, ...repo.issue(issue.number) };
    },
    async history() {
      const { history } = lockstep.store;
      return Promise.all((await history.names('shop/')).sort().map((name) => history.read(name)));
    },
  };
}

const test = base.extend<{ shop: ReturnType<typeof shopOf> }>({
  async shop({ repo, cluster, lockstep, team }, use) {
    lockstep.configure({ notifications: { team: { type: 'slack', urlSecret: 'address' } } });
    await lockstep.resync();
    await use(shopOf({ repo, cluster, lockstep, team }));
  },
});

const freeze = "freezes: [{ from: '2020-01-01T00:00:00Z', until: '2100-01-01T00:00:00Z', reason: holidays }]\n";

test('the command that the issue gives brings a deleted object back', async ({ repo, cluster, team, shop }) => {
  await shop.start();
  cluster.must('DELETE', shop.path('shop'));
  const issue = await shop.check();
  expect(await shop.value()).toBeUndefined();
  const [command] = /\/lockstep apply \w+/.exec(issue.body);

  await team.say(issue, command, { as: 'outsider' });
  expect(await shop.value()).toBeUndefined();
  const { reply } = await team.say(issue, command);
  expect(reply).toContain(`applied commit ${repo.tip().slice(0, 7)}:\n\n- \`ConfigMap/shop/shop\`, which was deleted`);
  expect(await shop.value()).toBe('1');
  expect((await shop.history()).at(-1)).toMatchObject({ by: 'writer', commit: repo.tip(), status: 'applied' });

  await team.editByHand('shop', { v: 'by hand' });
  expect((await team.say(issue, '/lockstep apply b*')).reply).toContain('No stack that has drifted');
  await team.say(issue, '/lockstep apply *');
  expect((await shop.check()).state).toBe('closed');
});

test('on a merged pull request the command corrects only a stack that it names', async ({ team, shop }) => {
  const pull = await shop.start();
  await team.editByHand('shop', { v: 'by hand' });
  for (const text of ['/lockstep apply', '/lockstep apply *', '/lockstep apply other'])
    expect((await team.say(pull, text)).reply).toContain('Nothing here is failed');
  expect(await shop.value()).toBe('by hand');

  expect((await team.say(pull, '/lockstep apply shop')).reply).toContain('set by `kubectl-edit`');
  expect(await shop.value()).toBe('1');
  expect((await team.say(pull, '/lockstep apply shop')).reply).toContain('Nothing in `shop` has drifted');
});

test('drift: correct reverts, and records and announces who had set it', async ({ team, shop }) => {
  await shop.start({ drift: 'correct' });
  shop.told();
  await team.editByHand('shop', { v: 'by hand' });
  const issue = await shop.check();
  expect(await shop.value()).toBe('1');
  expect(issue.state).toBe('closed');
  expect(byLockstep(issue)).toMatchObject([
    { body: expect.stringContaining('`data.v` of `ConfigMap/shop/shop`, set by `kubectl-edit`') },
  ]);
  expect(shop.told()).toEqual(['drift corrected']);
  expect((await shop.history()).at(-1).correction).toMatchObject({
    isAutomatic: true,
    reverted: [{ name: 'shop', path: ['data', 'v'], manager: 'kubectl-edit' }],
  });
});

test('a correction brings in nothing of a commit that waits, not even a secret value', async ({
  cluster,
  team,
  shop,
}) => {
  const login = (password: string) => ({ 'shop/login.yaml': yaml(secret('login', { password })) });
  await shop.start({ drift: 'correct' }, login('applied'));
  await team.land({
    ...shop.entry({ drift: 'correct', apply: 'manual' }),
    ...settings('shop', { v: '2' }),
    ...login('waiting'),
  });
  for (const path of [shop.path('shop'), shop.path('login', 'secrets')]) cluster.must('DELETE', path);
  const issue = await shop.check();
  expect(await shop.value()).toBe('1');
  expect(atob(cluster.must('GET', shop.path('login', 'secrets')).data.password)).toBe('applied');

  await team.editByHand('shop', { v: 'by hand' });
  await team.say(issue, '/lockstep apply shop');
  expect(await shop.value()).toBe('1');
});

test('a correction runs no hook, and neither deletes nor replaces', async ({ cluster, lockstep, team, shop }) => {
  const hook = job('migrate', { metadata: { annotations: { 'argocd.argoproj.io/hook': 'PreSync' } } });
  const fixed = (v: string) => ({
    ...configMap('fixed', { v }, { annotations: { 'lockstep.dev/replace': 'allow' } }),
    immutable: true,
  });
  await shop.start({ drift: 'correct' }, { 'shop/more.yaml': yaml(hook, fixed('1')) });
  const { hooks } = await lockstep.store.states.read('shop');
  cluster.must('DELETE', `/apis/batch/v1/namespaces/${cluster.namespace}/jobs/migrate`);
  cluster.must('DELETE', shop.path('fixed'));
  cluster.must('POST', shop.path('').slice(0, -1), fixed('by hand'));
  await team.editByHand('shop', { v: 'by hand' });
  lockstep.calls.length = 0;

  const issue = await shop.check();
  expect(new Set(lockstep.calls.filter((call) => /cluster (write|delete)/.test(call)))).toEqual(
    new Set(['correction job: cluster write shop']),
  );
  expect(byLockstep(issue)[0].body).toContain('It left 1 drifted object');
  expect(issue.state).toBe('open');
  expect((await lockstep.store.states.read('shop')).hooks).toEqual(hooks);
});

test('a pause and a freeze hold a correction, and an override passes only the freeze', async ({
  lockstep,
  team,
  shop,
}) => {
  const pull = await shop.start({ drift: 'correct' });
  await team.push(shop.entry({ drift: 'correct' }, freeze));
  await team.editByHand('shop', { v: 'by hand' });
  const issue = await shop.check();
  expect(issue.body).toMatch(/Not corrected yet:\s+- `shop`: It is frozen/);
  expect((await team.say(issue, '/lockstep apply shop')).reply).toContain('frozen');

  await team.say(pull, '/lockstep pause shop');
  expect((await team.say(issue, '/lockstep apply shop --override outage')).reply).toContain('paused');
  await shop.check();
  expect(await shop.value()).toBe('by hand');

  await lockstep.store.pauses.delete('shop');
  shop.told();
  await team.say(issue, '/lockstep apply shop --override outage');
  expect(await shop.value()).toBe('1');
  expect((await shop.history()).at(-1).override).toEqual({
    by: 'writer',
    reason: 'outage',
    passed: ['freeze (holidays)'],
  });
  expect(shop.told().sort()).toEqual(['drift corrected', 'overridden']);
});

test('on a cluster with approvers only they can ask for a correction', async ({ lockstep, team, shop }) => {
  const pull = await shop.start();
  lockstep.configure({ clusters: [{ name: 'staging', approvers: ['admin'] }] });
  await team.editByHand('shop', { v: 'by hand' });
  const issue = await shop.check();
  for (const place of [issue, pull]) expect((await team.say(place, '/lockstep apply shop')).reply).toContain('admin');
  expect(await shop.value()).toBe('by hand');
  await team.say(issue, '/lockstep apply shop', { as: 'admin' });
  expect(await shop.value()).toBe('1');
});

test('a corrected commit can be rolled back to, and a correction then keeps to the pin', async ({ team, shop }) => {
  await shop.start({ drift: 'correct' });
  await team.editByHand('shop', { v: 'by hand' });
  await shop.check();
  await team.say(await team.land(settings('shop', { v: '2' })), '/lockstep rollback shop');
  expect(await shop.value()).toBe('1');

  await team.editByHand('shop', { v: 'by hand' });
  expect((await shop.check()).state).toBe('closed');
  expect(await shop.value()).toBe('1');
});

test('a field that keeps coming back is left alone, and the rule on offer ends the drift', async ({
  cluster,
  team,
  shop,
}) => {
  await shop.start({ drift: 'correct' }, { 'shop/other.yaml': yaml(configMap('other', { v: '1' })) });
  shop.told();
  for (let round = 0; round < 5; round++) {
    cluster.must('PATCH', `${shop.path('shop')}?fieldManager=autoscaler`, { data: { v: 'theirs' } });
    if (round === 4) await team.editByHand('other', { v: 'by hand' });
    await shop.check();
  }
  const issue = await shop.check();
  expect([await shop.value(), (await team.dataOf('other')).v]).toEqual(['theirs', '1']);
  expect(shop.told()).toEqual([...Array(3).fill('drift corrected'), 'drift keeps coming back', 'drift corrected']);
  const section = sectionOf(issue.body, 'keep coming back');
  expect(section).toContain('set by `autoscaler`');

  const { ignore } = load(/```yaml\n([^`]+)/.exec(section)[1]);
  await team.land(shop.entry({ drift: 'correct', ignore }));
  expect((await shop.check()).state).toBe('closed');
  expect(await shop.value()).toBe('theirs');
});

test('a correction that the cluster refuses is told once, and tried at each check', async ({
  cluster,
  lockstep,
  shop,
}) => {
  await shop.start({ drift: 'correct' });
  shop.told();
  cluster.must('DELETE', shop.path('shop'));
  lockstep.rule = on('correction job: cluster write', refuse(403));
  for (let round = 0; round < 3; round++) await shop.check();
  await lockstep.runFor({ minutes: 20 });
  expect(shop.told().sort()).toEqual(['drift could not be corrected', 'unhealthy']);

  lockstep.rule = undefined;
  await shop.check();
  expect(await shop.value()).toBe('1');
  expect(shop.told()).toEqual(['drift corrected', 'recovered']);
});

test.for([
  ['a worker dies', () => once('correction job: cluster write', kill)],
  ['GitHub refuses the reply', () => once('correction job: forge reply', fail)],
])('a correction is made and answered once although %s', async ([, rule], { lockstep, team, shop }) => {
  await shop.start();
  await team.editByHand('shop', { v: 'by hand' });
  const issue = await shop.check();
  lockstep.rule = rule();
  await team.say(issue, '/lockstep apply shop');
  await lockstep.runFor({ minutes: 30 });
  expect(byLockstep(issue)).toMatchObject([{ body: expect.stringContaining('set by `kubectl-edit`') }]);
  expect((await lockstep.store.states.read('shop')).pending).toEqual([]);
  expect(await lockstep.store.corrections.names()).toEqual([]);
});

test('a correction that lands after the next merge is repaired', async ({ cluster, lockstep, team, shop }) => {
  const pull = await shop.start();
  cluster.must('DELETE', shop.path('shop'));
  lockstep.rule = once('correction job: cluster write', landAfter(3 * minute));
  await team.say(pull, '/lockstep apply shop');
  await team.land(settings('shop', { v: '2' }));
  await lockstep.runFor({ minutes: 30 });
  expect(await shop.value()).toBe('2');
  expect((await lockstep.store.states.read('shop')).pending).toEqual([]);
});

test('a correction creates the namespace again where the stack asks for that', async ({ cluster, shop }) => {
  await shop.start({ drift: 'correct', createNamespace: true });
  cluster.must('DELETE', '/api/v1/namespaces/shop');
  await shop.check();
  expect(await shop.value()).toBe('1');
});
