import { CfnOutput, Duration, Stack } from 'aws-cdk-lib';
import { Rule, Schedule } from 'aws-cdk-lib/aws-events';
import { LambdaFunction } from 'aws-cdk-lib/aws-events-targets';
import { FunctionUrlAuthType, type IFunction } from 'aws-cdk-lib/aws-lambda';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import { Construct } from 'constructs';
import { type Deployment, deploymentOutput } from '../functions/config/settings.ts';
import { timings } from '../functions/config/timings.ts';
import { createAlarms } from './alarms.ts';
import { grantClusters } from './clusters.ts';
import { createData } from './data.ts';
import { createFunctions, roleOf } from './functions.ts';
import { share } from './limits.ts';
import { placeInVpc } from './network.ts';
import { grantData, grantKeys, grantReceivers, grantRegistries, grantSecret } from './permissions.ts';
import type { LockstepProps } from './props.ts';
import { operatorPart, validate } from './validate.ts';

/** Plans pull requests and applies merges. After the first deploy, `lockstep setup` creates its GitHub App. */
export class Lockstep extends Construct {
  /** Holds state, plans and history. */
  readonly bucket: IBucket;
  /** The functions that reach clusters, for grants of your own. */
  readonly workers: { readonly plan: IFunction; readonly apply: IFunction };

  constructor(scope: Construct, id: string, props: LockstepProps) {
    super(scope, id);
    validate(this, props);
    const stack = Stack.of(this);
    if (stack.node.tryFindChild(deploymentOutput)) {
      throw new Error(`${this.node.path}: the CLI finds a deployment by its stack, so give each a stack of its own.`);
    }
    const { concurrency = 50, kmsKeyArn, vpc } = props;
    const { workers, rendersAtOnce } = share(concurrency);

    const data = createData(this, kmsKeyArn);
    const functions = createFunctions(this, data, operatorPart(props), rendersAtOnce);
    const { webhook, plan, apply, sweep } = functions;
    grantData(functions, data);
    grantClusters(this, functions, props);
    grantReceivers(functions, props);
    grantRegistries(functions, props.sourceHosts ?? []);
    for (const { secret } of props.chartLogins ?? []) grantSecret([plan, apply], secret);
    grantKeys(functions, kmsKeyArn);
    if (vpc) for (const lambda of [plan, apply, sweep]) placeInVpc(lambda, vpc);
    createAlarms(this, functions, data, props.alarmTopicArn);

    // GitHub cannot sign for IAM. The function checks GitHub's own signature.
    const { url } = webhook.addFunctionUrl({ authType: FunctionUrlAuthType.NONE });
    for (const name of ['plan', 'apply'] as const) {
      // SqsEventSource would also grant the use of the key without any condition.
      const eventSourceArn = data.queues[name].queueArn;
      functions[name].addEventSourceMapping('Jobs', { eventSourceArn, batchSize: 1, maxConcurrency: workers });
    }
    new Rule(this, 'Schedule', {
      schedule: Schedule.rate(Duration.millis(timings.resyncEvery)),
      targets: [new LambdaFunction(sweep)],
    });

    const { bucket, table, queues, deadLetterQueues, secrets } = data;
    const deployment: Deployment = {
      version: 1,
      bucket: bucket.bucketName,
      table: table.tableName,
      queues: { plan: queues.plan.queueUrl, apply: queues.apply.queueUrl },
      deadLetterQueues: { plan: deadLetterQueues.plan.queueUrl, apply: deadLetterQueues.apply.queueUrl },
      secrets,
      webhookUrl: url,
      functions: { plan: plan.functionName, apply: apply.functionName, sweep: sweep.functionName },
      roles: { plan: roleOf(plan), apply: roleOf(apply) },
      kubernetesGroups: props.kubernetesGroups,
      concurrency,
    };
    new CfnOutput(stack, deploymentOutput, { value: stack.toJsonString(deployment) });

    this.bucket = bucket;
    this.workers = { plan, apply };
  }
}
