import { expect } from 'vitest';
import { deployment, stacksFile, yaml } from '../sandbox/manifests.ts';
import { test } from '../sandbox/service-fixtures.ts';

const web = (replicas) => ({ 'shop/web.yaml': yaml(deployment('web', { replicas })) });
const commentOn = (pull) => pull.comments()[0].body;

test('expired token: a token that ends between plan and merge is refreshed, and the apply goes on', async ({
  repo,
  cluster,
  lockstep,
}) => {
  await repo.push({ 'lockstep.yaml': stacksFile(cluster.namespace, 'shop'), ...web(1) });
  await lockstep.settle();
  const scaleUp = await repo.openPullRequest(web(2));
  await lockstep.settle();
  expect(commentOn(scaleUp)).toContain('replicas: 1 → 2');

  await lockstep.expireCredential();
  await scaleUp.merge();
  await lockstep.settle();

  expect((await cluster.get('deployment/web')).spec.replicas).toBe(2);
  expect(commentOn(scaleUp)).toContain('Applied');
  expect(lockstep.logs.filter((line) => line.includes('refused the credential'))).toHaveLength(1);
});

test('expired token: with no new credential state does not move, and every plan shows the change until it is applied', async ({
  repo,
  cluster,
  lockstep,
}) => {
  await repo.push({ 'lockstep.yaml': stacksFile(cluster.namespace, 'shop'), ...web(1) });
  await lockstep.settle();
  const confirmed = await lockstep.confirmedObjects('shop');
  expect(confirmed).toHaveLength(1);
  const scaleUp = await repo.openPullRequest(web(2));
  await lockstep.settle();

  await lockstep.revokeCredential();
  await scaleUp.merge();
  await lockstep.settle();
  expect(commentOn(scaleUp)).toContain('Apply failed');
  expect((await cluster.get('deployment/web')).spec.replicas).toBe(1);
  expect(await lockstep.confirmedObjects('shop')).toEqual(confirmed);

  await lockstep.restoreCredential();
  const later = await repo.openPullRequest(web(3));
  await lockstep.settle();
  expect(commentOn(later)).toContain('replicas: 1 → 3');

  await lockstep.resync({ afterMinutes: 2 });
  expect((await cluster.get('deployment/web')).spec.replicas).toBe(2);
  expect(commentOn(scaleUp)).toContain('Applied');
});
