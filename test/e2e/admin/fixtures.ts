// biome-ignore-all lint/correctness/noEmptyPattern: vitest reads a fixture's dependencies from this pattern

import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { CloudFormationClient, CreateStackCommand } from '@aws-sdk/client-cloudformation';
import { CreateSecretCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { CreateQueueCommand, SQSClient } from '@aws-sdk/client-sqs';
import { expect, vi } from 'vitest';
import { deploymentVault } from '../../../cli/admin/vault.ts';
import { secretsManager } from '../../../functions/adapters/aws/secrets.ts';
import { localRenderer } from '../../../functions/adapters/local/renderer.ts';
import { silentLog } from '../../../functions/adapters/log.ts';
import { operatorConfig } from '../../../functions/config/operator.ts';
import { deploymentOutput } from '../../../functions/config/settings.ts';
import { prefixOfRepository, Store } from '../../../functions/store/store.ts';
import { awsStorage } from '../../../functions/wiring/aws-storage.ts';
import { embeddedServices, startService } from '../../../functions/wiring/embedded.ts';
import { inspectClusters, inspectSweep, inspectWorker } from '../../../functions/wiring/inspect/index.ts';
import { readApp } from '../../../functions/wiring/lambda-resync.ts';
import { cli, startCli } from '../../sandbox/cli.ts';
import { listen, loopback } from '../../sandbox/loopback.ts';
import { startMoto } from '../../sandbox/moto.ts';
import { freshName } from '../../sandbox/names.ts';
import { test as base } from '../../sandbox/service-fixtures.ts';
import { tool } from '../../sandbox/tools.ts';

/** Lambda's Invoke and GetAccountSettings. */
export async function startLambda(invoke) {
  const lambda = { quota: 1000, crashes: false };
  async function answer(request) {
    const name = /functions\/(.+)\/invocations/.exec(request.url)?.[1];
    if (!name) return { AccountLimit: { UnreservedConcurrentExecutions: lambda.quota } };
    return lambda.crashes ? { errorMessage: 'Out of memory' } : invoke(name, await json(request));
  }
  const server = createServer(async (request, response) => {
    const body = await answer(request);
    response.writeHead(200, 'errorMessage' in body ? { 'x-amz-function-error': 'Unhandled' } : {});
    response.end(JSON.stringify(body));
  });
  return Object.assign(lambda, await listen(server));
}

export async function createStack(outputs: object): Promise<string> {
  const StackName = freshName('lockstep');
  const TemplateBody = JSON.stringify({ Resources: {}, Outputs: outputs });
  await new CloudFormationClient().send(new CreateStackCommand({ StackName, TemplateBody }));
  return StackName;
}

/** Starts setup and opens its page. `submit` presses the button and follows GitHub back. */
export async function startSetup(args: string[], env = {}) {
  const { output, ended } = startCli(['setup', ...args], { env });
  await expect.poll(() => output.stderr).toMatch(/http:\S+\n/);
  const url = new URL(/http:\S+/.exec(output.stderr)[0]);
  const page = await (await fetch(url)).text();
  const attribute = (name) =>
    new RegExp(`${name}="(.*?)"`).exec(page)[1].replace(/&#(\d+);/g, (_, code) => String.fromCharCode(code));
  const [action, manifest] = [attribute('action'), attribute('value')];
  async function submit() {
    const answer = await fetch(action, { method: 'POST', body: new URLSearchParams({ manifest }) });
    return { page: await answer.text(), ...(await ended) };
  }
  return { url, action, manifest: JSON.parse(manifest), submit };
}

async function createQueues() {
  const create = async () =>
    (await new SQSClient().send(new CreateQueueCommand({ QueueName: freshName('jobs') }))).QueueUrl;
  return { plan: await create(), apply: await create() };
}

async function createSecret() {
  return (await new SecretsManagerClient().send(new CreateSecretCommand({ Name: freshName('secret') }))).ARN;
}

/** `deployed` is a deployment just after `cdk deploy`, and `ready` the same with the stand-in's App stored. */
export const test = base
  .extend('moto', { scope: 'file' }, async ({}, { onCleanup }) => {
    const moto = await startMoto();
    onCleanup(moto.stop);
    Object.assign(process.env, moto.env, { AWS_ENDPOINT_URL_CLOUDFORMATION: moto.url });
    return moto;
  })
  .extend('deployed', async ({ moto: _, github, repo, cluster, aws, folder }, { onCleanup }) => {
    const config = operatorConfig.parse({
      repositories: [{ name: repo.fullName, clusters: [{ name: 'staging' }] }],
      clusters: { staging: { context: 'sandbox' } },
      github: { apiUrl: github.apiUrl, webUrl: github.webUrl },
    });
    const kubeconfigs = { plan: cluster.kubeconfig, apply: cluster.kubeconfig };
    const renderer = localRenderer({ kubectl: await tool('kubectl'), helm: await tool('helm') });
    const lambda = await startLambda((name, question) => {
      if (question.inspect === 'config') return config;
      const app = () => readApp(secretsManager(), secrets.app);
      const options = { config, storage, app, kubeconfig: kubeconfigs[name], log: silentLog };
      const services = { ...embeddedServices(options), app, renderer };
      if (question.inspect === 'clusters') return inspectClusters(services);
      return name === 'sweep' ? inspectSweep(services, question) : inspectWorker(services, name, question);
    });
    vi.stubEnv('AWS_ENDPOINT_URL_LAMBDA', `http://${lambda.host}`);

    const secrets = { app: await createSecret(), webhook: await createSecret() };
    const storage = awsStorage(aws.bucket, aws.table);
    const service = await startService({
      config,
      storage,
      app: () => vault.readApp(),
      webhookSecret: () => secretsManager().read(secrets.webhook),
      kubeconfig: cluster.kubeconfig,
      host: loopback,
      port: 0,
      log: silentLog,
    });
    onCleanup(async () => void (await Promise.all([service.stop(), lambda.stop()])));

    const output = {
      version: 1 as const,
      bucket: aws.bucket,
      table: aws.table,
      queues: await createQueues(),
      deadLetterQueues: await createQueues(),
      secrets,
      webhookUrl: `http://${loopback}:${service.port}/`,
      functions: { plan: 'plan', apply: 'apply', sweep: 'sweep' },
      roles: { plan: 'arn:aws:iam::123456789012:role/plan', apply: 'arn:aws:iam::123456789012:role/apply' },
      concurrency: 50,
    };
    const vault = deploymentVault(output);
    const name = await createStack({ [deploymentOutput]: { Value: JSON.stringify(output) } });
    return {
      ...output,
      name,
      output,
      config,
      kubeconfigs,
      lambda,
      vault,
      store: new Store(storage, prefixOfRepository(repo.id)),
      resync: service.resync,
      run: (...args: string[]) => cli([...args, '--deployment', name], { cwd: folder.path }),
      async settle() {
        await github.webhooks.delivered();
        await service.services.queue.idle();
      },
    };
  })
  .extend('ready', async ({ deployed, github }) => {
    await deployed.vault.writeApp({ appId: github.app.id, privateKey: github.app.privateKey });
    await deployed.vault.writeWebhookSecret(github.app.webhookSecret);
    github.sendWebhooksTo(deployed.webhookUrl);
    return deployed;
  });
