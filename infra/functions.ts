import { cpSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { KubectlV34Layer } from '@aws-cdk/lambda-layer-kubectl-v34';
import { Duration, RemovalPolicy, Size, Stack, Validations } from 'aws-cdk-lib';
import { PolicyStatement, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import {
  Architecture,
  type CfnFunction,
  type FunctionProps,
  Function as Lambda,
  RecursiveLoop,
  Runtime,
} from 'aws-cdk-lib/aws-lambda';
import { LogGroup, RetentionDays } from 'aws-cdk-lib/aws-logs';
import { Construct } from 'constructs';
import { timings } from '../functions/config/timings.ts';
import type { FunctionName, Variables } from '../functions/config/variables.ts';
import { readableCode } from './assets.ts';
import { configLayer } from './config-layer.ts';
import type { Data } from './data.ts';
import { memory, timeouts } from './limits.ts';

export type Functions = Record<FunctionName, Lambda>;

/** The five functions, each with a role of its own that can so far only log. */
export function createFunctions(scope: Construct, data: Data, config: object, rendersAtOnce: number): Functions {
  // One group, so that one query follows a delivery from webhook to apply.
  const logGroup = new LogGroup(scope, 'Logs', {
    retention: RetentionDays.THREE_MONTHS,
    removalPolicy: RemovalPolicy.DESTROY,
  });

  function create<Name extends FunctionName>(name: Name, environment: Variables<Name>, props: Partial<FunctionProps>) {
    const home = new Construct(scope, name);
    // The same path leads there from infra/ and from the package's dist/index.js.
    const bundle = fileURLToPath(new URL(`../dist/functions/${name}`, import.meta.url));
    const lambda = new Lambda(home, 'Function', {
      description: `Lockstep ${name}`,
      runtime: Runtime.NODEJS_24_X,
      architecture: Architecture.ARM_64,
      code: readableCode(home, (folder) => cpSync(bundle, folder, { recursive: true })),
      handler: 'index.handler',
      role: new Role(home, 'Role', { assumedBy: new ServicePrincipal('lambda.amazonaws.com') }),
      timeout: timeouts[name],
      memorySize: memory[name],
      logGroup,
      environment,
      ...props,
    });
    const actions = ['logs:CreateLogStream', 'logs:PutLogEvents'];
    lambda.addToRolePolicy(new PolicyStatement({ actions, resources: [logGroup.logGroupArn] }));
    Validations.of(lambda).acknowledge({
      id: 'AwsSolutions-L1',
      reason: 'The bundles are tested on this runtime. A newer one comes with a newer Lockstep.',
    });
    return lambda;
  }

  const render = create(
    'render',
    { LOCKSTEP_KUBECTL: '/opt/kubectl/kubectl', LOCKSTEP_HELM: '/opt/helm/helm' },
    // The layer's programs are built for x86-64 only.
    {
      architecture: Architecture.X86_64,
      layers: [new KubectlV34Layer(scope, 'Kubectl')],
      ephemeralStorageSize: Size.gibibytes(1),
    },
  );

  const { layer, variables } = configLayer(scope, config);
  const layers = [layer];
  const common = {
    ...variables,
    LOCKSTEP_STACK: Stack.of(scope).stackName,
    LOCKSTEP_PLAN_QUEUE: data.queues.plan.queueUrl,
    LOCKSTEP_APPLY_QUEUE: data.queues.apply.queueUrl,
  };
  const forSweep = {
    ...common,
    LOCKSTEP_APP_SECRET: data.secrets.app,
    LOCKSTEP_BUCKET: data.bucket.bucketName,
    LOCKSTEP_TABLE: data.table.tableName,
  };
  const forWorker = {
    ...forSweep,
    LOCKSTEP_RENDER_FUNCTION: render.functionName,
    LOCKSTEP_RENDERS_AT_ONCE: String(rendersAtOnce),
  };
  // Workers feed their own queues, which Lambda would take for a runaway loop. A job counts its own hops.
  const worker = { layers, recursiveLoop: RecursiveLoop.ALLOW };

  return {
    webhook: create('webhook', { ...common, LOCKSTEP_WEBHOOK_SECRET: data.secrets.webhook }, { layers }),
    plan: create('plan', forWorker, worker),
    apply: create('apply', forWorker, worker),
    render,
    // The next resync is the retry.
    sweep: create('sweep', forSweep, { layers, retryAttempts: 0, maxEventAge: Duration.millis(timings.resyncEvery) }),
  };
}

export function roleOf(lambda: Lambda): string {
  return (lambda.node.defaultChild as CfnFunction).role;
}
