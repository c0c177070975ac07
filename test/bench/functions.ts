import { join } from 'node:path';
import { CreateSecretCommand, PutSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { memory } from '../../infra/limits.ts';
import { kubeconfigText } from '../sandbox/api.ts';
import { startAws } from '../sandbox/aws.ts';
import { cliPath } from '../sandbox/cli.ts';
import { Cluster } from '../sandbox/cluster.ts';
import { startControlPlane } from '../sandbox/control-plane.ts';
import { deploy } from '../sandbox/deployed/index.ts';
import { synthesize } from '../sandbox/deployed/template.ts';
import { Folder } from '../sandbox/folder.ts';
import { startGitHub } from '../sandbox/github/index.ts';
import { stacksFile, yaml } from '../sandbox/manifests.ts';
import { startMoto } from '../sandbox/moto.ts';
import { assemble, run } from '../sandbox/processes.ts';
import type { Row } from './row.ts';
import { atMost, sideBySide, timed } from './timing.ts';
import { changed, filesOf } from './workload.ts';

type Deployed = Awaited<ReturnType<typeof startDeployment>>;

/** The Lambda bundles, wired as the template says. */
export async function functions(runs: number): Promise<Row[]> {
  const deployed = await startDeployment();
  try {
    return [...(await startUp(deployed, runs)), ...(await peakMemory(deployed))];
  } finally {
    await deployed.stop();
  }
}

async function startUp({ aws }: Deployed, runs: number): Promise<Row[]> {
  const { env } = aws.runtimeOf('webhook');
  // This Node and not the sandbox's, whose build starts so slowly that it would flatter the ratio.
  const node = (args: string[], env?: NodeJS.ProcessEnv) => () => timed({ program: process.execPath, args, env });
  const times = await sideBySide(runs, {
    node: node(['-e', '0']),
    webhook: node([join(env.LAMBDA_TASK_ROOT, 'index.mjs')], env),
    version: node([cliPath, '--version']),
  });
  return [
    atMost('`webhook` cold start, against `node -e 0`', times.webhook, times.node, 4),
    atMost('`lockstep --version`, against `node -e 0`', times.version, times.node, 1.5),
  ];
}

/** Through a first apply, a pull request, its merge and a resync, of 10,000 plain objects and 1,000 by kustomize. */
async function peakMemory({ aws, repo, cluster }: Deployed): Promise<Row[]> {
  const peaks = Object.fromEntries(Object.keys(memory).map((name) => [name, 0]));
  async function sample() {
    const table = await run('ps', ['-eo', 'pid=,ppid=,rss=']);
    const processes = table
      .trim()
      .split('\n')
      .map((line) => line.trim().split(/\s+/).map(Number));
    for (const name of Object.keys(peaks)) {
      for (const { pid } of aws.runtimeOf(name).instances) {
        const family = processes.filter(([own, parent]) => own === pid || parent === pid);
        peaks[name] = Math.max(peaks[name], Math.round(family.reduce((sum, [, , rss]) => sum + rss, 0) / 1024));
      }
    }
  }

  const [plain, built] = [await cluster.createNamespace(), await cluster.createNamespace()];
  const files = (revision: number) => ({
    ...filesOf({ namespace: plain, size: 10_000, revision }, 'plain/'),
    ...filesOf({ namespace: built, size: 1000, revision }, 'built/'),
  });
  const sampling = setInterval(sample, 100);
  try {
    await repo.push({
      'lockstep.yaml': stacksFile(cluster.namespace, 'plain', 'built'),
      'built/kustomization.yaml': yaml({ resources: Object.keys(filesOf({ namespace: built, size: 1000 })) }),
      ...files(0),
    });
    await aws.drain();
    const pull = await repo.openPullRequest(files(1));
    await aws.drain();
    await pull.merge();
    await aws.drain();
    await aws.tick();
    const [{ body }] = pull.comments();
    if (!body.includes(`${2 * changed} to update`) || !body.includes('Applied'))
      throw new Error(`Not applied:\n${body}`);
    await sample();
  } finally {
    clearInterval(sampling);
  }
  return Object.entries(memory).map(([name, limit]) => ({
    work: `Peak memory of \`${name}\``,
    measured: `${peaks[name]} MB`,
    target: `at most half of its ${limit.toLocaleString('en')} MB`,
    met: peaks[name] > 0 && peaks[name] <= limit / 2,
  }));
}

function startDeployment() {
  return assemble(async (own) => {
    const [moto, github, plane, storage] = await Promise.all([
      own(startMoto()),
      own(startGitHub()),
      own(startControlPlane()),
      own(startAws()),
    ]);
    const cluster = await own(Cluster.open(plane));
    const template = synthesize((await Folder.create()).path, {
      repositories: [{ name: 'example/shop', clusters: [{ name: 'staging' }] }],
      clusters: { staging: { secret: 'staging' } },
      github: { apiUrl: github.apiUrl, webUrl: github.webUrl },
    });
    const aws = await own(deploy(template, { s3: storage.s3, dynamodb: storage.dynamodb, moto: moto.url }, cluster));

    const secrets = new SecretsManagerClient({ endpoint: moto.url });
    const store = (SecretId, SecretString) => secrets.send(new PutSecretValueCommand({ SecretId, SecretString }));
    await secrets.send(new CreateSecretCommand({ Name: 'staging', SecretString: kubeconfigText(cluster.access) }));
    await store(aws.output.secrets.webhook, github.app.webhookSecret);
    await store(aws.output.secrets.app, JSON.stringify({ appId: github.app.id, privateKey: github.app.privateKey }));
    const repo = await github.createRepository('example/shop', { 'README.md': 'The shop\n' });
    github.sendWebhooksTo(aws.output.webhookUrl);
    return { aws, repo, cluster };
  });
}
