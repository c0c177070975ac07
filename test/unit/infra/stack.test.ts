import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { App, CfnParameter, Stack } from 'aws-cdk-lib';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import { AwsSolutionsChecks } from 'cdk-nag';
import { beforeAll, describe, expect, test } from 'vitest';
import { operatorConfig } from '../../../functions/config/operator.ts';
import { timings } from '../../../functions/config/timings.ts';
import { config } from '../../../infra/config.ts';
import { Lockstep, type LockstepProps } from '../../../infra/index.ts';
import { share } from '../../../infra/limits.ts';
import { isAllowed } from '../../sandbox/deployed/iam.ts';
import { account, synthesize, type Template } from '../../sandbox/deployed/template.ts';
import { Folder } from '../../sandbox/folder.ts';

const names = ['webhook', 'plan', 'apply', 'render', 'sweep'];
const arn = (service, resource, region = 'us-east-1') => `arn:aws:${service}:${region}:${account}:${resource}`;
const roleArn = 'arn:aws:iam::210987654321:role/lockstep';

const sopsKey = arn('kms', 'key/sops', 'eu-west-1');

const everyOption = {
  name: 'prod',
  repositories: [{ name: 'example/shop', branch: 'live', clusters: [{ name: 'near', namespaces: ['shop-*'] }] }],
  clusters: {
    near: { eks: { name: 'near' } },
    alias: { eks: { name: 'near', region: 'us-east-1' } },
    abroad: { eks: { name: 'abroad', region: 'eu-west-1' } },
    far: { eks: { name: 'far', roleArn } },
    edge: { secret: 'clusters/edge', sops: { ageSecret: 'sops/edge', kmsKeys: [sopsKey] } },
  },
  github: { apiUrl: 'https://git.example.com/api/v3', webUrl: 'https://git.example.com' },
  chartLogins: [{ host: 'charts.example.com', secret: 'charts/login' }],
  privateBases: ['example/bases'],
  sourceHosts: ['charts.example.com', `${account}.dkr.ecr.eu-west-1.amazonaws.com`],
  driftMinutes: 0,
  notifications: { audit: { type: 'webhook', urlSecret: 'audit/url', signingSecret: 'audit/key' } },
  kubernetesGroups: ['lockstep'],
  vpc: { subnetIds: ['subnet-0123456789abcdef0'], securityGroupIds: ['sg-0123456789abcdef0'] },
  kmsKeyArn: arn('kms', 'key/0a1b2c3d-0000-4000-8000-0a1b2c3d4e5f'),
  alarmTopicArn: arn('sns', 'pager'),
  concurrency: 200,
} satisfies Required<LockstepProps>;

let shipped: Template;
let full: Template;
beforeAll(async () => {
  shipped = synthesize((await Folder.create()).path, config);
  full = synthesize((await Folder.create()).path, everyOption);
});

async function newStack() {
  return new Stack(new App({ outdir: (await Folder.create()).path }), 'Platform');
}

async function whoMay(template: Template, action: string, resource: string, context?) {
  const verdicts = await Promise.all(names.map((name) => isAllowed(template, name, { action, resource, context })));
  return names.filter((_, index) => verdicts[index]).join(' ');
}

const arnOf = (template: Template, type: string) =>
  template.resolve({ 'Fn::GetAtt': [template.all(type)[0].id, 'Arn'] });

