import { expect, onTestFinished } from 'vitest';
import { shop, stackOf, test } from '../../e2e/helm/support.ts';
import { startLockstep } from '../../sandbox/service.ts';

test("a chart's bump shows what it renders, is applied on merge, and comes only from an allowed host", async ({
  github,
  repo,
  cluster,
  aws,
  charts,
}) => {
  const lockstep = await startLockstep({ github, repo, cluster, aws, config: { sourceHosts: [charts.host] } });
  onTestFinished(lockstep.stop);
  await charts.publish(shop('1.0.0'));
  const { file } = await charts.publish(shop('1.1.0'));
  const pin = (version, repository = charts.url) =>
    stackOf(cluster, { cluster: 'staging', helm: { chart: 'shop', repository, version } });
  await repo.push(pin('1.0.0'));
  await lockstep.settle();
  const migration = await cluster.get('job/migrate');

  const bump = await repo.openPullRequest(pin('1.1.0'));
  await lockstep.settle();
  expect(bump.comments()[0].body).toContain('1.0.0 → 1.1.0');
  expect(bump.comments()[0].body).toContain('pre-upgrade hook');
  await bump.merge();
  await lockstep.settle();
  expect(bump.comments()[0].body).toContain('Applied');
  expect((await cluster.get('deployment/web')).metadata.annotations.chart).toBe('1.1.0');
  expect((await cluster.get('job/migrate')).metadata.uid).not.toBe(migration.metadata.uid);
  expect(charts.requests.filter(({ path }) => path === file)).toHaveLength(1);

  const elsewhere = await repo.openPullRequest(pin('1.1.0', charts.url.replace('127.0.0.1', 'localhost')));
  await lockstep.settle();
  expect(elsewhere.comments()[0].body).toContain('may not fetch from');
});
