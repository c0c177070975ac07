// What scripts rely on, through the built CLI.
import { existsSync } from 'node:fs';
import { delimiter } from 'node:path';
import { ListObjectsV2Command } from '@aws-sdk/client-s3';
import { expect } from 'vitest';
import { kubeconfigText } from '../../sandbox/api.ts';
import { cli } from '../../sandbox/cli.ts';
import { test as base } from '../../sandbox/fixtures.ts';
import { gitEnvironment } from '../../sandbox/github/git.ts';
import { loopback, reservePort } from '../../sandbox/loopback.ts';
import { configMap, deployment, stacksFile, yaml } from '../../sandbox/manifests.ts';
import { run } from '../../sandbox/processes.ts';

const test = base.extend({
  /** Runs in the folder, with KUBECONFIG set. */
  async lockstep({ cluster, folder }, use) {
    await use((line: string, env = {}) =>
      cli(line.split(' '), { cwd: folder.path, env: { KUBECONFIG: cluster.kubeconfig, ...env } }),
    );
  },
  async settings({ cluster }, use) {
    await use((data = { mode: 'one' }) => yaml(configMap('settings', data, { namespace: cluster.namespace })));
  },
});

/** A kubeconfig whose one context, `down`, is a port where nothing listens. */
async function deadEnd({ access }) {
  const server = `https://${loopback}:${await reservePort()}`;
  return kubeconfigText({ ...access, server }).replaceAll('"sandbox"', '"down"');
}

test('plan, apply and state show print their documents, with state in DIR/.lockstep', async ({
  lockstep,
  settings,
  cluster,
  folder,
}) => {
  const id = { group: '', kind: 'ConfigMap', namespace: cluster.namespace, name: 'settings' };
  await folder.write({ 'app/settings.yaml': settings() });

  const plan = await lockstep('plan app --json');
  expect(plan.status).toBe(0);
  expect(plan.json().stacks).toMatchObject([{ name: 'default', changes: [{ ...id, action: 'create' }], errors: [] }]);
  expect(await cluster.get('configmap/settings')).toBeUndefined();

  const apply = await lockstep('apply app --json --yes');
  expect(apply.status).toBe(0);
  expect(apply.json().stacks).toMatchObject([{ changes: [{ ...id, result: 'applied' }], health: 'healthy' }]);
  expect([existsSync(folder.file('app/.lockstep')), existsSync(folder.file('.lockstep'))]).toEqual([true, false]);

  const { uid } = (await cluster.get('configmap/settings')).metadata;
  const state = await lockstep('state show app --json', { KUBECONFIG: 'none' });
  expect(state.json()).toEqual({ stacks: [{ name: 'default', objects: [{ ...id, uid }], pending: [] }] });

  expect(await lockstep('plan app --exit-code')).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('No changes'),
  });
  await folder.write({ 'app/settings.yaml': settings({ mode: 'two' }) });
  expect(await lockstep('plan app --exit-code')).toMatchObject({
    status: 2,
    stdout: expect.stringContaining('one → two'),
  });
});

test('with no terminal and no --yes, apply fails and writes nothing', async ({
  lockstep,
  settings,
  cluster,
  folder,
}) => {
  await folder.write({ 'settings.yaml': settings() });
  expect(await lockstep('apply')).toMatchObject({ status: 1, stdout: '', stderr: expect.stringContaining('--yes') });
  expect(await cluster.get('configmap/settings')).toBeUndefined();
  expect(existsSync(folder.file('.lockstep'))).toBe(false);
});

test('--json prints one document on failure too, and an error outranks --exit-code', async ({
  lockstep,
  settings,
  cluster,
  folder,
}) => {
  await folder.write({ 'app/settings.yaml': settings(), 'app/broken.yaml': 'kind: [' });
  const failures = {
    'plan app --exit-code': { file: 'broken.yaml' },
    'apply app --yes': { file: 'broken.yaml' },
    'apply app': { message: expect.stringContaining('--yes') },
    'plan missing': { file: 'missing' },
    'state show app --state s3://no-table': { message: expect.stringContaining('table=TABLE') },
    'plan app --no-such-flag': { message: expect.stringContaining('--no-such-flag') },
  };
  for (const [line, error] of Object.entries(failures)) {
    const { status, json } = await lockstep(`${line} --json`);
    expect({ line, status, errors: json().stacks[0].errors }).toMatchObject({ line, status: 1, errors: [error] });
  }
  expect(await cluster.get('configmap/settings')).toBeUndefined();
});

test('a rollout that fails is applied but exits with 1, unless --no-wait is given', async ({
  lockstep,
  cluster,
  folder,
}) => {
  const web = (image) => ({ 'shop/web.yaml': yaml(deployment('web', { image })) });
  const stack = { name: 'shop', cluster: 'sandbox', healthTimeout: 2 };
  await folder.write({ 'lockstep.yaml': stacksFile(cluster.namespace, stack), ...web('web:crash') });
  const waited = await lockstep('apply --yes --json');
  expect(waited.status).toBe(1);
  expect(waited.json().stacks).toMatchObject([{ changes: [{ result: 'applied' }], health: 'unhealthy' }]);
  expect((await lockstep('history')).stdout).toMatch(/unhealthy\n.*create.*\n {2}Error: .*web/);

  await folder.write(web('web:crash-again'));
  expect((await lockstep('apply --yes --no-wait')).status).toBe(0);
});