describe('limits', () => {
  test('timeouts, visibility, the lease, redrive and loop detection agree', () => {
    const seconds = (name) => shipped.lambda(name).Properties.Timeout;
    const mappings = shipped.all('AWS::Lambda::EventSourceMapping').map(({ Properties }) => Properties);
    expect(mappings).toHaveLength(2);
    for (const { EventSourceArn, FunctionName, BatchSize } of mappings) {
      const resource = (reference) => shipped.json.Resources[reference['Fn::GetAtt'][0]].Properties;
      const queue = resource(EventSourceArn);
      const { Timeout, RecursiveLoop } = shipped.json.Resources[FunctionName.Ref].Properties;
      // One deadline serves one job, and a job that was killed comes back soon, but never while it runs.
      expect(BatchSize).toBe(1);
      expect(queue.VisibilityTimeout).toBeGreaterThan(Timeout);
      expect(queue.VisibilityTimeout).toBeLessThanOrEqual(Timeout + 60);
      // A worker that dies early has lost its lease by the time its job comes back.
      expect(timings.lease + timings.clockSkew).toBeLessThan(queue.VisibilityTimeout * 1000);
      // A job has time for its slowest render and for winding down.
      expect(seconds('render') * 1000 + timings.windDown).toBeLessThan(Timeout * 1000);
      expect(queue.FifoQueue && resource(queue.RedrivePolicy.deadLetterTargetArn).FifoQueue).toBe(true);
      expect(queue.RedrivePolicy.maxReceiveCount).toBeGreaterThanOrEqual(5);
      expect(RecursiveLoop).toBe('Allow');
    }
    // A lease survives two renewals that fail.
    expect(3 * timings.leaseRenewal).toBeLessThan(timings.lease - timings.clockSkew);
    expect(seconds('sweep') * 1000).toBeLessThan(timings.resyncEvery);
    expect(shipped.all('AWS::Events::Rule')[0].Properties.ScheduleExpression).toBe('rate(1 minute)');
  });

  test('workers and their renders leave room for the webhook and the resync, and nothing is reserved', () => {
    for (const [template, concurrency] of [[shipped, 10] as const, [full, 200] as const]) {
      const busiest = template.all('AWS::Lambda::EventSourceMapping').map(({ Properties }) => {
        const { Variables } = template.json.Resources[Properties.FunctionName.Ref].Properties.Environment;
        return Properties.ScalingConfig.MaximumConcurrency * (1 + Number(Variables.LOCKSTEP_RENDERS_AT_ONCE));
      });
      expect(busiest[0] + busiest[1]).toBeLessThanOrEqual(concurrency - 2);
      expect(JSON.stringify(template.json)).not.toContain('ReservedConcurrentExecutions');
    }
    // SQS takes from 2 to 1,000.
    const workers = Array.from({ length: 9991 }, (_, index) => share(10 + index).workers);
    expect([Math.min(...workers), Math.max(...workers) <= 1000]).toEqual([2, true]);
  });
});

