import { CreateSecretCommand, DeleteSecretCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import * as z from 'zod';
import { awsFailure, isAwsError, timeouts } from '../../functions/adapters/aws/client.ts';
import { writeSecret } from '../../functions/adapters/aws/operations.ts';
import { InputError } from '../../functions/model/errors.ts';
import { run } from './programs.ts';

const account = 'lockstep';
// A token that is bound to this Secret ends when the Secret is deleted.
const anchor = 'lockstep-token';

const kubeconfig = z.object({ clusters: z.tuple([z.object({ cluster: z.looseObject({}) })]) });

export type Undo = (cleanUp: () => Promise<unknown>) => void;
export type ScratchCluster = Awaited<ReturnType<typeof scratchCluster>>;

/** Creates a namespace, and a secret in AWS that lets Lockstep into it. Neither may exist yet, so nothing is overwritten. */
export async function scratchCluster(options: { context: string; namespace: string; secret: string }, undo: Undo) {
  const { context, namespace, secret } = options;
  const kubectl = (...args: string[]) => run('kubectl', [`--context=${context}`, `--namespace=${namespace}`, ...args]);

  await kubectl('create', 'namespace', namespace);
  undo(() => kubectl('delete', 'namespace', namespace, '--wait=false'));
  await createSecret(secret, undo);
  await kubectl('create', 'serviceaccount', account);
  const subject = `--serviceaccount=${namespace}:${account}`;
  await kubectl('create', 'rolebinding', account, '--clusterrole=cluster-admin', subject);
  const ownConfig = await kubectl('config', 'view', '--minify', '--flatten', '--output=json');
  const [{ cluster }] = kubeconfig.parse(JSON.parse(ownConfig)).clusters;

  return {
    async issueToken(): Promise<void> {
      await kubectl('create', 'secret', 'generic', anchor);
      const binding = ['--bound-object-kind=Secret', `--bound-object-name=${anchor}`];
      const token = await kubectl('create', 'token', account, '--duration=1h', ...binding);
      const config = {
        'current-context': account,
        contexts: [{ name: account, context: { cluster: account, user: account } }],
        clusters: [{ name: account, cluster }],
        users: [{ name: account, user: { token } }],
      };
      await writeSecret(secret, JSON.stringify(config));
    },
    endToken: () => kubectl('delete', 'secret', anchor),
    valueIn: (configMap: string) => kubectl('get', 'configmap', configMap, '--output=jsonpath={.data.value}'),
  };
}

async function createSecret(name: string, undo: Undo): Promise<void> {
  const client = new SecretsManagerClient(timeouts());
  await client.send(new CreateSecretCommand({ Name: name })).catch((error) => {
    if (!isAwsError(error, 'ResourceExistsException'))
      throw awsFailure(`create the secret ${name}`, 'secretsmanager:CreateSecret', error);
    throw new InputError(`The secret ${name} exists. If an earlier run left it, delete it. Otherwise name another.`);
  });
  undo(() =>
    client.send(new DeleteSecretCommand({ SecretId: name, ForceDeleteWithoutRecovery: true })).catch((error) => {
      throw awsFailure(`delete the secret ${name}`, 'secretsmanager:DeleteSecret', error);
    }),
  );
}