test('--state s3:// keeps state under its prefix, and none on disk', async ({ lockstep, settings, aws, folder }) => {
  const state = `--stack shop --state s3://${aws.bucket}/teams/web?table=${aws.table}`;
  await folder.write({ 'settings.yaml': settings() });
  expect((await lockstep(`apply --yes ${state}`)).status).toBe(0);

  expect((await lockstep(`state show --json ${state}`)).json().stacks).toMatchObject([
    { name: 'shop', objects: [{ name: 'settings' }] },
  ]);
  const { Contents } = await aws.s3.send(new ListObjectsV2Command({ Bucket: aws.bucket }));
  expect(new Set(Contents.map(({ Key }) => Key.startsWith('teams/web/')))).toEqual(new Set([true]));
  expect(existsSync(folder.file('.lockstep'))).toBe(false);
});

test("a stack's cluster is a context; --context overrides that, and --kubeconfig overrides KUBECONFIG", async ({
  lockstep,
  settings,
  cluster,
  folder,
}) => {
  await folder.write({
    down: await deadEnd(cluster),
    'lockstep.yaml': stacksFile(
      cluster.namespace,
      { name: 'near', cluster: 'sandbox' },
      { name: 'far', cluster: 'down' },
    ),
    'near/settings.yaml': settings(),
    'far/other.yaml': yaml(configMap('other')),
  });
  const both = { KUBECONFIG: [folder.file('down'), cluster.kubeconfig].join(delimiter) };
  const onlyDown = { KUBECONFIG: folder.file('down') };
  expect((await lockstep('plan --exit-code --stack near', both)).status).toBe(2);
  expect((await lockstep('plan --exit-code --stack far --context sandbox', both)).status).toBe(2);
  expect((await lockstep(`plan --exit-code --stack near --kubeconfig ${cluster.kubeconfig}`, onlyDown)).status).toBe(2);
  expect(await lockstep('plan --stack near', onlyDown)).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/no context.*sandbox/),
  });
});

test('an unreachable cluster is an error, and never "no changes"', async ({ lockstep, settings, cluster, folder }) => {
  await folder.write({ down: await deadEnd(cluster), 'app/settings.yaml': settings() });
  expect((await lockstep('apply app --yes')).status).toBe(0);

  const [text, json] = await Promise.all([
    lockstep('plan app --exit-code --kubeconfig down'),
    lockstep('apply app --yes --json --kubeconfig down'),
  ]);
  expect([text.status, json.status]).toEqual([1, 1]);
  expect(text.stdout).not.toMatch(/no changes|up to date/i);
  expect(json.json().stacks).toMatchObject([
    { changes: [], errors: [{ message: expect.stringContaining('ECONNREFUSED') }] },
  ]);
});

test('an overlay reaches a base outside DIR, within its git repository', async ({ lockstep, cluster, folder }) => {
  await run('git', ['init', folder.path], { env: gitEnvironment() });
  await folder.write({
    'base/kustomization.yaml': yaml({ resources: ['settings.yaml'] }),
    'base/settings.yaml': yaml(configMap('settings')),
    'overlays/staging/kustomization.yaml': yaml({ namespace: cluster.namespace, resources: ['../../base'] }),
  });
  expect((await lockstep('apply overlays/staging --yes')).status).toBe(0);
  expect((await cluster.get('configmap/settings')).data).toEqual({ key: 'value' });
});

test('status says how old its health is, and --live asks the cluster', async ({ lockstep, cluster, folder }) => {
  const { namespace } = cluster;
  await folder.write({ 'app/web.yaml': yaml(deployment('web', { image: 'web:1', metadata: { namespace } })) });
  await lockstep('apply app --yes --stack shop');
  const live = async (env?) => (await lockstep('status app --live --json', env)).json().stacks[0];
  expect((await live()).live).toEqual({ health: 'healthy', images: ['web:1'] });

  await cluster.kubectl(['set', 'image', 'deployment/web', '*=web:crash']);
  await cluster.kubectl(['delete', 'replicasets', '--all']);
  await cluster.kubectl(['wait', 'deployment/web', '--for=condition=Available=false']);
  expect((await lockstep('status app')).stdout).toMatch(/^shop +applied +- +healthy \(.+ ago\)/m);
  expect((await lockstep('status app --live')).stdout).toMatch(
    /unhealthy \(now\).*\n +Health: Deployment.*0 of 1 pods are available\n +Images: web:crash/,
  );

  await cluster.kubectl(['delete', 'deployment/web']);
  expect((await live()).live).toEqual({ health: 'unhealthy', images: [], reason: expect.stringContaining('missing') });
  expect(await live({ KUBECONFIG: 'none' })).toMatchObject({ health: 'healthy', live: null, errors: [{}] });
});
