import { expect } from 'vitest';
import { timings } from '../../functions/config/timings.ts';
import { pauseFromTerminal } from '../../functions/stacks/pauses.ts';
import { stacksFile } from '../sandbox/manifests.ts';
import { dashboardIn, settings, web } from '../sandbox/team.ts';
import { test as base } from './fixtures.ts';

const entries = (...stacks) => ({ 'lockstep.yaml': `dashboard: true\n${stacksFile('shop', ...stacks)}` });

const test = base.extend<{
  dashboard: { attention(): string; row(stack: string): string; say(text: string): Promise<{ reply?: string }> };
}>({
  dashboard: ({ repo, team }, use) =>
    use({
      attention: () => dashboardIn(repo).body.split(/^### /m)[1],
      row: (stack) => dashboardIn(repo).body.match(RegExp(`^\\| \`${stack}\` .*`, 'm'))?.[0],
      say: (text) => team.say(repo.issue(dashboardIn(repo).number), text),
    }),
});

test('without the key there is no issue and no job, and removing the key closes the issue', async ({
  repo,
  lockstep,
  team,
}) => {
  const without = { 'lockstep.yaml': stacksFile('shop', 'shop') };
  await team.land({ ...without, ...web('shop', {}) });
  expect(lockstep.calls.filter((call) => call.includes('dashboard'))).toEqual([]);

  await team.land(entries('shop'));
  expect(dashboardIn(repo).body).toContain('`shop:1.0`');
  await team.land(without);
  expect(repo.issues()).toMatchObject([{ state: 'closed' }]);
  await lockstep.resync({ afterMinutes: 61 });
  expect(await lockstep.store.schedule.list({ kind: 'dashboard' })).toEqual([]);
});

test('it follows a release through its environments, and a command on it applies the manual one', async ({
  repo,
  team,
  dashboard,
}) => {
  const release = (image) => ({ ...web('shop-staging', { image }), ...web('shop-prod', { image }) });
  const prod = { name: 'shop-prod', cluster: 'production' };
  const first = await team.land({ ...entries(prod, 'shop-staging'), ...release('web:1') });
  const firstCommit = repo.tip().slice(0, 7);
  expect(dashboard.attention()).toContain('Nothing needs a person');

  const second = await team.land({ ...entries({ ...prod, apply: 'manual' }, 'shop-staging'), ...release('web:2') });
  const newest = `${repo.tip().slice(0, 7)} #${second.number}`;
  expect(dashboard.attention()).toMatch(/Ready to apply by hand in `shop-prod`.*Its plan: 1 to update/);
  expect(dashboard.row('shop-staging')).toContain(`| \`staging\` | ${newest} | **\`web:2\`** | Healthy<br>`);
  expect(dashboard.row('shop-prod')).toContain(`| \`production\` | ${firstCommit} #${first.number} | **\`web:1\`** |`);
  expect(dashboard.row('shop-prod')).toContain(`Ready to apply<br>Not applied: ${newest}`);

  await dashboard.say('/lockstep apply shop-prod');
  expect(dashboard.row('shop-prod')).toContain(`| ${newest} | \`web:2\` | Healthy<br>`);
  expect(dashboard.attention()).toContain('Nothing needs a person');
  expect(repo.issues()).toHaveLength(1);
});

test('a command approves only the deletes that the dashboard showed when it was written', async ({
  repo,
  lockstep,
  team,
  dashboard,
}) => {
  await team.push({ ...entries('shop'), ...settings('shop', { v: '1' }), ...web('shop', {}) });
  const issue = repo.issue(dashboardIn(repo).number);
  repo.webhooks.hold();
  await issue.say('/lockstep apply shop');
  await repo.push({ 'shop/settings.yaml': null });
  // GitHub is slow to list the comment too.
  lockstep.rule = ({ name }) => (name.endsWith('commentsSince') ? async () => [] : undefined);
  await lockstep.resync({ afterMinutes: 1 });
  await team.settled(repo.webhooks.release());
  expect(issue.comments().at(-1).body).toContain('has not shown in time');
  expect(await team.dataOf('shop')).toEqual({ v: '1' });

  expect(dashboard.attention()).toContain('**Delete** `ConfigMap/shop/shop` in `shop`');
  await dashboard.say('/lockstep apply shop');
  expect(await team.dataOf('shop')).toBeUndefined();
});

test('it shows a pause, from a comment or a terminal, and its end', async ({ lockstep, team, dashboard }) => {
  await team.push({ ...entries('shop'), ...settings('shop', {}) });
  await dashboard.say('/lockstep pause shop database failover');
  expect(dashboard.attention()).toContain('database failover');
  await dashboard.say('/lockstep resume shop');
  expect(dashboard.row('shop')).toMatch(/Applied \|$/);

  await pauseFromTerminal(lockstep.store, ['shop'], { by: 'admin', reason: 'by hand', at: '2026-01-01T00:00:00Z' });
  await lockstep.resync();
  expect(dashboard.row('shop')).toMatch(/Paused \|$/);
});

test('after a rollback it shows the earlier commit and its images', async ({ team, dashboard }) => {
  const good = (await team.push({ ...entries('shop'), ...web('shop', { image: 'web:1' }) })).slice(0, 7);
  const bad = (await team.push(web('shop', { image: 'web:2' }))).slice(0, 7);
  await dashboard.say('/lockstep rollback shop');
  expect(dashboard.attention()).toMatch(/Rolled back in `shop`.*\/lockstep resume shop/);
  expect(dashboard.row('shop')).toContain(`| ${good} | \`web:1\` | Healthy`);
  expect(dashboard.row('shop')).toContain(`| **Rolled back to** ${good}<br>Not applied: ${bad} |`);

  await dashboard.say('/lockstep resume shop');
  expect(dashboard.row('shop')).toContain(`| ${bad} | \`web:2\` | Healthy`);
});

test('it shows a freeze as what holds a stack, which needs no person', async ({ clock, team, dashboard }) => {
  const [from, until] = [0, 3600_000].map((ms) => new Date(clock.now() + ms).toISOString());
  const freezes = `freezes: [{ from: "${from}", until: "${until}", reason: holidays }]\n`;
  await team.push({ 'lockstep.yaml': freezes + entries('shop')['lockstep.yaml'], ...web('shop', {}) });
  expect(dashboard.row('shop')).toContain('Frozen until');
  expect(dashboard.attention()).toContain('Nothing needs a person');
});

test('it shows what the drift check finds, until an apply reverts that', async ({
  repo,
  cluster,
  lockstep,
  team,
  dashboard,
}) => {
  await team.push({ ...entries('shop'), ...settings('shop', { v: '1' }), ...web('shop', {}) });
  cluster.must('DELETE', '/apis/apps/v1/namespaces/shop/deployments/shop');
  await lockstep.resync();
  await lockstep.resync({ afterMinutes: 61 });
  const drift = repo.issues().find(({ title }) => title.includes('Drift'));
  expect(dashboard.attention()).toMatch(RegExp(`Not healthy in .*missing.*\\n.*Drift in \`shop\`.*#${drift.number}`));
  expect(dashboard.row('shop')).toMatch(/\| {2}\| \*\*Not healthy\*\*<br>.* \| \*\*1 object\*\* \| Applied/);

  await team.push(settings('shop', { v: '2' }));
  expect(dashboard.attention()).toContain('Nothing needs a person');
  await lockstep.resync({ afterMinutes: 61 });
  expect(dashboard.row('shop')).toMatch(/`shop:1.0` \| Healthy<br>.* \| None \|/);
});

test('it is written while the cluster is down, and dates the images that it could not read again', async ({
  lockstep,
  team,
  dashboard,
}) => {
  await team.push({ ...entries('shop'), ...web('shop', { image: 'web:1' }) });
  lockstep.revokeCredential();
  await team.push(web('shop', { image: 'web:2' }));
  expect(dashboard.attention()).toContain('Apply failed in `shop`');
  expect(dashboard.row('shop')).toMatch(/Last healthy: \w+ \| `web:1`<br>As of .* \| Unknown<br>/);

  lockstep.restoreCredential();
  await dashboard.say('/lockstep apply shop');
  expect(dashboard.row('shop')).toContain('| `web:2` | Healthy');
});

test('a bad lockstep.yaml and a damaged document are named, and hide no other stack', async ({
  lockstep,
  team,
  dashboard,
}) => {
  await team.push({ ...entries('shop', 'blog'), ...settings('shop', {}), ...settings('blog', {}) });
  await lockstep.blobs.put('repositories/1/progress/blog.json', '{');
  await team.push({ 'lockstep.yaml': 'dashboard: maybe\nstacks: []\n' });
  expect(dashboard.attention()).toMatch(/Nothing is applied at \w+.*dashboard.*\n.*`blog`.*damaged/);
  expect(dashboard.row('shop')).toContain('Healthy');
});

test('it shows no secret image', async ({ repo, lockstep, team, dashboard }) => {
  const sensitive = [{ fields: ['spec.template.spec.containers[*].image'] }];
  await team.push({ ...entries({ name: 'shop', sensitive }), ...web('shop', { image: 'hunter2:1' }) });
  expect(dashboard.row('shop')).toContain('(sensitive)');
  expect(JSON.stringify([repo.issues(), [...lockstep.blobs.stored]])).not.toContain('hunter2');
});

test('a closed dashboard is back within the hour', async ({ repo, lockstep, team }) => {
  await team.push({ ...entries('shop'), ...settings('shop', {}) });
  repo.issue(dashboardIn(repo).number).close();
  await lockstep.resync({ afterMinutes: 61 });
  expect(repo.issues().map(({ state }) => state)).toEqual(['closed', 'open']);
});

test('a merge to many stacks takes few updates, and the last one is complete', async ({ repo, lockstep, team }) => {
  const names = Array.from({ length: 60 }, (_, index) => `app-${index}`);
  await team.push(Object.assign(entries(...names), ...names.map((name) => web(name, {}))));
  await lockstep.runFor({ minutes: 3 });
  expect(dashboardIn(repo).body).toContain('| `staging` | 60 | 60 | 0 | 0 | 0 | 0 |');
  expect(dashboardIn(repo).body.match(/`app-\d+:1.0`/g)).toHaveLength(60);
  expect(lockstep.calls.filter((call) => call.endsWith('upsertIssue')).length).toBeLessThan(10);
});

test('what a worker with a fast clock has read does not pass for newer than the next apply', async ({
  lockstep,
  team,
  dashboard,
}) => {
  await team.push({ ...entries('shop'), ...web('shop', { image: 'web:1' }) });
  await lockstep.pass(10_000);
  await lockstep.store.schedule.makeDue({ kind: 'drift', cluster: 'staging' });
  lockstep.skewMs = () => timings.clockSkew;
  await lockstep.resync();
  lockstep.skewMs = () => 0;
  await team.push(web('shop', { image: 'web:2' }));
  expect(dashboard.row('shop')).toContain('`web:2`');
});
