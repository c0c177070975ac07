import { createHmac, randomBytes } from 'node:crypto';
import { mkdir, readdir } from 'node:fs/promises';
import { gunzipSync } from 'node:zlib';
import { CreateClusterCommand, EKSClient } from '@aws-sdk/client-eks';
import { GetObjectCommand, ListObjectsV2Command, S3Client } from '@aws-sdk/client-s3';
import { CreateSecretCommand, PutSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';

import { CfnSecret } from 'aws-cdk-lib/aws-secretsmanager';
import { afterAll, afterEach, beforeAll, describe, expect, inject, test, vi } from 'vitest';
import { lambdaRenderer } from '../../functions/adapters/aws/renderer.ts';
import { kubeconfigText } from '../sandbox/api.ts';
import { Cluster } from '../sandbox/cluster.ts';
import { deploy } from '../sandbox/deployed/index.ts';
import { account, synthesize } from '../sandbox/deployed/template.ts';
import { awsCredentials } from '../sandbox/environment.ts';
import { Folder } from '../sandbox/folder.ts';
import { startGitHub } from '../sandbox/github/index.ts';
import { configMap, deployment, secret, stacksFile, yaml } from '../sandbox/manifests.ts';
import { startMoto } from '../sandbox/moto.ts';
import { assemble } from '../sandbox/processes.ts';

const roleArn = `arn:aws:iam::${account}:role/elsewhere`;
const password = 'correct-horse-battery';

function start() {
  return assemble(async (own) => {
    const [moto, github, cluster, folder] = await Promise.all([
      own(startMoto()),
      own(startGitHub()),
      own(Cluster.open(inject('controlPlane'))),
      Folder.create(),
    ]);
    await own({ stop: () => folder.remove() });
    const eks = new EKSClient({ endpoint: moto.url });
    for (const name of ['near', 'far'])
      await eks.send(new CreateClusterCommand({ name, roleArn, resourcesVpcConfig: {} }));

    const template = synthesize(folder.path, (stack) => ({
      repositories: [
        { name: 'example/shop', clusters: ['staging', 'production', 'edge', 'lab'].map((name) => ({ name })) },
      ],
      clusters: {
        staging: { eks: { name: 'near' } },
        production: { eks: { name: 'far', roleArn } },
        edge: { secret: new CfnSecret(stack, 'Edge').ref },
        lab: { secret: 'lab/token', server: cluster.server, certificateAuthority: cluster.access.ca },
      },
      github: { apiUrl: github.apiUrl, webUrl: github.webUrl },
    }));
    const endpoints = { ...inject('aws'), moto: moto.url };
    const aws = await own(deploy(template, endpoints, cluster));

    const secrets = new SecretsManagerClient({ endpoint: moto.url });
    const store = (SecretId, SecretString) => secrets.send(new PutSecretValueCommand({ SecretId, SecretString }));
    await store(template.resolve({ Ref: 'Edge' }), kubeconfigText(cluster.access));
    await secrets.send(new CreateSecretCommand({ Name: 'lab/token', SecretString: cluster.access.token }));
    const repo = await github.createRepository('example/shop', { 'README.md': 'The shop\n' });
    github.sendWebhooksTo(aws.output.webhookUrl);
    return { github, repo, cluster, template, aws, store, endpoints };
  });
}

const web = (replicas) => ({ 'shop/web.yaml': yaml(deployment('web', { replicas })) });
const greeting = (name) => ({ [`${name}/greeting.yaml`]: yaml(configMap(name)) });

// The layer's programs run on nothing else.
describe.runIf(process.platform === 'linux' && process.arch === 'x64')('the synthesized stack, step by step', () => {
  let world: Awaited<ReturnType<typeof start>>;
  beforeAll(async () => {
    world = await start();
  });
  afterEach(async () => expect(await world.aws.violations()).toEqual([]));
  afterAll(() => world?.stop());

  const lines = () => world.aws.log.map((line) => JSON.parse(line));

  async function ping(webhookSecret) {
    const body = '{"zen":"→"}';
    const signature = `sha256=${createHmac('sha256', webhookSecret).update(body).digest('hex')}`;
    const headers = { 'x-github-event': 'ping', 'x-hub-signature-256': signature };
    return (await fetch(world.aws.output.webhookUrl, { method: 'POST', headers, body })).status;
  }

  test('every webhook is refused until its secret is stored', async () => {
    const { aws, github, store } = world;
    expect([await ping(''), await ping(github.app.webhookSecret)]).toEqual([401, 401]);
    await store(aws.output.secrets.webhook, github.app.webhookSecret);
    expect([await ping('wrong'), await ping(github.app.webhookSecret)]).toEqual([401, 202]);
  });

  test('without the App a job says to run setup, and goes back to its queue', async () => {
    const { aws, github, repo, store } = world;
    await repo.openPullRequest({ 'notes.md': 'Early\n' });
    await expect(aws.drain()).rejects.toThrow('Run `lockstep setup`');
    expect(aws.calls()).toContainEqual(expect.stringMatching(/^plan sqs:ChangeMessageVisibility/));
    await store(aws.output.secrets.app, JSON.stringify({ appId: github.app.id, privateKey: github.app.privateKey }));
  });

  test('a push reaches EKS, EKS through a role, a kubeconfig and a token, by way of kustomize and Helm', async () => {
    const { aws, repo, cluster } = world;
    await repo.push({
      'lockstep.yaml': stacksFile(
        cluster.namespace,
        'shop',
        { name: 'chart', cluster: 'production', helm: {} },
        { name: 'edge', cluster: 'edge' },
        { name: 'lab', cluster: 'lab' },
      ),
      'shop/kustomization.yaml': yaml({ resources: ['web.yaml', 'login.yaml'], namePrefix: 'shop-' }),
      'shop/login.yaml': yaml(secret('login', { password })),
      ...web(1),
      'chart/Chart.yaml': yaml({ apiVersion: 'v2', name: 'chart', version: '1.0.0' }),
      'chart/templates/greeting.yaml': yaml(configMap('{{ .Chart.Name }}')),
      ...greeting('edge'),
      ...greeting('lab'),
    });
    await aws.drain();

    expect(lines().filter(({ level }) => level === 'error')).toEqual([]);
    for (const object of ['deployment/shop-web', 'configmap/chart', 'configmap/edge', 'configmap/lab']) {
      expect(await cluster.get(object), object).toBeDefined();
    }
    expect(aws.eks.admitted.get('near')).toBe(awsCredentials.accessKeyId);
    expect(aws.eks.admitted.get('far')).toMatch(/^ASIA/);
  });

  test('a pull request is planned and its merge applied, and the log follows the delivery', async () => {
    const { aws, github, repo, cluster } = world;
    const pull = await repo.openPullRequest(web(2));
    await aws.drain();
    expect(pull.comments()[0].body).toContain('replicas: 1 → 2');

    const before = github.webhooks.deliveries.length;
    await pull.merge();
    await aws.drain();
    expect((await cluster.get('deployment/shop-web')).spec.replicas).toBe(2);
    expect(pull.comments()[0].body).toContain('Applied');

    const applied = lines().findLast((line) => 'TimeToApply' in line);
    expect(github.webhooks.deliveries.slice(before).map(({ id }) => id)).toContain(applied.delivery);
    expect(lines()).toContainEqual(expect.objectContaining({ message: 'Enqueued', delivery: applied.delivery }));
  });

  test('commands pause and resume a stack, and the resync applies a push whose webhook was lost', async () => {
    const { aws, github, repo, cluster } = world;
    const pull = await repo.openPullRequest(web(5));
    for (const command of ['pause shop', 'resume shop']) {
      await pull.say(`/lockstep ${command}`);
      await aws.drain();
    }
    expect(aws.calls()).toContainEqual(expect.stringMatching(/^plan s3:DeleteObject .*\/pauses\/shop/));

    github.webhooks.lose('push', 1);
    await repo.push(web(3));
    await aws.tick();
    await aws.drain();
    expect((await cluster.get('deployment/shop-web')).spec.replicas).toBe(3);
    expect(lines().filter(({ level }) => level === 'error')).toEqual([]);
  });

  test('a merge that GitHub ties to its pull request late is reported there', async () => {
    const { aws, github, repo } = world;
    const pull = await repo.openPullRequest(web(4));
    await aws.drain();
    repo.hidePullsOfCommits(Number.POSITIVE_INFINITY);
    await pull.merge();
    await aws.drain();
    expect(pull.comments()[0].body).not.toContain('Applied');

    repo.hidePullsOfCommits(0);
    const closed = github.webhooks.deliveries.findLast(({ event }) => event === 'pull_request');
    await github.webhooks.redeliver({ ...closed, id: 'late-repeat' });
    await aws.drain();
    expect(pull.comments()[0].body).toContain('Applied and healthy');
  });

  test('each alarm on a metric of ours watches what the functions emit', () => {
    const { Deployment, _aws } = lines().find((line) => 'StuckStacks' in line);
    const [{ Namespace }] = _aws.CloudWatchMetrics;
    const alarms = world.template.all('AWS::CloudWatch::Alarm').filter(({ Properties }) => Properties.MetricName);
    expect(alarms).toHaveLength(3);
    for (const { Properties } of alarms) {
      expect(Properties).toMatchObject({ Namespace, Dimensions: [{ Name: 'Deployment', Value: Deployment }] });
    }
  });

  test('both workers tell their configuration, with tokens filled in, and what they can reach', async () => {
    const { aws, template } = world;
    for (const name of [aws.output.functions.plan, aws.output.functions.apply]) {
      const { clusters } = await aws.invoke(name, { inspect: 'config' });
      expect(clusters.edge.secret).toBe(template.resolve({ Ref: 'Edge' }));
      const findings = await aws.invoke(name, { inspect: 'clusters' });
      expect(new Set(findings.map(({ subject }) => subject))).toEqual(new Set(Object.keys(clusters)));
      expect(findings.filter(({ status }) => status === 'failed')).toEqual([]);
    }
  });

  test('the recording saw each function use each service that it has a right to', () => {
    const services = (actions) => new Set(actions.map((action) => action.split(':')[0]));
    for (const name of ['webhook', 'plan', 'apply', 'sweep']) {
      const used = world.aws.calls().flatMap((call) => (call.startsWith(`${name} `) ? call.split(' ')[1] : []));
      const granted = world.template.statementsOf(name).flatMap(({ Action }) => Action);
      // Lambda writes the log, and Secrets Manager uses the key.
      expect(services([...used, 'logs', 'kms']), name).toEqual(services([...granted, 'kms']));
    }
  });

  test('a job that was throttled until its receipt ran out does not start', async () => {
    const { aws } = world;
    const Records = [{ body: 'never read', receiptHandle: 'expired', attributes: { ApproximateReceiveCount: '1' } }];
    await expect(aws.invoke(aws.output.functions.apply, { Records })).rejects.toThrow('keep a job from other workers');
  });

  test('render wipes what a render that timed out has left', async () => {
    const { aws, repo } = world;
    const folders = aws.runtimeOf('render').temporaryFolders;
    for (const folder of folders) await mkdir(`${folder}/lockstep-render-killed/files`, { recursive: true });
    await repo.openPullRequest(web(6));
    await aws.drain();
    expect(await Promise.all(folders.map((folder) => readdir(folder)))).toContainEqual([]);
  });

  test('a stack larger than an invocation goes through the bucket, encrypted, in both directions', async () => {
    const { aws, template, endpoints } = world;
    vi.stubEnv('AWS_ENDPOINT_URL', aws.endpointOf('plan'));
    const Bucket = aws.output.bucket;
    const render = lambdaRenderer({ functionName: template.lambda('render').id, bucket: Bucket, atOnce: 1 });
    const noise = Array.from({ length: 8 }, () => randomBytes(600_000).toString('base64url'));
    const files = {
      'kustomization.yaml': yaml({ resources: ['large.yaml'] }),
      'large.yaml': yaml(...noise.map((text, index) => configMap(`part-${index}`, { text }))),
    };
    const request = (files) => ({
      tool: 'kustomize' as const,
      folder: '.',
      files: new Map(Object.entries<string>(files).map(([path, text]) => [path, Buffer.from(text)])),
    });

    const { output } = await render(request(files));
    expect(noise.every((text) => output.includes(text))).toBe(true);
    const transfers = aws.calls().filter((call) => call.includes('/renders/'));
    expect(transfers.map((call) => call.split(' ')[1]).join()).toBe(
      's3:PutObject,s3:GetObject,s3:PutObject,s3:GetObject',
    );

    const s3 = new S3Client({ endpoint: endpoints.s3, forcePathStyle: true });
    const { Contents } = await s3.send(new ListObjectsV2Command({ Bucket, Prefix: 'renders/' }));
    const { Body } = await s3.send(new GetObjectCommand({ Bucket, Key: Contents[0].Key }));
    const stored = await Body.transformToByteArray();
    expect(() => gunzipSync(stored)).toThrow('incorrect header check');

    expect(await render(request({ 'kustomization.yaml': files['kustomization.yaml'] }))).toEqual({
      refusal: expect.stringContaining('large.yaml'),
    });
    await expect(render(request({ '../outside': '' }))).rejects.toThrow('../outside: This path leads out');
  });

  test('a new webhook secret is accepted with no deploy, and no secret was ever logged', async () => {
    const { aws, github, cluster, store } = world;
    await store(aws.output.secrets.webhook, 'a-rotated-secret');
    await expect.poll(() => ping('a-rotated-secret'), { interval: 500 }).toBe(202);
    const key = github.app.privateKey.split('\n')[1];
    for (const value of [password, btoa(password), github.app.webhookSecret, key, cluster.access.token, 'k8s-aws-v1']) {
      expect(aws.log.join('\n')).not.toContain(value);
    }
  });
});
