import { expect } from 'vitest';
import { cli } from '../sandbox/cli.ts';
import { stacksFile } from '../sandbox/manifests.ts';
import { settings, web } from '../sandbox/team.ts';
import { test as base } from './fixtures.ts';

const entries = (...stacks) => ({ 'lockstep.yaml': stacksFile('shop', ...stacks) });

/** Runs the CLI on a copy of what the service has stored. */
const test = base.extend<{ run(...args: string[]): Promise<string> }>({
  run: ({ lockstep, folder }, use) =>
    use(async (...args) => {
      await folder.write(Object.fromEntries([...lockstep.blobs.stored].map(([key, { text }]) => [key, text])));
      return (await cli([...args, '--state', folder.file('repositories/1')], { cwd: folder.path })).stdout;
    }),
});

test('status shows a health beside the commit that it is of', async ({ team, run }) => {
  const good = await team.push({ ...entries({ name: 'shop', healthTimeout: 5 }), ...web('shop', { image: 'web:1' }) });
  const bad = await team.push(web('shop', { image: 'web:crash' }));
  const text = await run('status');
  expect(text).toMatch(new RegExp(`^shop +applied +${bad.slice(0, 7)} +unhealthy`, 'm'));
  expect(text).toContain(`Last healthy commit: ${good.slice(0, 7)}`);
  expect(JSON.parse(await run('status', '--json')).stacks).toMatchObject([
    { commit: good, health: 'unhealthy', lastRun: { commit: bad, health: 'unhealthy' } },
  ]);
});

test('status prints each line of an error on a line of its own', async ({ cluster, team, run }) => {
  cluster.server.admit = () => 'first line\nsecond line';
  await team.push({ ...entries('shop'), ...settings('shop', {}) });
  expect(await run('status')).toMatch(/first line\n +second line/);
});

test('status leaves out a removed or renamed stack, unless it is asked for', async ({ team, run }) => {
  await team.push({ ...entries('shop', 'blog'), ...settings('shop', {}), ...settings('blog', {}) });
  await team.push(entries({ name: 'store', path: 'shop' }));
  expect(JSON.parse(await run('status', '--json')).stacks.map(({ name }) => name)).toEqual(['store']);
  expect(await run('status', '--stack', 'blog')).toMatch(/^blog [\s\S]*no longer in lockstep.yaml/m);
});

test('history shows how a rollout ended that took several jobs', async ({ cluster, repo, lockstep, run }) => {
  await repo.push({ ...entries({ name: 'shop', healthTimeout: 1800 }), ...web('shop', { image: 'web:slow' }) });
  await lockstep.pass(10 * 60_000);
  cluster.releaseSlowPods();
  await lockstep.settle();
  expect(JSON.parse(await run('history', '--json')).runs).toMatchObject([
    { status: 'applied', health: 'healthy', changes: [{ action: 'create', result: 'applied' }] },
  ]);
});