describe('rights', () => {
  test.for([
    ['state/shop.json', 'apply'],
    ['progress/shop.json', 'apply'],
    ['branch/branch.json', 'apply'],
    ['branch/footprints.json', 'apply'],
    ['outlines/staging.json', 'apply'],
    ['history/shop/1.json', 'apply'],
    ['history/due/1.json', 'apply'],
    ['history/pulls/1.json', 'apply'],
    ...['pulls', 'commits', 'pauses', 'releases', 'drift', 'live'].map((folder) => [`${folder}/1.json`, 'plan apply']),
    ['due/v1/a/1', 'plan apply sweep'],
    ['sweep/pulls.json', 'apply sweep'],
  ])('%s is written by: %s', async ([key, writers]) => {
    const resource = `${arnOf(full, 'AWS::S3::Bucket')}/repositories/7/${key}`;
    expect(await whoMay(full, 's3:PutObject', resource)).toBe(writers);
    expect(await whoMay(full, 's3:DeleteObject', resource)).toBe(writers);
    expect(await whoMay(full, 's3:DeleteObjectVersion', resource)).toBe('');
  });

  test('only apply touches the leases, and each secret has its own readers', async () => {
    for (const action of ['GetItem', 'PutItem', 'DeleteItem']) {
      expect(await whoMay(full, `dynamodb:${action}`, arnOf(full, 'AWS::DynamoDB::Table'))).toBe('apply');
    }
    const [app, webhook] = full.all('AWS::SecretsManager::Secret').map(({ id }) => full.resolve({ Ref: id }));
    const readers = (secret) => whoMay(full, 'secretsmanager:GetSecretValue', secret);
    expect(await readers(app)).toBe('plan apply sweep');
    expect(await readers(webhook)).toBe('webhook');
    expect(await readers(arn('secretsmanager', 'secret:clusters/edge-a1B2c3'))).toBe('plan apply');
    expect(await readers(arn('secretsmanager', 'secret:clusters/edge-two-a1B2c3'))).toBe('');
  });

  test("only the workers get a cluster's SOPS keys", async () => {
    const ageSecret = arn('secretsmanager', 'secret:sops/edge-a1B2c3');
    expect(await whoMay(full, 'secretsmanager:GetSecretValue', ageSecret)).toBe('plan apply');
    expect(await whoMay(full, 'kms:Decrypt', sopsKey)).toBe('plan apply');
  });

  test.for(['url', 'key'])("only plan reads a receiver's %s", async (name) => {
    const secret = arn('secretsmanager', `secret:audit/${name}-a1B2c3`);
    expect(await whoMay(full, 'secretsmanager:GetSecretValue', secret)).toBe('plan');
  });

  test("only the workers get a chart repository's login", async () => {
    const login = arn('secretsmanager', 'secret:charts/login-a1B2c3');
    expect(await whoMay(full, 'secretsmanager:GetSecretValue', login)).toBe('plan apply');
  });

  test('render can only log, and webhook only read its secret and enqueue', () => {
    const actions = (template, name) => template.statementsOf(name).flatMap(({ Action }) => Action);
    const log = ['logs:CreateLogStream', 'logs:PutLogEvents'];
    expect(actions(full, 'render')).toEqual(log);
    expect(actions(shipped, 'webhook')).toEqual([
      ...log,
      'sqs:SendMessage',
      'secretsmanager:GetSecretValue',
      'kms:Decrypt',
    ]);
    expect(names.flatMap((name) => actions(full, name)).filter((action) => action.includes('*'))).toEqual([]);
  });

  test('the workers pull from the ECR registries among the source hosts, and share the cache', async () => {
    expect(await whoMay(full, 'ecr:BatchGetImage', arn('ecr', 'repository/a/b', 'eu-west-1'))).toBe('plan apply');
    expect(await whoMay(full, 'ecr:BatchGetImage', arn('ecr', 'repository/a/b'))).toBe('');
    expect(await whoMay(full, 'ecr:GetAuthorizationToken', '*')).toBe('plan apply');
    expect(await whoMay(shipped, 'ecr:GetAuthorizationToken', '*')).toBe('');
    expect(await whoMay(full, 's3:PutObject', `${arnOf(full, 'AWS::S3::Bucket')}/writes/example.json`)).toBe('plan');
    expect(await whoMay(full, 's3:PutObjectTagging', `${arnOf(full, 'AWS::S3::Bucket')}/sources/a`)).toBe('plan apply');
  });

  test('the public URL has both permissions that Lambda asks for', () => {
    const open = shipped.all('AWS::Lambda::Permission').filter(({ Properties }) => Properties.Principal === '*');
    expect(open.map(({ Properties }) => Properties)).toMatchObject([
      { Action: 'lambda:InvokeFunctionUrl', FunctionUrlAuthType: 'NONE' },
      { Action: 'lambda:InvokeFunction', InvokedViaFunctionUrl: true },
    ]);
  });

  test("cdk-nag's AWS Solutions pack passes with every option, and still finds a user's own open bucket", async () => {
    const stack = await newStack();
    new Lockstep(stack, 'Lockstep', everyOption);
    new Bucket(stack, 'Theirs');
    const { violations } = new AwsSolutionsChecks(stack.node.root).validateScope(stack);
    const paths = violations.flatMap(({ violatingResources }) => violatingResources.map((each) => each.constructPath));
    expect(new Set(paths)).toEqual(new Set(['Platform/Theirs/Resource']));
  });
});

