import { delimiter, dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { CreateClusterCommand, EKSClient } from '@aws-sdk/client-eks';
import { CreateSecretCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { expect, inject, onTestFinished, vi } from 'vitest';
import { secretsManager } from '../../functions/adapters/aws/secrets.ts';
import { deploymentOutput } from '../../functions/config/settings.ts';
import { prefixOfRepository, Store } from '../../functions/store/store.ts';
import { awsStorage } from '../../functions/wiring/aws-storage.ts';
import { scratchCluster } from '../../scripts/smoke/cluster.ts';
import { scratchRepository } from '../../scripts/smoke/repository.ts';
import { createStack, startLambda, startSetup, test } from '../e2e/admin/fixtures.ts';
import { cli, startCli } from '../sandbox/cli.ts';
import { deploy } from '../sandbox/deployed/index.ts';
import { synthesize } from '../sandbox/deployed/template.ts';
import { freshName } from '../sandbox/names.ts';
import { tool } from '../sandbox/tools.ts';

function startSmoke(args: string[], env: NodeJS.ProcessEnv) {
  const smoke = startCli(args, { env, program: ['--import=tsx', 'scripts/smoke/main.ts'] });
  onTestFinished(() => void smoke.child.kill('SIGKILL'));
  return smoke;
}

test.runIf(process.platform === 'linux' && process.arch === 'x64')(
  'setup, doctor and the smoke test work with the synthesized stack and its own functions',
  async ({ moto, github, repo, cluster, folder, aws: _ }) => {
    const roleArn = 'arn:aws:iam::123456789012:role/eks';
    await new EKSClient().send(new CreateClusterCommand({ name: 'staging', roleArn, resourcesVpcConfig: {} }));
    const namespace = freshName('smoke');
    const template = synthesize(folder.path, () => ({
      repositories: [
        { name: repo.fullName, clusters: [{ name: 'staging' }, { name: 'smoke', namespaces: [namespace] }] },
      ],
      clusters: { staging: { eks: { name: 'staging' } }, smoke: { secret: 'lockstep/smoke' } },
      github: { apiUrl: github.apiUrl, webUrl: github.webUrl },
    }));
    const deployed = await deploy(template, { ...inject('aws'), moto: moto.url }, cluster);
    onTestFinished(deployed.stop);
    const lambda = await startLambda(deployed.invoke);
    onTestFinished(lambda.stop);
    const name = await createStack({ [deploymentOutput]: { Value: JSON.stringify(deployed.output) } });
    const env = { LOCKSTEP_DEPLOYMENT: name, AWS_ENDPOINT_URL_LAMBDA: `http://${lambda.host}` };

    expect(await (await startSetup([], env)).submit()).toMatchObject({ status: 0 });
    await repo.install(github.apps.at(-1));
    // The resync fails unless it can sign in with what setup stored.
    await deployed.tick();
    expect(deployed.log.filter((line) => line.includes('"level":"error"'))).toEqual([]);

    const { stdout } = await cli(['doctor'], { env });
    for (const name of ['plan', 'apply', 'sweep'])
      expect(deployed.calls()).toContainEqual(expect.stringMatching(`^${name} s3:PutObject .*/doctor/`));
    // moto's clusters have no authentication mode, which is the one warning. The smoke test has yet to make its secret.
    expect(stdout).toMatch(/Cluster smoke\n +FAILED .*lockstep\/smoke/);
    expect(stdout).toMatch(/\d+ passed, 1 failed, 1 warning\./);

    const smoke = startSmoke(['--context=sandbox', `--deployment=${name}`, `--remote=${repo.path}`], {
      ...env,
      GITHUB_TOKEN: github.tokenOf('writer'),
      KUBECONFIG: cluster.kubeconfig,
      KUBECACHEDIR: folder.file('kubectl-cache'),
      PATH: [dirname(await tool('kubectl')), process.env.PATH].join(delimiter),
    });
    const { schedule } = new Store(
      awsStorage(deployed.output.bucket, deployed.output.table),
      prefixOfRepository(repo.id),
    );
    while (smoke.child.exitCode === null) {
      await deployed.drain();
      // As if the minute until the apply's next try had passed.
      if (smoke.output.stdout.includes('the apply failed') && (await schedule.outOfSyncStacks()).has('smoke')) {
        await schedule.makeDue({ kind: 'stack', stack: 'smoke' });
        await deployed.tick();
      }
      await sleep(200);
    }
    expect(await smoke.ended).toMatchObject({ status: 0, stdout: expect.stringContaining('The smoke test passed.') });
    expect((await cluster.get(`namespace/${namespace}`))?.status.phase).not.toBe('Active');
    expect(await secretsManager().read('lockstep/smoke')).toBeUndefined();
    expect(await deployed.violations()).toEqual([]);
  },
);

test('the smoke test overwrites and deletes nothing that it did not make', async ({
  moto: _,
  repo,
  cluster,
  folder,
}) => {
  vi.stubEnv('KUBECONFIG', cluster.kubeconfig);
  vi.stubEnv('KUBECACHEDIR', folder.file('kubectl-cache'));
  vi.stubEnv('PATH', [dirname(await tool('kubectl')), process.env.PATH].join(delimiter));
  const cleanUps = [];
  const undo = (cleanUp) => cleanUps.push(cleanUp);
  const secret = freshName('theirs');
  await new SecretsManagerClient().send(new CreateSecretCommand({ Name: secret, SecretString: 'theirs' }));
  await repo.push({ 'lockstep.yaml': 'stacks: []\n' });

  const setUp = (namespace) => scratchCluster({ context: 'sandbox', namespace, secret }, undo);
  await expect(setUp(cluster.namespace)).rejects.toThrow('already exists');
  await expect(setUp(freshName('smoke'))).rejects.toThrow(`The secret ${secret} exists`);
  const clone = await scratchRepository({ name: repo.fullName, branch: 'main', remote: repo.path, apiUrl: '' }, undo);
  await expect(clone.requireSameOrMissing('lockstep.yaml', 'other')).rejects.toThrow('has a lockstep.yaml of its own');

  for (const cleanUp of cleanUps) await cleanUp();
  expect((await cluster.get(`namespace/${cluster.namespace}`)).status.phase).toBe('Active');
  expect((await secretsManager().read(secret)).value).toBe('theirs');
});
