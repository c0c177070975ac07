import { mkdir, rename, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { writeSecret } from '../../functions/adapters/aws/operations.ts';
import { secretsManager } from '../../functions/adapters/aws/secrets.ts';
import type { AppCredentials } from '../../functions/adapters/github/app.ts';
import { fileSecrets } from '../../functions/adapters/local/secrets.ts';
import type { Deployment } from '../../functions/config/settings.ts';
import { timings } from '../../functions/config/timings.ts';
import { InputError, messageOf } from '../../functions/model/errors.ts';
import { appOf } from '../../functions/wiring/deployment.ts';

/** Where the App's id and its two secrets are kept. */
export interface Vault {
  place: string;
  /** How long the service may go on using a webhook secret that it has read. */
  cacheMs: number;
  readApp(): Promise<AppCredentials | undefined>;
  writeApp(app: AppCredentials): Promise<void>;
  readWebhookSecret(): Promise<string | undefined>;
  writeWebhookSecret(secret: string): Promise<void>;
}

export function deploymentVault(deployment: Deployment): Vault {
  const { app, webhook } = deployment.secrets;
  return {
    place: 'Secrets Manager',
    cacheMs: timings.secretCache + timings.clockSkew,
    readApp: () => appOf(deployment),
    writeApp: (credentials) => writeSecret(app, JSON.stringify(credentials)),
    readWebhookSecret: async () => (await secretsManager().read(webhook))?.value,
    writeWebhookSecret: (secret) => writeSecret(webhook, secret),
  };
}

export function vaultFiles(folder: string) {
  return { id: join(folder, 'app-id'), key: join(folder, 'private-key.pem'), webhook: join(folder, 'webhook-secret') };
}

/** For `lockstep serve`. */
export function folderVault(folder: string): Vault {
  const files = vaultFiles(folder);
  const read = async (file: string) => (await fileSecrets().read(file))?.value;
  return {
    place: folder,
    cacheMs: 0,
    async readApp() {
      const privateKey = await read(files.key);
      return privateKey ? { appId: Number(await read(files.id)), privateKey } : undefined;
    },
    async writeApp({ appId, privateKey }) {
      await writePrivately(files.id, String(appId));
      await writePrivately(files.key, privateKey);
    },
    readWebhookSecret: () => read(files.webhook),
    writeWebhookSecret: (secret) => writePrivately(files.webhook, secret),
  };
}

// In one step, because a running service may read the file at any time.
async function writePrivately(file: string, text: string): Promise<void> {
  try {
    await mkdir(dirname(file), { recursive: true, mode: 0o700 });
    await writeFile(`${file}.new`, text, { mode: 0o600 });
    await rename(`${file}.new`, file);
  } catch (error) {
    throw new InputError({ file, message: `Could not write this: ${messageOf(error)}. Check the folder.` });
  }
}
