import { Duration, Names, RemovalPolicy, Stack, Token, Validations } from 'aws-cdk-lib';
import { AttributeType, BillingMode, Table, TableEncryption } from 'aws-cdk-lib/aws-dynamodb';
import { Key } from 'aws-cdk-lib/aws-kms';
import { BlockPublicAccess, Bucket, BucketEncryption, type LifecycleRule } from 'aws-cdk-lib/aws-s3';
import { CfnSecret } from 'aws-cdk-lib/aws-secretsmanager';
import { Queue, QueueEncryption } from 'aws-cdk-lib/aws-sqs';
import type { Construct } from 'constructs';
import { mostReceives, visibility } from './limits.ts';

const day = Duration.days(1);

const lifecycleRules: LifecycleRule[] = [
  { id: 'plans-and-charts', tagFilters: { expires: 'true' }, expiration: Duration.days(180) },
  { id: 'old-versions', noncurrentVersionExpiration: Duration.days(90) },
  // The schedule's entries are empty and many, and their old versions slow the resync's list down.
  { id: 'spent-markers', objectSizeLessThan: 1, noncurrentVersionExpiration: day },
  { id: 'renders', prefix: 'renders/', expiration: day, noncurrentVersionExpiration: day },
  { id: 'leftovers', expiredObjectDeleteMarker: true, abortIncompleteMultipartUploadAfter: day },
];

// They survive `cdk destroy`, but a first deploy that fails leaves nothing behind.
const removalPolicy = RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE;

export type Data = ReturnType<typeof createData>;

/** The bucket, the table, the queues and the secrets. */
export function createData(scope: Construct, keyArn: string | undefined) {
  const key = keyArn ? Key.fromKeyArn(scope, 'Key', keyArn) : undefined;

  const bucket = new Bucket(scope, 'State', {
    versioned: true,
    blockPublicAccess: BlockPublicAccess.BLOCK_ALL,
    enforceSSL: true,
    ...(key ? { encryptionKey: key, bucketKeyEnabled: true } : { encryption: BucketEncryption.S3_MANAGED }),
    lifecycleRules,
    removalPolicy,
  });
  Validations.of(bucket).acknowledge({
    id: 'AwsSolutions-S1',
    reason: 'The bucket holds no secret value, keeps old versions, and records who applied what under history/.',
  });

  const table = new Table(scope, 'Leases', {
    partitionKey: { name: 'id', type: AttributeType.STRING },
    billingMode: BillingMode.PAY_PER_REQUEST,
    timeToLiveAttribute: 'ttl',
    ...(key && { encryption: TableEncryption.CUSTOMER_MANAGED, encryptionKey: key }),
    removalPolicy,
  });
  Validations.of(table).acknowledge({
    id: 'AwsSolutions-DDB3',
    reason: 'A lease lasts a minute, so a restored one would be worthless.',
  });

  const fifo = (id: string) => ({
    fifo: true,
    queueName: queueNameFor(scope, id),
    enforceSSL: true,
    ...(key ? { encryptionMasterKey: key } : { encryption: QueueEncryption.SQS_MANAGED }),
  });
  const deadLetters = (id: string) => new Queue(scope, id, { ...fifo(id), retentionPeriod: Duration.days(14) });
  const deadLetterQueues = { plan: deadLetters('PlanDeadLetters'), apply: deadLetters('ApplyDeadLetters') };
  const jobs = (id: string, queue: Queue) =>
    new Queue(scope, id, {
      ...fifo(id),
      visibilityTimeout: visibility,
      deadLetterQueue: { queue, maxReceiveCount: mostReceives },
    });
  const queues = { plan: jobs('PlanJobs', deadLetterQueues.plan), apply: jobs('ApplyJobs', deadLetterQueues.apply) };

  // CDK's own Secret would generate a value. These have none until `lockstep setup` stores GitHub's.
  function emptySecret(id: string, description: string): string {
    const secret = new CfnSecret(scope, id, { description, kmsKeyId: keyArn });
    Validations.of(secret).acknowledge({
      id: 'AwsSolutions-SMG4',
      reason:
        'GitHub must be told of a new value, and makes private keys only in the browser. Rotation needs no deploy.',
    });
    return secret.ref;
  }
  const secrets = {
    app: emptySecret('AppSecret', "The id and private key of Lockstep's GitHub App"),
    webhook: emptySecret('WebhookSecret', "What GitHub signs Lockstep's webhooks with"),
  };

  return { bucket, table, queues, deadLetterQueues, secrets };
}

/**
 * CloudFormation names a FIFO queue STACK-LOGICALID-RANDOM.fifo, and is reported not to shorten that to SQS's limit.
 * A name that fits is left to it, because a new name would replace a deployed queue.
 */
function queueNameFor(scope: Construct, id: string): string | undefined {
  const [longest, hashLength, randomLength] = [80, 8, 13];
  const stack = Stack.of(scope);
  const path = scope.node.scopes.slice(stack.node.scopes.length).map(({ node }) => node.id);
  const generated = `${stack.stackName}-${path.join('')}${id}-.fifo`.length + hashLength + randomLength;
  if (generated <= longest && !Token.isUnresolved(stack.stackName)) return undefined;
  const suffix = `-${id}.fifo`;
  return Names.uniqueResourceName(scope, { maxLength: longest - suffix.length }) + suffix;
}