describe('resources', () => {
  test('the bucket and the table outlive the stack, and of current objects only plans, charts and renders expire', () => {
    const [bucket, table] = ['AWS::S3::Bucket', 'AWS::DynamoDB::Table'].map((type) => shipped.all(type)[0]);
    expect([bucket.DeletionPolicy, table.DeletionPolicy]).toEqual(['RetainExceptOnCreate', 'RetainExceptOnCreate']);
    expect(Object.values(bucket.Properties.PublicAccessBlockConfiguration)).toEqual([true, true, true, true]);
    expect(bucket.Properties.LifecycleConfiguration.Rules.filter((rule) => rule.ExpirationInDays)).toMatchObject([
      { ExpirationInDays: 180, TagFilters: [{ Key: 'expires', Value: 'true' }] },
      { ExpirationInDays: 1, Prefix: 'renders/' },
    ]);
  });

  test("render runs where the layer's programs do", () => {
    expect(shipped.lambda('render').Properties.Architectures).toEqual(['x86_64']);
  });

  test('a cluster in this account and region gets its access entries once, and any other its commands', () => {
    const entries = (template) =>
      template.all('AWS::EKS::AccessEntry').map(({ Properties }) => template.resolve(Properties));
    const roles = ['plan', 'apply'].map((name) => full.resolve(full.lambda(name).Properties.Role));
    expect(entries(full)).toEqual(
      roles.map((PrincipalArn) => ({ ClusterName: 'near', PrincipalArn, KubernetesGroups: ['lockstep'] })),
    );
    expect(entries(shipped)[0].AccessPolicies[0].PolicyArn).toMatch(/AmazonEKSClusterAdminPolicy$/);

    const [abroad, far] = Object.keys(full.json.Outputs)
      .filter((name) => name.includes('ToDo'))
      .map((name) => full.resolve(full.json.Outputs[name].Value));
    for (const role of roles) {
      expect(abroad).toContain(`create-access-entry --region eu-west-1 --cluster-name abroad --principal-arn ${role}`);
    }
    expect(far).toContain(`Create ${roleArn}, trusting ${roles.join(' and ')}`);
    expect(far).toContain(`--cluster-name far --principal-arn ${roleArn} --kubernetes-groups lockstep`);
  });

  test('the key encrypts all that is stored, and serves only through those services', async () => {
    const stores = ['S3::Bucket', 'DynamoDB::Table', 'SQS::Queue', 'SecretsManager::Secret'];
    for (const { id, Properties } of stores.flatMap((type) => full.all(`AWS::${type}`))) {
      expect(JSON.stringify(Properties), id).toContain(everyOption.kmsKeyArn);
    }
    const through = (service) =>
      whoMay(full, 'kms:Decrypt', everyOption.kmsKeyArn, { 'kms:ViaService': `${service}.us-east-1.amazonaws.com` });
    expect(await through('sqs')).toBe('webhook plan apply sweep');
    expect(await through('s3')).toBe('plan apply sweep');
    expect(await through('dynamodb')).toBe('apply');
    expect(await whoMay(full, 'kms:Decrypt', everyOption.kmsKeyArn)).toBe('');
  });

  test('what an earlier key encrypted stays readable when kmsKeyArn is changed or removed', async () => {
    const earlier = arn('kms', 'key/earlier');
    const via = (service) => ({ 'kms:ViaService': `${service}.us-east-1.amazonaws.com` });
    for (const template of [full, shipped]) {
      expect(await whoMay(template, 'kms:Decrypt', earlier, via('s3'))).toBe('plan apply sweep');
      expect(await whoMay(template, 'kms:Decrypt', earlier, via('secretsmanager'))).toBe('webhook plan apply sweep');
      expect(await whoMay(template, 'kms:Decrypt', earlier)).toBe('');
      expect(await whoMay(template, 'kms:GenerateDataKey', earlier, via('s3'))).toBe('');
    }
    expect(await whoMay(full, 'kms:GenerateDataKey', everyOption.kmsKeyArn, via('s3'))).toBe('plan apply sweep');
  });

  test("webhook and render stay outside the VPC, and no function's code can use the rights to join it", async () => {
    expect(names.filter((name) => full.lambda(name).Properties.VpcConfig)).toEqual(['plan', 'apply', 'sweep']);
    const fromCode = { 'lambda:SourceFunctionArn': arn('lambda', 'function:plan') };
    expect(await whoMay(full, 'ec2:DescribeSubnets', '*')).toBe('plan apply sweep');
    expect(await whoMay(full, 'ec2:DescribeSubnets', '*', fromCode)).toBe('');
  });

  test('every alarm tells the topic', () => {
    const actions = full.all('AWS::CloudWatch::Alarm').map(({ Properties }) => Properties.AlarmActions);
    expect(actions).toEqual(Array(6).fill([everyOption.alarmTopicArn]));
  });

  test("the props reach every part of the operator's configuration", () => {
    const [{ Ref }] = full.lambda('plan').Properties.Layers;
    const file = join(full.assetOf(full.json.Resources[Ref].Properties.Content), 'lockstep.json');
    expect(Object.keys(JSON.parse(readFileSync(file, 'utf8'))).sort()).toEqual(
      Object.keys(operatorConfig.shape).sort(),
    );
  });
});

