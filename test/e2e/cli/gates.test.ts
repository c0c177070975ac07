// The CLI asks the same gates as the service.
import { expect } from 'vitest';
import { cli } from '../../sandbox/cli.ts';
import { test } from '../../sandbox/fixtures.ts';
import { configMap, stacksFile, yaml } from '../../sandbox/manifests.ts';

test("a freeze and an old owner's pause hold an apply, and history says who passed them", async ({
  cluster,
  folder,
}) => {
  const lockstep = (...args) => cli(args, { cwd: folder.path, env: { KUBECONFIG: cluster.kubeconfig } });
  const write = (name, v, more = '') =>
    folder.write({
      'lockstep.yaml': stacksFile(cluster.namespace, { name, path: 'shop', cluster: 'sandbox' }) + more,
      'shop/settings.yaml': yaml(configMap('settings', { v })),
    });
  const live = async () =>
    (await cluster.must('GET', `/api/v1/namespaces/${cluster.namespace}/configmaps/settings`)).data.v;
  await write('shop', '1');
  await lockstep('apply', '--yes');

  await write('shop', '2', 'freezes: [{ until: 2999-01-01T00:00:00Z, reason: holidays }]\n');
  expect((await lockstep('plan')).stdout).toContain('held: It is frozen until 2999-01-01 00:00 UTC: holidays');
  expect(await lockstep('apply', '--yes')).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('--override REASON'),
  });
  expect(await live()).toBe('1');
  expect((await lockstep('apply', '--yes', '--override', 'checkout is down')).status).toBe(0);
  expect((await lockstep('history')).stdout).toContain('overrode freeze (holidays): checkout is down');

  await lockstep('pause', 'shop', '--reason', 'an incident', '--until', '2h');
  await write('store', '3');
  expect((await lockstep('plan', '--json')).json().stacks[0].holds).toMatchObject([{ gate: 'pause' }]);
  const refused = await lockstep('apply', '--yes', '--override', 'no pause yields to this');
  expect(refused).toMatchObject({ status: 1, stdout: expect.stringContaining('Run `lockstep resume shop`') });
  expect(await live()).toBe('2');
  await lockstep('resume', 'shop', '--yes');
  expect([(await lockstep('apply', '--yes')).status, await live()]).toEqual([0, '3']);
});
