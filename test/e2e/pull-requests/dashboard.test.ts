import { expect } from 'vitest';
import { stacksFile } from '../../sandbox/manifests.ts';
import { dashboardIn, web } from '../../sandbox/team.ts';
import { test } from './fixtures.ts';

test("the dashboard shows what the cluster runs and takes commands, and a person's issue takes none", async ({
  repo,
  cluster,
  team,
}) => {
  const stacks = `dashboard: true\n${stacksFile(cluster.namespace, { name: 'shop', apply: 'manual' })}`;
  const pull = await team.land({ 'lockstep.yaml': stacks, ...web('shop', { image: 'web:1' }) });
  const { number, body } = dashboardIn(repo);
  expect(body).toContain('`/lockstep apply shop`');

  const copy = repo.openIssue('Dashboard', { body });
  expect(await team.say(copy, '/lockstep apply shop')).toEqual({});
  expect(await team.say(repo.issue(number), '/lockstep apply shop')).toEqual({ reaction: 'eyes' });
  expect(dashboardIn(repo).body).toContain(`| ${repo.tip().slice(0, 7)} #${pull.number} | \`web:1\` | Healthy<br>`);
});
