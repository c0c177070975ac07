import { App, NestedStack, Stack } from 'aws-cdk-lib';
import type { CfnQueue } from 'aws-cdk-lib/aws-sqs';
import { beforeAll, describe, expect, test } from 'vitest';
import { config } from '../../../infra/config.ts';
import { createData } from '../../../infra/data.ts';
import { validate } from '../../../infra/validate.ts';
import { requireReadable } from '../../sandbox/deployed/runtime.ts';
import { account, synthesize, type Template } from '../../sandbox/deployed/template.ts';
import { Folder } from '../../sandbox/folder.ts';

const arn = (service, resource, region = 'us-east-1') => `arn:aws:${service}:${region}:${account}:${resource}`;

describe('fifty clusters with two secrets each, synthesized under umask 077', () => {
  let template: Template;
  beforeAll(async () => {
    const names = Array.from({ length: 50 }, (_, index) => `production-europe-${index}`);
    const entry = (name) => ({ secret: `lockstep/clusters/${name}`, sops: { ageSecret: `lockstep/sops/${name}` } });
    const clusters = { ...config.clusters, ...Object.fromEntries(names.map((name) => [name, entry(name)])) };
    const { path } = await Folder.create();
    const umask = process.umask(0o077);
    template = synthesize(path, { ...config, clusters });
    process.umask(umask);
  });

  test('Lambda can read the bundles and the configuration', async () => {
    const [{ Ref }] = template.lambda('plan').Properties.Layers;
    const bundles = template.all('AWS::Lambda::Function').map(({ Properties }) => Properties.Code);
    for (const code of [...bundles, template.json.Resources[Ref].Properties.Content])
      await expect(requireReadable(template.assetOf(code))).resolves.toBeUndefined();
  });

  test("the policies fit IAM's quotas", () => {
    const [role] = template.lambda('apply').Properties.Role['Fn::GetAtt'];
    const sizes = (type) =>
      template
        .all(type)
        .filter(({ Properties }) => Properties.Roles.some(({ Ref }) => Ref === role))
        .map(({ Properties }) => JSON.stringify(template.resolve(Properties.PolicyDocument)).length);
    expect(sizes('AWS::IAM::Policy').reduce((sum, size) => sum + size)).toBeLessThanOrEqual(10_240);
    expect(sizes('AWS::IAM::ManagedPolicy').length).toBeLessThanOrEqual(10);
    expect(Math.max(...sizes('AWS::IAM::ManagedPolicy'))).toBeLessThanOrEqual(6144);
  });

  test('an alarm that rings for missing data waits for the first of it, and one watches throttles', () => {
    const alarms = template.all('AWS::CloudWatch::Alarm').map(({ Properties }) => Properties);
    expect(alarms.filter(({ TreatMissingData }) => TreatMissingData === 'breaching')).toMatchObject([
      { WarmUpConfiguration: { WarmUpPeriodDurationInMinutes: 30 } },
    ]);
    const watched = alarms.flatMap(({ Metrics = [] }) =>
      Metrics.map(({ MetricStat }) => MetricStat?.Metric.MetricName),
    );
    expect(watched.filter((name) => name === 'Throttles')).toHaveLength(5);
  });
});

describe('queue names', () => {
  function namesIn(stack: Stack) {
    const { queues, deadLetterQueues } = createData(stack, undefined);
    const all = [...Object.values(queues), ...Object.values(deadLetterQueues)];
    return all.map(({ node }) => stack.resolve((node.defaultChild as CfnQueue).queueName));
  }

  test('are left to CloudFormation where they fit, so that no deployed queue is replaced', () => {
    expect(namesIn(new Stack(new App(), 'Lockstep'))).toEqual(Array(4).fill(undefined));
  });

  test('are valid and distinct under long stack names, and in a nested stack', () => {
    const app = new App();
    const [one, other] = ['1', '2'].map((digit) => new Stack(app, `${'a'.repeat(60)}${digit}${'z'.repeat(60)}`));
    const names = [one, other, new NestedStack(new Stack(app, 'Short'), 'Inner')].flatMap(namesIn);
    expect(names).toEqual(Array(12).fill(expect.stringMatching(/^[\w-]{1,75}\.fifo$/)));
    expect(new Set(names).size).toBe(12);
  });
});

describe('regions', () => {
  const check = (region, props = {}, context = {}) =>
    validate(new Stack(new App({ context }), 'Platform', { env: { region } }), { ...config, ...props });
  const abroad = (service, resource) => arn(service, resource, 'eu-west-1');
  const secret = abroad('secretsmanager', 'secret:a-a1B2c3');

  test.for([
    ['kmsKeyArn', { kmsKeyArn: abroad('kms', 'key/a') }],
    ['alarmTopicArn', { alarmTopicArn: abroad('sns', 'pager') }],
    ['clusters.staging.secret', { clusters: { staging: { secret } } }],
    ['clusters.staging.sops.ageSecret', { clusters: { staging: { secret: 'a', sops: { ageSecret: secret } } } }],
    ['notifications.chat.urlSecret', { notifications: { chat: { type: 'slack', urlSecret: secret } } }],
  ])("%s must be in the stack's", ([option, props]) => {
    expect(() => check('us-east-1', props)).toThrow(`${option}: this is in eu-west-1, so give one in us-east-1`);
    expect(() => check('eu-west-1', props)).not.toThrow();
    expect(() => check(undefined, props)).not.toThrow();
  });

  test('one without Function URLs is refused, unless the operator knows better', () => {
    expect(() => check('eu-central-2')).toThrow('no Function URLs in eu-central-2');
    expect(() => check('eu-central-2', {}, { 'lockstep:hasFunctionUrls': 'true' })).not.toThrow();
  });
});
