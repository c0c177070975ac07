import { expect } from 'vitest';
import { namesOf, projectIn } from '../../e2e/guarantees/project.ts';
import { configMap, deployment, stacksFile, yaml } from '../../sandbox/manifests.ts';
import { test } from '../../sandbox/service-fixtures.ts';

const web = (image) => deployment('web', { image });
const shop = (cluster, ...objects) => ({
  'lockstep.yaml': stacksFile(cluster.namespace, 'shop'),
  'shop/objects.yaml': yaml(...objects),
});
const imageOf = async (cluster) =>
  (await cluster.request('GET', `/apis/apps/v1/namespaces/${cluster.namespace}/deployments/web`)).body.spec?.template
    .spec.containers[0].image;
const lastRun = async ({ store }) => (await store.progress.read('shop'))?.last.run;

test('a waiting CLI names the holder, and Ctrl-C saves and releases', async ({ cluster, folder }) => {
  const project = projectIn(folder, cluster);
  await project.declare(web('web:slow'));
  const first = project.start('apply', '--yes');
  await expect.poll(() => first.output.stderr).toContain('Waiting for Deployment');
  const second = project.start('apply', '--yes', '--no-wait');
  await expect.poll(() => second.output.stderr).toMatch(/Waiting for the stack shop\. writer@\S+ holds the lease/);
  second.child.kill('SIGINT');
  expect(await second.ended).toMatchObject({ status: 1, stdout: expect.stringContaining('before anything') });

  first.child.kill('SIGINT');
  expect(await first.ended).toMatchObject({ status: 1, stdout: expect.stringContaining('It was interrupted') });
  expect(await project.state()).toMatchObject({ objects: [{ name: 'web' }], pending: [] });
  const next = await project.run('apply', '--yes', '--no-wait');
  expect(next.status).toBe(0);
  expect(next.stderr).not.toContain('holds the lease');
});

test('a revert does not queue behind the rollout that it fixes', async ({ repo, cluster, lockstep }) => {
  await repo.push(shop(cluster, web('web:slow')));
  await expect.poll(() => imageOf(cluster)).toBe('web:slow');
  const commit = await repo.push(shop(cluster, web('web:1')));
  await lockstep.settle();
  expect(await imageOf(cluster)).toBe('web:1');
  expect(await lastRun(lockstep)).toMatchObject({ commit, status: 'applied', health: 'healthy' });
});

test('the service waits for a CLI that holds the lease', async ({ repo, cluster, lockstep }) => {
  const lease = lockstep.store.leaseOn('shop', 'writer@laptop');
  await lease.take();
  await repo.push(shop(cluster, configMap('one')));
  await lockstep.settle();
  expect(await lockstep.store.states.read('shop')).toBeUndefined();

  await lease.release();
  await lockstep.resync({ afterMinutes: 1 });
  expect(namesOf(await lockstep.confirmedObjects('shop'))).toEqual(['one']);
});

test('a pause stops a running apply while GitHub is down', async ({ github, repo, cluster, folder, lockstep }) => {
  await repo.push(shop(cluster, configMap('steady'), configMap('old')));
  await lockstep.settle();
  const pull = await repo.openPullRequest(shop(cluster, configMap('steady'), web('web:slow')));
  await lockstep.settle();
  await pull.merge();
  await expect.poll(() => imageOf(cluster)).toBe('web:slow');

  const endOutage = github.failNext({ status: 403, resetIn: 60, times: Number.POSITIVE_INFINITY });
  const project = projectIn(folder, cluster);
  const state = ['--state', lockstep.store.url];
  expect(await project.run('pause', 'sh*', '--reason', 'Rolling back', ...state)).toMatchObject({ status: 0 });
  await lockstep.settle();
  expect(await lastRun(lockstep)).toMatchObject({ status: 'interrupted' });
  expect(await lockstep.store.leaseHolder('shop')).toBeUndefined();

  endOutage();
  await cluster.releaseSlowPods();
  await lockstep.resync({ afterMinutes: 5 });
  expect(await cluster.get('configmap/old')).toBeDefined();
  const other = await repo.openPullRequest({ 'shop/more.yaml': yaml(configMap('more')) });
  await lockstep.settle();
  for (const each of [pull, other]) expect(each.comments()[0].body).toContain('Rolling back');

  await project.declare(configMap('steady'), web('web:slow'));
  const refused = await project.json('apply', '--yes', ...state);
  expect(refused).toMatchObject({ status: 1, pause: { reason: 'Rolling back' } });
  expect(await cluster.get('configmap/old')).toBeDefined();
});

test('a hotfix takes over from the service and pauses it, and resume shows what it reverts', async ({
  repo,
  cluster,
  folder,
  lockstep,
}) => {
  await repo.push(shop(cluster, web('web:slow')));
  await expect.poll(() => imageOf(cluster)).toBe('web:slow');

  const project = projectIn(folder, cluster);
  const state = ['--state', lockstep.store.url];
  await project.declare(web('web:hotfix'));
  const hotfix = await project.run('apply', '--yes', ...state);
  expect(hotfix).toMatchObject({ status: 0, stderr: expect.stringContaining('it is now paused') });
  await repo.push(shop(cluster, web('web:2')));
  await lockstep.resync({ afterMinutes: 5 });
  expect(await imageOf(cluster)).toBe('web:hotfix');

  await project.declare(web('web:2'));
  const resumed = await project.run('resume', 'shop', '--yes', ...state);
  expect(resumed).toMatchObject({ status: 0, stdout: expect.stringMatching(/web:hotfix.* → .*web:2/) });
  await lockstep.resync();
  expect(await imageOf(cluster)).toBe('web:2');
});
