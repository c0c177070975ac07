import { GetSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import type { Secrets } from '../../ports/secrets.ts';
import { awsFailure, isAwsError, timeouts } from './client.ts';

/** AWS keeps the old value until the next change. A leaked one must stop working sooner than that. */
const rotationMs = 15 * 60_000;

export function secretsManager(): Secrets {
  const client = new SecretsManagerClient(timeouts());

  async function version(name: string, stage: 'AWSCURRENT' | 'AWSPREVIOUS') {
    try {
      const answer = await client.send(new GetSecretValueCommand({ SecretId: name, VersionStage: stage }));
      return { value: answer.SecretString ?? new TextDecoder().decode(answer.SecretBinary), since: answer.CreatedDate };
    } catch (error) {
      if (isAwsError(error, 'ResourceNotFoundException')) return undefined;
      const permissions = 'secretsmanager:GetSecretValue, and kms:Decrypt if the secret has a key of its own';
      throw awsFailure(`read the secret ${name}`, permissions, error);
    }
  }

  return {
    async read(name) {
      const current = await version(name, 'AWSCURRENT');
      if (!current?.value) return undefined;
      const isRecent = current.since && Date.now() - current.since.getTime() < rotationMs;
      const previous = isRecent ? await version(name, 'AWSPREVIOUS') : undefined;
      return { value: current.value, previous: previous?.value };
    },
  };
}