describe('mistakes', () => {
  const cluster = (staging) => ({ clusters: { staging } });

  test.for([
    [{ repositories: [{ name: 'shop', clusters: [{ name: 'staging' }] }] }, 'repositories[0].name: write owner/name'],
    [{ clusters: {} }, 'repositories[0].clusters[0].name: "staging" is not listed under clusters'],
    [{ clusters: undefined }, 'clusters: Invalid input'],
    [{ alarmTopic: 'x' }, 'options: Unrecognized key: "alarmTopic"'],
    [cluster({ eks: { name: 'a', role: 'x' } }), 'clusters.staging.eks: Unrecognized key: "role"'],
    [cluster({ eks: { name: arn('eks', 'cluster/a') } }), "clusters.staging.eks.name: give the EKS cluster's name"],
    [cluster({ eks: { name: 'a', roleArn: '*' } }), 'clusters.staging.eks.roleArn: give an ARN like'],
    [cluster({ secret: 'apiVersion: v1\n' }), "clusters.staging.secret: give the secret's name or ARN"],
    [cluster({ secret: 'a', server: 'nowhere' }), 'clusters.staging.server: write an address'],
    [cluster({ secret: 'a', sops: { ageSecret: 'AGE-SECRET-KEY-1' } }), 'clusters.staging.sops.ageSecret: name the'],
    [cluster({ context: 'a' }), 'clusters.staging.context: a kubeconfig context is for `lockstep serve`'],
    [
      { notifications: { a: { type: 'slack', urlSecret: 'https://a.example/b' } } },
      'notifications.a.urlSecret: name the',
    ],
    [{ notifications: { a: { type: 'webhook', urlSecret: 'a' } } }, 'notifications.a.signingSecret: '],
    [{ vpc: { subnetIds: [], securityGroupIds: ['sg-1'] } }, 'vpc.subnetIds: Too small'],
    [{ kmsKeyArn: 'alias/mine', concurrency: 4 }, /kmsKeyArn: give an ARN like.*\n {2}concurrency: Too small/],
  ])('%j names its option', async ([change, message]) => {
    const stack = await newStack();
    expect(() => new Lockstep(stack, 'Lockstep', { ...config, ...change })).toThrow(message);
  });

  test('a token passes for any text, but not for a list or in great numbers', async () => {
    const create = async (props) => {
      const stack = await newStack();
      const token = (id, type = 'String') => new CfnParameter(stack, id, { type });
      return new Lockstep(stack, 'Lockstep', { ...config, ...props(token) });
    };
    await create((token) => ({
      ...cluster({ secret: token('Secret').valueAsString, server: token('Server').valueAsString }),
      kmsKeyArn: `arn:aws:kms:us-east-1:${account}:key/${token('Key').valueAsString}`,
    }));
    await expect(
      create((token) => ({ sourceHosts: token('Hosts', 'CommaDelimitedList').valueAsList })),
    ).rejects.toThrow(/sourceHosts/);
    const many = (token) => ({ sourceHosts: Array.from({ length: 21 }, (_, n) => token(`Host${n}`).valueAsString) });
    await expect(create(many)).rejects.toThrow('room for 20 tokens, not 21');
  });

  test('a second deployment needs a stack of its own', async () => {
    const stack = await newStack();
    new Lockstep(stack, 'One', config);
    expect(() => new Lockstep(stack, 'Two', config)).toThrow('give each a stack of its own');
  });
});
