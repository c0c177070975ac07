import { createHmac } from 'node:crypto';
import { expect } from 'vitest';
import { stacksFile } from '../../sandbox/manifests.ts';
import { startLockstep } from '../../sandbox/service.ts';
import { checkOn, commentOn, settings, teamOf } from '../../sandbox/team.ts';
import { test } from './fixtures.ts';

test('only a signed webhook is enqueued, and 202 is said only once it is', async ({ github, repo, lockstep }) => {
  const body = JSON.stringify({ ref: 'refs/heads/main', repository: { full_name: repo.fullName } });
  const signedWith = (secret) => ({
    'x-hub-signature-256': `sha256=${createHmac('sha256', secret).update(body).digest('hex')}`,
  });
  const deliver = async (headers) =>
    (await fetch(lockstep.url, { method: 'POST', body, headers: { 'x-github-event': 'push', ...headers } })).status;
  const { queue } = lockstep.services;
  const sent = [];
  queue.send = async (messages) => void sent.push(...messages);

  expect(await deliver({})).toBe(401);
  expect(await deliver(signedWith('another secret'))).toBe(401);
  expect(sent).toEqual([]);

  expect(await deliver(signedWith(github.app.webhookSecret))).toBe(202);
  expect(sent).toHaveLength(1);

  queue.send = () => new Promise((_, reject) => setImmediate(reject, new Error('The queue is down')));
  expect(await deliver(signedWith(github.app.webhookSecret))).toBe(503);
});

test('an unknown repository gets nothing, and neither does a known one without the App', async ({
  github,
  repo,
  cluster,
  lockstep,
  team,
}) => {
  const files = { 'lockstep.yaml': stacksFile(cluster.namespace, 'shop'), ...settings('shop', { v: '1' }) };
  const stranger = await github.createRepository('outsider/shop', { 'README.md': 'Not the shop\n' });
  const strange = await team.settled(stranger.openPullRequest(files));
  await team.merge(strange);
  expect(github.webhooks.deliveries.at(-1).status).toBe(202);
  expect(github.calls).toEqual([]);

  await repo.uninstall();
  await team.land(files);
  await lockstep.resync();
  expect(lockstep.logs.join()).toContain('not installed on example/shop');
  expect(github.calls.filter(({ line }) => !line.startsWith('GET '))).toEqual([]);
  expect(await team.dataOf('shop')).toBeUndefined();
});

test('a pull request reaches only the clusters and namespaces that the operator allows', async ({
  github,
  repo,
  cluster,
  aws,
  onTestFinished,
}) => {
  const clusters = [{ name: 'staging', namespaces: [cluster.namespace] }];
  const config = { repositories: [{ name: repo.fullName, clusters }] };
  const lockstep = await startLockstep({ github, repo, cluster, aws, config });
  onTestFinished(() => lockstep.stop());
  const team = teamOf({ repo, lockstep, cluster });
  const other = await cluster.createNamespace();
  const theirs = `/api/v1/namespaces/${other}/configmaps`;
  await cluster.must('POST', theirs, { metadata: { name: 'theirs' }, data: { v: 'private-to-them' } });

  const stacks = ['shop', { name: 'wider', cluster: 'production' }, { name: 'theirs', namespace: other }, 'global'];
  const pull = await team.open({
    'lockstep.yaml': stacksFile(cluster.namespace, ...stacks),
    ...Object.assign({}, ...['shop', 'wider', 'theirs'].map((stack) => settings(stack, { v: '1' }))),
    'global/role.yaml': `apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata: {name: ${other}}\n`,
  });
  expect(checkOn(pull)).toMatchObject({ conclusion: 'failure', title: 'Plan failed in 3 of 4 stacks' });
  expect(commentOn(pull)).toContain('may not reach a cluster named production');
  expect(commentOn(pull)).not.toContain('private-to-them');

  await team.merge(pull);
  expect(commentOn(pull)).toContain('Apply failed in 3 of 4 stacks');
  expect(await team.dataOf('shop')).toEqual({ v: '1' });
  expect(await team.dataOf('wider')).toBeUndefined();
  expect((await cluster.request('GET', `${theirs}/theirs`)).body.data).toEqual({ v: 'private-to-them' });
  expect((await cluster.request('GET', `/apis/rbac.authorization.k8s.io/v1/clusterroles/${other}`)).status).toBe(404);
});
