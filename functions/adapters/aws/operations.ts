// What setup and doctor ask of AWS with the operator's own credentials.
import { GetAccountSettingsCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { PutSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { GetQueueAttributesCommand, SQSClient } from '@aws-sdk/client-sqs';
import { awsFailure, timeouts } from './client.ts';

export async function writeSecret(name: string, value: string): Promise<void> {
  const command = new PutSecretValueCommand({ SecretId: name, SecretString: value });
  await new SecretsManagerClient(timeouts()).send(command).catch((error) => {
    const permissions = 'secretsmanager:PutSecretValue, and kms:GenerateDataKey if the secret has a key of its own';
    throw awsFailure(`write the secret ${name}`, permissions, error);
  });
}

export async function queueDepth(url: string): Promise<{ waiting: number; running: number }> {
  const command = new GetQueueAttributesCommand({ QueueUrl: url, AttributeNames: ['All'] });
  const { Attributes } = await new SQSClient(timeouts()).send(command).catch((error) => {
    throw awsFailure(`look at the queue ${url}`, 'sqs:GetQueueAttributes', error);
  });
  return {
    waiting: Number(Attributes?.ApproximateNumberOfMessages),
    running: Number(Attributes?.ApproximateNumberOfMessagesNotVisible),
  };
}

/** How many invocations the region allows at once to functions that reserve none. */
export async function unreservedConcurrency(): Promise<number> {
  const { AccountLimit } = await new LambdaClient(timeouts()).send(new GetAccountSettingsCommand()).catch((error) => {
    throw awsFailure("read Lambda's quota", 'lambda:GetAccountSettings', error);
  });
  return AccountLimit?.UnreservedConcurrentExecutions ?? 0;
}
