import { fileURLToPath } from 'node:url';
import { expect } from 'vitest';
import { jsonLog } from '../../../functions/adapters/log.ts';
import { openFolder } from '../../../functions/wiring/local.ts';
import { actions, shop, stackOf, test } from '../../e2e/helm/support.ts';
import { chart, inFolder } from '../../sandbox/charts.ts';
import { cli } from '../../sandbox/cli.ts';
import { run as runProgram } from '../../sandbox/processes.ts';

const uids = async (cluster) => {
  const { items } = JSON.parse(await cluster.kubectl(['get', 'jobs,deployments,configmaps', '--output=json']));
  return Object.fromEntries(items.map(({ metadata }) => [metadata.name, metadata.uid]));
};

test('hooks run in order around the workloads, and again only when the output changes', async ({
  folder,
  cluster,
  charts,
  run,
}) => {
  await charts.publish(shop());
  const withValues = (values) =>
    folder.write(stackOf(cluster, { helm: { chart: 'shop', repository: charts.oci, version: '1.0.0', values } }));
  const created: string[] = [];
  await cluster.admit({ resources: ['jobs', 'deployments'] }, ({ operation, dryRun, name }) => {
    if (operation === 'CREATE' && !dryRun) created.push(name);
  });

  await withValues({});
  expect(await run('apply', '--yes')).toMatchObject({
    status: 0,
    warnings: [expect.stringMatching(/not run .*smoke/)],
  });
  expect(created).toEqual(['seed', 'migrate', 'web', 'announce', 'tidy']);
  expect(await cluster.get('job/tidy')).toBeUndefined();
  expect(actions(await run('apply', '--yes'))).toEqual({});

  await withValues({ replicas: 2, jobTag: 'crash' });
  const failed = await run('apply', '--yes');
  expect(failed.status).toBe(1);
  expect(failed.errors).toMatchObject([
    { message: expect.stringMatching(/migrate: the hook did not succeed.*exited with 1/s) },
  ]);
  expect((await cluster.get('deployment/web')).spec.replicas).toBe(1);

  await withValues({ replicas: 2, ledger: false });
  const upgraded = await run('apply', '--yes');
  expect(upgraded.status).toBe(0);
  expect(actions(upgraded)).toEqual({ migrate: 'replace', web: 'update', announce: 'replace', ledger: 'forget' });
  expect(created.slice(5)).toEqual(['migrate', 'migrate', 'announce']);
  expect(await cluster.get('configmap/ledger')).toBeDefined();
});

test('taking over what helm install made changes no uid and runs no hook', async ({ folder, cluster, run }) => {
  await folder.write({ ...inFolder('shop', shop()), ...stackOf(cluster, { path: 'shop' }) });
  const env = { KUBECONFIG: cluster.kubeconfig, HOME: folder.file('.home') };
  await runProgram('helm', ['install', 'shop', folder.file('shop')], { env });
  const before = await uids(cluster);
  expect(Object.keys(before)).toEqual(expect.arrayContaining(['seed', 'web', 'ledger']));

  const applied = await run('apply', '--yes');
  expect(applied.status).toBe(0);
  expect(actions(applied)).toEqual({ web: 'adopt', ledger: 'adopt' });
  expect(applied.warnings).toContainEqual(expect.stringMatching(/sh.helm.release.v1.shop.v1.*helm uninstall/));
  expect(await uids(cluster)).toEqual(before);
  expect(await run('plan', '--exit-code')).toMatchObject({ status: 0 });
});

test("the cluster's version, the chart's own CRD and an ignored random value all leave the next plan empty", async ({
  folder,
  cluster,
  run,
}) => {
  const group = `${cluster.namespace}.example.com`;
  const crd = {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `widgets.${group}` },
    spec: {
      group,
      scope: 'Namespaced',
      names: { kind: 'Widget', plural: 'widgets' },
      versions: [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } }],
    },
  };
  const files = chart('shop', {
    'crds/widgets.yaml': JSON.stringify(crd),
    'templates/widget.yaml': `{{ if .Capabilities.APIVersions.Has "${group}/v1" }}
{ apiVersion: ${group}/v1, kind: Widget, metadata: { name: {{ .Capabilities.KubeVersion.Minor | printf "for-%s" }} } }
{{ end }}`,
    'templates/secret.yaml':
      'apiVersion: v1\nkind: Secret\nmetadata: { name: db }\nstringData: { password: {{ randAlpha 20 }} }',
  });
  await folder.write({ ...inFolder('shop', files), ...stackOf(cluster, { path: 'shop' }) });
  const rule = { objects: `Secret/${cluster.namespace}/db`, fields: ['data.password'] };
  expect((await run('plan')).errors).toMatchObject([
    {
      file: 'shop/templates/secret.yaml',
      message: expect.stringContaining(`{ objects: ${rule.objects}, fields: [data.password] }`),
    },
  ]);

  await folder.write(stackOf(cluster, { path: 'shop', ignore: [rule] }));
  const { minor } = await cluster.must('GET', '/version');
  const applied = await run('apply', '--yes');
  expect(actions(applied)).toEqual({ [crd.metadata.name]: 'create', db: 'create', [`for-${minor}`]: 'create' });
  expect(await run('plan', '--exit-code')).toMatchObject({ status: 0 });
});

test('a cluster that refuses the credential gives a plan marked unreachable', async ({ folder, cluster }) => {
  await folder.write({ ...inFolder('shop', shop()), ...stackOf(cluster, { path: 'shop' }) });
  const credential = await cluster.issueCredential();
  await credential.writeKubeconfig(folder.file('revoked'));
  await credential.revoke();
  const log = jsonLog(() => {});
  const { workspace, chosen } = await openFolder(folder.path, { kubeconfig: folder.file('revoked') }, log);
  expect(await workspace.plan(chosen)).toMatchObject([{ unreachable: true, changes: [] }]);
});

test('the example validates without a cluster', async () => {
  const { status, stdout } = await cli([
    'validate',
    fileURLToPath(new URL('../../../examples/chart', import.meta.url)),
  ]);
  expect({ status, stdout }).toEqual({ status: 0, stdout: expect.stringContaining('2 stacks, 8 objects') });
});
