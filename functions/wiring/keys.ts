import { homedir } from 'node:os';
import { join } from 'node:path';
import { keyring } from '../adapters/keyring.ts';
import { fileSecrets } from '../adapters/local/secrets.ts';
import type { OperatorConfig } from '../config/operator.ts';
import { TransientError } from '../model/errors.ts';
import type { Keyring } from '../ports/keyring.ts';
import type { Secrets } from '../ports/secrets.ts';

/** Only the keys that the operator gave that cluster, whichever a file names. */
export function clusterKeys(config: OperatorConfig, secrets: Secrets): (cluster: string) => Keyring {
  return (cluster) => {
    const { ageSecret, kmsKeys = [] } = config.clusters[cluster]?.sops ?? {};
    return keyring({
      ageKeys: async () => (ageSecret ? readKeys(secrets, ageSecret) : ''),
      // An alias can stand for any key of its account and region.
      kmsKeysFor: (arn) => kmsKeys.filter((key) => key === arn || key.startsWith(arn.replace(/:alias\/.*/, ':key/'))),
      remedy: `Encrypt it for a key of cluster ${cluster}, or ask Lockstep's operator to add one under that cluster's sops.`,
    });
  };
}

/** The keys that sops itself would find. */
export function userKeys(): Keyring {
  const { SOPS_AGE_KEY, SOPS_AGE_KEY_FILE } = process.env;
  const usualFile = join(configFolder(), 'sops', 'age', 'keys.txt');
  return keyring({
    async ageKeys() {
      const named = SOPS_AGE_KEY_FILE && (await readKeys(fileSecrets(), SOPS_AGE_KEY_FILE));
      return [SOPS_AGE_KEY, named, (await fileSecrets().read(usualFile))?.value].join('\n');
    },
    kmsKeysFor: (arn) => (/^arn:aws[\w-]*:kms:[a-z\d-]+:\d+:/.test(arn) ? [arn] : []),
    remedy: `Put an age key in SOPS_AGE_KEY, in the file that SOPS_AGE_KEY_FILE names or in ${usualFile}. For KMS, sign in to AWS.`,
  });
}

async function readKeys(secrets: Secrets, name: string): Promise<string> {
  const secret = await secrets.read(name);
  // The name is not repeated, since a key is easily given in its place.
  if (!secret) throw new TransientError('The file or secret that should hold the age keys is missing or empty.');
  return secret.value;
}

function configFolder(): string {
  const { XDG_CONFIG_HOME, APPDATA } = process.env;
  if (process.platform === 'win32' && APPDATA) return APPDATA;
  return XDG_CONFIG_HOME || join(homedir(), process.platform === 'darwin' ? 'Library/Application Support' : '.config');
}
