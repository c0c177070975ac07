import { secretsManager } from '../adapters/aws/secrets.ts';
import { type AppCredentials, appCredentials, GitHubApp } from '../adapters/github/app.ts';
import { variables } from '../config/variables.ts';
import { TransientError } from '../model/errors.ts';
import type { Secrets } from '../ports/secrets.ts';
import { awsStorage } from './aws-storage.ts';
import { commonServices } from './lambda.ts';

export function resyncServices() {
  const given = variables.sweep.parse(process.env);
  const common = commonServices(given);
  const secrets = secretsManager();
  const credentials = () => readApp(secrets, given.LOCKSTEP_APP_SECRET);
  return {
    ...common,
    secrets,
    app: credentials,
    storage: awsStorage(given.LOCKSTEP_BUCKET, given.LOCKSTEP_TABLE),
    forge: new GitHubApp({ apiUrl: common.config.github.apiUrl, credentials, log: common.log }),
  };
}

/** Read for each new JWT, so a rotated key is in use within minutes, or as soon as GitHub refuses the old one. */
export async function readApp(secrets: Secrets, name: string): Promise<AppCredentials> {
  const secret = await secrets.read(name);
  if (!secret) throw new TransientError('This deployment has no GitHub App yet. Run `lockstep setup`.');
  try {
    return appCredentials.parse(JSON.parse(secret.value));
  } catch {
    // The parser's own message would quote the key.
    throw new TransientError(`The secret ${name} must be JSON with "appId" and "privateKey". Store it in that form.`);
  }
}
