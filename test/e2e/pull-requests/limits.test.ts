import { expect } from 'vitest';
import { cli } from '../../sandbox/cli.ts';
import { configMap, stacksFile, yaml } from '../../sandbox/manifests.ts';
import { byLockstep, checkOn, commentOn, settings } from '../../sandbox/team.ts';
import { test } from './fixtures.ts';

test('5xx answers, rate limits, ended tokens, pages and a deleted comment are survived', async ({
  github,
  repo,
  cluster,
  lockstep,
  team,
}) => {
  github.limits.pageSize = 2;
  const pull = await team.open({ 'README.md': 'Only words\n' });
  for (const word of ['One', 'Two', 'Three', 'Four', 'Five']) await pull.say(word);

  for (const match of [/POST .*comments/, /POST .*check-runs/]) github.failNext({ match, afterActing: true });
  github.failNext({ match: '/git/trees/', status: 500, times: 2 });
  github.failNext({ match: /PATCH .*check-runs/, retryAfter: 1 });
  github.expireTokens();
  await team.settled(
    pull.push({ 'lockstep.yaml': stacksFile(cluster.namespace, 'shop'), ...settings('shop', { v: 'one' }) }),
  );
  expect(byLockstep(pull)).toHaveLength(1);
  expect(pull.checks({ all: true })).toMatchObject([{ conclusion: 'success' }]);

  await pull.deleteComment(byLockstep(pull)[0]);
  github.failNext({ match: /POST .*comments/, resetIn: 600 });
  await team.settled(pull.push(settings('shop', { v: 'two' })));
  await lockstep.resync();
  await lockstep.resync({ afterMinutes: 11 });
  expect(commentOn(pull)).toContain('v: two');
  expect(pull.checks({ all: true })).toMatchObject([{ conclusion: 'success' }]);

  // Reports that cannot be written do not hold the apply back.
  const lift = github.failNext({ match: /^(POST|PATCH) \/repos/, resetIn: 1800, times: Number.POSITIVE_INFINITY });
  await team.merge(pull);
  expect(await team.dataOf('shop')).toEqual({ v: 'two' });
  expect(commentOn(pull)).not.toContain('Applied');
  lift();
  await lockstep.resync({ afterMinutes: 20 });
  expect(commentOn(pull)).toContain('Applied and healthy');
  expect(checkOn(repo).conclusion).toBe('success');
  expect(repo.deployments()).toHaveLength(1);
});

test('a shortened comment gives the command that prints the whole plan', async ({ cluster, team }) => {
  const lines = (name) => Array.from({ length: 400 }, (_, line) => `${name} line ${line}\n`).join('');
  const objects = Array.from({ length: 20 }, (_, index) => configMap(`big-${index}`, { text: lines(`big-${index}`) }));
  const pull = await team.open({
    'lockstep.yaml': stacksFile(cluster.namespace, 'shop'),
    'shop/big.yaml': yaml(...objects),
  });
  expect(Buffer.byteLength(commentOn(pull))).toBeLessThanOrEqual(65_000);
  expect(commentOn(pull)).not.toContain('big-19 line 399');

  const [, command] = /To see everything, run `lockstep (.*)`/.exec(commentOn(pull));
  const { status, stdout } = await cli(command.split(' ').map((word) => word.replace(/^'(.*)'$/, '$1')));
  expect(status).toBe(0);
  expect(stdout.match(/ line \d+$/gm)).toHaveLength(20 * 400);
});
