import { expect, onTestFinished } from 'vitest';
import { shop, stackOf, test } from '../../e2e/helm/support.ts';
import { chart, startChartRepository } from '../../sandbox/charts.ts';
import { configMap, yaml } from '../../sandbox/manifests.ts';
import { startLockstep } from '../../sandbox/service.ts';
import { ageKey, encrypted } from '../../sandbox/sops.ts';
import { commentOn, teamOf } from '../../sandbox/team.ts';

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

test('a private chart gets encrypted values, and no report shows one, also once it is no longer encrypted', async ({
  github,
  repo,
  cluster,
  aws,
  folder,
}) => {
  const charts = await startChartRepository({ login: `Basic ${btoa('robot:hunter2')}`, tokenHost: (own) => own });
  onTestFinished(charts.stop);
  const key = await ageKey();
  await folder.write({ login: 'robot:hunter2\n', 'keys.txt': key.file });
  const config = {
    sourceHosts: [charts.host],
    chartLogins: [{ host: charts.host, secret: folder.file('login') }],
    clusters: {
      production: { context: 'sandbox' },
      staging: { context: 'sandbox', sops: { ageSecret: folder.file('keys.txt') } },
    },
  };
  const lockstep = await startLockstep({ github, repo, cluster, aws, config });
  onTestFinished(lockstep.stop);
  const team = teamOf({ repo, lockstep, cluster });
  const template = yaml(configMap('db', { url: 'db://{{ .Values.password | upper }}@shop', pool: 'small' }));
  await charts.publish(chart('shop', { 'templates/db.yaml': template }));
  const helm = { chart: 'shop', repository: charts.oci, version: '1.0.0' };

  async function land(values, more) {
    const pull = await team.open({ 'values.yaml': values, ...more });
    const plan = commentOn(pull);
    await team.merge(pull);
    expect(plan).toContain('url: (sensitive)');
    expect(JSON.stringify([plan, pull.comments(), pull.checks({ all: true })])).not.toMatch(/hunter/i);
    return (await team.dataOf('db')).url;
  }
  const sealed = (password) => encrypted('values.yaml', `password: ${password}`, ['--age', key.recipient]);
  expect(await land(await sealed('hunter3'), stackOf(cluster, { cluster: 'staging', helm }))).toBe('db://HUNTER3@shop');
  expect(await land(await sealed('hunter4'))).toBe('db://HUNTER4@shop');
  expect(await land('password: open')).toBe('db://OPEN@shop');
});
