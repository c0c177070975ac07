import { ArnFormat, Stack, Token, Validations } from 'aws-cdk-lib';
import { Effect, PolicyStatement, type PolicyStatementProps } from 'aws-cdk-lib/aws-iam';
import type { Function as Lambda } from 'aws-cdk-lib/aws-lambda';
import type { Data } from './data.ts';
import type { Functions } from './functions.ts';
import type { LockstepProps } from './props.ts';

/** `wildcard` tells cdk-nag why the role needs one. */
export function allow(lambda: Lambda, statement: PolicyStatementProps & { wildcard?: string }): void {
  const { wildcard: reason, ...props } = statement;
  lambda.addToRolePolicy(new PolicyStatement(props));
  if (reason && lambda.role) Validations.of(lambda.role).acknowledge({ id: 'AwsSolutions-IAM5', reason });
}

/** Who may do what with the stack's own resources. */
export function grantData({ webhook, plan, apply, render, sweep }: Functions, data: Data): void {
  const { bucket, table, queues, secrets } = data;
  const below = (...folders: string[]) => folders.map((folder) => bucket.arnForObjects(`repositories/*/${folder}/*`));
  const everyRepository = [bucket.arnForObjects('repositories/*')];
  const write = ['s3:PutObject', 's3:PutObjectTagging', 's3:DeleteObject'];
  const wildcard = 'Keys in the bucket are made at run time, below fixed folders.';

  for (const lambda of [webhook, plan, apply, sweep]) {
    allow(lambda, { actions: ['sqs:SendMessage'], resources: [queues.plan.queueArn, queues.apply.queueArn] });
  }
  const consume = ['sqs:ReceiveMessage', 'sqs:DeleteMessage', 'sqs:ChangeMessageVisibility', 'sqs:GetQueueAttributes'];
  allow(plan, { actions: consume, resources: [queues.plan.queueArn] });
  allow(apply, { actions: consume, resources: [queues.apply.queueArn] });
  allow(webhook, { actions: ['secretsmanager:GetSecretValue'], resources: [secrets.webhook] });

  for (const lambda of [plan, apply, sweep]) {
    allow(lambda, { actions: ['secretsmanager:GetSecretValue'], resources: [secrets.app] });
    // Without this right, S3 answers 403 for a missing key. A condition on the right might have the same effect.
    allow(lambda, { actions: ['s3:ListBucket'], resources: [bucket.bucketArn] });
    allow(lambda, { actions: ['s3:GetObject'], resources: everyRepository, wildcard });
  }

  allow(apply, { actions: write, resources: everyRepository });
  allow(apply, {
    actions: ['dynamodb:GetItem', 'dynamodb:PutItem', 'dynamodb:DeleteItem'],
    resources: [table.tableArn],
  });
  allow(plan, { actions: write, resources: below('pulls', 'commits', 'pauses', 'releases', 'due', 'drift', 'live') });
  allow(plan, { actions: write, resources: below('interventions', 'notified', 'outbox', 'dashboard', 'corrections') });
  allow(plan, { actions: ['s3:GetObject', 's3:PutObject'], resources: [bucket.arnForObjects('writes/*')] });
  allow(sweep, { actions: write, resources: below('due', 'sweep') });
  // A * spans slashes, so repositories/*/due/* alone would cover the history of a stack that is named "due".
  for (const lambda of [plan, sweep]) {
    const resources = below('state', 'progress', 'history', 'branch');
    lambda.addToRolePolicy(new PolicyStatement({ effect: Effect.DENY, actions: write, resources }));
  }

  for (const lambda of [plan, apply]) {
    allow(lambda, { actions: ['lambda:InvokeFunction'], resources: [render.functionArn] });
    allow(lambda, { actions: ['s3:GetObject', 's3:PutObject'], resources: [bucket.arnForObjects('renders/*')] });
    allow(lambda, {
      actions: ['s3:GetObject', 's3:PutObject', 's3:PutObjectTagging'],
      resources: [bucket.arnForObjects('sources/*')],
    });
  }
}

export function grantSecret(lambdas: [Lambda, ...Lambda[]], secret: string): void {
  const stack = Stack.of(lambdas[0]);
  const isArn = secret.startsWith('arn:') || Token.isUnresolved(secret);
  const named = { service: 'secretsmanager', resource: 'secret', arnFormat: ArnFormat.COLON_RESOURCE_NAME };
  const arn = isArn ? secret : stack.formatArn({ ...named, resourceName: secret });
  // Secrets Manager ends an ARN with six characters of its own, which the operator may have left out.
  const arns = [arn, `${arn}-??????`];
  for (const lambda of lambdas) allow(lambda, { actions: ['secretsmanager:GetSecretValue'], resources: arns });
}

/** Only `plan` delivers notifications, so that a slow receiver never occupies a worker that applies. */
export function grantReceivers({ plan }: Functions, { notifications = {} }: LockstepProps): void {
  for (const receiver of Object.values(notifications)) {
    grantSecret([plan], receiver.urlSecret);
    if (receiver.type === 'webhook') grantSecret([plan], receiver.signingSecret);
  }
}

/** Lets the workers pull charts from those of the hosts that are ECR registries. */
export function grantRegistries({ plan, apply }: Functions, hosts: readonly string[]): void {
  const resources = hosts.flatMap((host) => {
    const [, account, region] = /^(.+)\.dkr\.ecr(?:-fips)?\.(.+)\.amazonaws\.com(?:\.cn)?$/.exec(host) ?? [];
    return account ? Stack.of(plan).formatArn({ service: 'ecr', account, region, resource: 'repository/*' }) : [];
  });
  if (resources.length === 0) return;
  const wildcard = 'The operator allows whole registries, and a login to ECR names no resource.';
  for (const lambda of [plan, apply]) {
    allow(lambda, { actions: ['ecr:GetAuthorizationToken'], resources: ['*'], wildcard });
    allow(lambda, { actions: ['ecr:BatchGetImage', 'ecr:GetDownloadUrlForLayer'], resources });
  }
}

/**
 * Lets the functions decrypt with any key and encrypt with the operator's, but only through the services that they call.
 * Each of those first checks the right to the object, message or secret itself.
 */
export function grantKeys({ webhook, plan, apply, sweep }: Functions, keyArn: string | undefined): void {
  const services = ['sqs', 'secretsmanager'];
  const uses: [Lambda, string[]][] = [
    [webhook, services],
    [plan, [...services, 's3']],
    [sweep, [...services, 's3']],
    [apply, [...services, 's3', 'dynamodb']],
  ];
  for (const [lambda, through] of uses) {
    const { region } = Stack.of(lambda);
    const conditions = { StringEquals: { 'kms:ViaService': through.map((name) => `${name}.${region}.amazonaws.com`) } };
    const wildcard =
      "Data stays under its old key when kmsKeyArn changes, and the operator's secrets may have any key.";
    allow(lambda, { actions: ['kms:Decrypt'], resources: ['*'], conditions, wildcard });
    if (keyArn) allow(lambda, { actions: ['kms:GenerateDataKey'], resources: [keyArn], conditions });
  }
}
