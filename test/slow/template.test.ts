import { CreateClusterCommand, EKSClient } from '@aws-sdk/client-eks';
import { expect, inject, onTestFinished } from 'vitest';
import { deploymentOutput } from '../../functions/config/settings.ts';
import { createStack, startLambda, startSetup, test } from '../e2e/admin/fixtures.ts';
import { cli } from '../sandbox/cli.ts';
import { deploy } from '../sandbox/deployed/index.ts';
import { synthesize } from '../sandbox/deployed/template.ts';

test.runIf(process.platform === 'linux' && process.arch === 'x64')(
  'setup and doctor work with the synthesized stack and its own functions',
  async ({ moto, github, repo, cluster, folder, aws: _ }) => {
    const roleArn = 'arn:aws:iam::123456789012:role/eks';
    await new EKSClient().send(new CreateClusterCommand({ name: 'staging', roleArn, resourcesVpcConfig: {} }));
    const template = synthesize(folder.path, () => ({
      repositories: [{ name: repo.fullName, clusters: [{ name: 'staging' }] }],
      clusters: { staging: { eks: { name: 'staging' } } },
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
    // moto's clusters have no authentication mode, which is the one warning.
    expect(stdout).toContain('17 passed, 0 failed, 1 warning.');
    expect(await deployed.violations()).toEqual([]);
  },
);
