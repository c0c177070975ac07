// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are Flux's variables
import { CreateKeyCommand, KMSClient } from '@aws-sdk/client-kms';
import { expect, onTestFinished, vi } from 'vitest';
import { cli } from '../../sandbox/cli.ts';
import { configMap, secret, stacksFile, yaml } from '../../sandbox/manifests.ts';
import { startMoto } from '../../sandbox/moto.ts';
import { startLockstep } from '../../sandbox/service.ts';
import { test } from '../../sandbox/service-fixtures.ts';
import { ageKey, encrypted, onlySecretValues } from '../../sandbox/sops.ts';
import { everyStoredVersion } from '../../sandbox/stored.ts';
import { commentOn, teamOf } from '../../sandbox/team.ts';

// Every planted value starts so. Its length is a multiple of three, so their base64 has one start too.
const mark = 'hunter-planted-';
const leaksIn = (all) =>
  JSON.stringify(all).match(new RegExp(`.{0,200}(${mark}|${btoa(mark)}|AGE-SECRET).{0,50}`, 'g'));
const sealed = (name, password, ...keys) =>
  encrypted('a.yaml', yaml(secret(name, { password: mark + password })), [...keys, ...onlySecretValues]);

async function passwordOf(cluster, name) {
  return atob(
    (await cluster.request('GET', `/api/v1/namespaces/${cluster.namespace}/secrets/${name}`)).body.data.password,
  );
}

test("the service decrypts with its cluster's keys only, and shows no value wherever it is patched", async ({
  github,
  repo,
  cluster,
  aws,
  folder,
}) => {
  const [key, moto] = await Promise.all([ageKey(), startMoto()]);
  onTestFinished(moto.stop);
  vi.stubEnv('AWS_ENDPOINT_URL_KMS', moto.url);
  const kmsKey = async () =>
    (await new KMSClient({ endpoint: moto.url }).send(new CreateKeyCommand({}))).KeyMetadata.Arn;
  const [arn, otherArn] = await Promise.all([kmsKey(), kmsKey()]);
  await folder.write({ 'keys.txt': key.file });
  const clusters = {
    staging: { context: 'sandbox', sops: { ageSecret: folder.file('keys.txt'), kmsKeys: [arn] } },
    production: { context: 'sandbox', sops: { kmsKeys: [otherArn] } },
  };
  const lockstep = await startLockstep({ github, repo, cluster, aws, config: { clusters } });
  onTestFinished(() => lockstep.stop());
  const team = teamOf({ repo, lockstep, cluster });
  const told = [];
  async function land(files) {
    const pull = await team.open(files);
    const plan = commentOn(pull);
    await team.merge(pull);
    told.push(plan, pull.comments(), pull.checks({ all: true }), repo.checks(repo.tip(), { all: true }));
    return plan;
  }

  const shop = { name: 'shop', substituteFrom: ['variables.yaml'] };
  const resources = 'resources: [age.yaml, kms.yaml, page.yaml]\n';
  const secrets = {
    'age.yaml': await sealed('age', 'age', '--age', key.recipient),
    'kms.yaml': await sealed('kms', 'kms', '--kms', arn, '--encryption-context', 'team:shop'),
  };
  await land({
    'lockstep.yaml': stacksFile(cluster.namespace, shop),
    'variables.yaml': 'COLOUR: red\n',
    'shop/kustomization.yaml': resources,
    'shop/age.yaml': secrets['age.yaml'],
    'shop/kms.yaml': secrets['kms.yaml'],
    'shop/page.yaml': yaml(configMap('page', { colour: '${COLOUR}', title: 'Shop' })),
  });
  expect([await passwordOf(cluster, 'age'), await passwordOf(cluster, 'kms')]).toEqual([`${mark}age`, `${mark}kms`]);

  expect(await land({ 'variables.yaml': 'COLOUR: blue\n' })).toContain('colour: blue');

  const copy = {
    source: { name: 'age', fieldPath: 'stringData.password' },
    targets: [{ select: { name: 'page' }, fieldPaths: ['data.title'] }],
  };
  const toConfigMap = {
    target: { name: 'kms' },
    options: { allowKindChange: true },
    patch: '- {op: replace, path: /kind, value: ConfigMap}\n- {op: move, from: /stringData, path: /data}',
  };
  const exposing = `${resources}replacements: [${JSON.stringify(copy)}]\npatches: [${JSON.stringify(toConfigMap)}]\n`;
  expect(await land({ 'shop/kustomization.yaml': exposing })).toMatch(/title: \(sensitive\)/);
  expect(await team.dataOf('page')).toEqual({ colour: 'blue', title: `${mark}age` });
  expect(await team.dataOf('kms')).toEqual({ password: `${mark}kms` });
  // The cluster still holds the value, and Git no longer says that it is secret.
  expect(await land({ 'shop/kustomization.yaml': resources })).toMatch(/title: \(sensitive\)/);

  const stolen = await team.open({
    'lockstep.yaml': stacksFile(cluster.namespace, shop, { name: 'other', cluster: 'production' }),
    'other/age.yaml': secrets['age.yaml'],
    'other/kms.yaml': secrets['kms.yaml'],
    'other/relabelled.yaml': (await sealed('relabelled', 'kms', '--kms', arn)).replace(arn, otherArn),
  });
  for (const file of ['age', 'kms', 'relabelled'])
    expect(commentOn(stolen)).toMatch(new RegExp(`other/${file}.yaml.*No key opens`));

  expect(
    leaksIn([told, stolen.comments(), repo.deployments(), lockstep.logs, await everyStoredVersion(aws)]),
  ).toBeNull();
});

test('the CLI replaces variables and finds age keys where sops does, and validate needs none', async ({
  cluster,
  folder,
}) => {
  const key = await ageKey();
  const kubeconfig = folder.file('kubeconfig');
  await (await cluster.issueCredential()).writeKubeconfig(kubeconfig);
  await folder.write({
    'lockstep.yaml': stacksFile(cluster.namespace, { name: 'shop', cluster: 'sandbox', substitute: { NAME: 'login' } }),
    'shop/login.yaml': await sealed('${NAME}', 'one', '--age', key.recipient),
    'config/sops/age/keys.txt': key.file,
  });
  const run = (env, ...args) =>
    cli(args, {
      cwd: folder.path,
      env: { KUBECONFIG: kubeconfig, SOPS_AGE_KEY: '', SOPS_AGE_KEY_FILE: '', XDG_CONFIG_HOME: folder.path, ...env },
    });

  const applied = await run({ SOPS_AGE_KEY: key.file }, 'apply', '--yes');
  expect(applied.status).toBe(0);
  expect(await passwordOf(cluster, 'login')).toBe(`${mark}one`);

  const results = await Promise.all([
    run({ SOPS_AGE_KEY_FILE: folder.file('config/sops/age/keys.txt') }, 'plan', '--exit-code', '--json'),
    run({ XDG_CONFIG_HOME: folder.file('config') }, 'plan', '--exit-code'),
    run({}, 'validate'),
    run({}, 'plan'),
  ]);
  expect(results.map(({ status }) => status)).toEqual([0, 0, 0, 1]);
  expect(results[2].stderr).toContain('shop/login.yaml: Its encrypted values were not checked');
  expect(results[3].stdout).toMatch(/shop.login.yaml: No key opens this file.*SOPS_AGE_KEY/s);
  expect(leaksIn([applied, results])).toBeNull();
});
