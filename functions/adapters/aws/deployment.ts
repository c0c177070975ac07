import { CloudFormationClient, DescribeStacksCommand } from '@aws-sdk/client-cloudformation';
import { InvokeCommand, LambdaClient } from '@aws-sdk/client-lambda';
import * as z from 'zod';
import { type Deployment, deployment, deploymentOutput, type Inspection } from '../../config/settings.ts';
import { InputError, TransientError } from '../../model/errors.ts';
import { awsFailure, isAwsError, timeouts } from './client.ts';

const inspectionMs = 120_000;
const otherVersion = 'Use the version of the CLI that was deployed.';

/** `name` is the CloudFormation stack's. */
export async function readDeployment(name: string): Promise<Deployment> {
  const client = new CloudFormationClient(timeouts());
  const { Stacks } = await client.send(new DescribeStacksCommand({ StackName: name })).catch(async (error) => {
    if (!isAwsError(error, 'ValidationError'))
      throw awsFailure(`look up the deployment ${name}`, 'cloudformation:DescribeStacks', error);
    throw new InputError(
      `There is no CloudFormation stack ${name} in ${await client.config.region()}. Check the name, AWS_REGION and AWS_PROFILE.`,
    );
  });
  const [output, ...more] =
    Stacks?.[0]?.Outputs?.filter(({ OutputKey }) => OutputKey?.startsWith(deploymentOutput)) ?? [];
  if (!output?.OutputValue) {
    throw new InputError(
      `The CloudFormation stack ${name} has no output ${deploymentOutput}. Name the stack that holds Lockstep, once it is deployed.`,
    );
  }
  if (more.length > 0)
    throw new InputError(`The CloudFormation stack ${name} holds several deployments. Give each a stack of its own.`);
  return parse(deployment, output.OutputValue, `The output ${deploymentOutput} of ${name}`);
}

const crash = z.object({ errorMessage: z.string() });

export async function askFunction<T>(name: string, question: Inspection, answer: z.ZodType<T>) {
  const command = new InvokeCommand({ FunctionName: name, Payload: JSON.stringify(question) });
  const { Payload, FunctionError } = await new LambdaClient(timeouts(inspectionMs)).send(command).catch((error) => {
    throw awsFailure(`invoke the function ${name}`, 'lambda:InvokeFunction', error);
  });
  const read = <Content>(schema: z.ZodType<Content>) =>
    parse(schema, Payload?.transformToString() ?? '', `The answer of the function ${name}`);
  if (FunctionError) throw new TransientError(`The function ${name} failed: ${read(crash).errorMessage}. See its log.`);
  return read(answer);
}

function parse<T>(schema: z.ZodType<T>, text: string, what: string): T {
  try {
    return schema.parse(JSON.parse(text));
  } catch {
    throw new InputError(`${what} is not what this CLI expects. ${otherVersion}`);
  }
}
