import { expect } from 'vitest';
import { stacksFile } from '../sandbox/manifests.ts';
import { settings } from '../sandbox/team.ts';
import { test } from './fixtures.ts';

test('each drifted cluster has one issue, which is closed when the drift is gone', async ({
  repo,
  cluster,
  lockstep,
  team,
}) => {
  await team.land({
    'lockstep.yaml': stacksFile(cluster.namespace, 'shop', 'blog', { name: 'live', cluster: 'production' }),
    ...Object.assign({}, ...['shop', 'blog', 'live'].map((stack) => settings(stack, { v: '1' }))),
  });
  const anHourLater = () => lockstep.resync({ afterMinutes: 61 });
  const issueOf = (name) => repo.issues().find(({ title }) => title === `Lockstep: Drift in cluster ${name}`);
  await lockstep.resync();
  await anHourLater();
  expect(repo.issues()).toEqual([]);

  for (const name of ['shop', 'blog', 'live']) await team.editByHand(name, { v: 'by hand' });
  await anHourLater();
  expect(issueOf('staging').body).toMatch(/2 objects in 2 stacks[\s\S]*kubectl-edit/);
  expect(issueOf('production').body).toContain('1 object in 1 stack');
  expect(await team.dataOf('shop')).toEqual({ v: 'by hand' });

  const before = repo.issues();
  await anHourLater();
  await lockstep.revokeCredential();
  await anHourLater();
  expect(repo.issues()).toEqual(before);

  await lockstep.restoreCredential();
  await team.land({ ...settings('shop', { v: '2' }), ...settings('live', { v: '2' }) });
  await anHourLater();
  expect(repo.issues()).toHaveLength(2);
  expect(issueOf('staging')).toMatchObject({ state: 'open', body: expect.stringContaining('1 object in 1 stack') });
  expect(issueOf('production').state).toBe('closed');
});
