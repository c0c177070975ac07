// The options that `serve` and `doctor --config` share.
import { createPrivateKey } from 'node:crypto';
import { fileSecrets } from '../functions/adapters/local/secrets.ts';
import { InputError } from '../functions/model/errors.ts';
import type { Storage } from '../functions/store/store.ts';
import { openStorage } from '../functions/wiring/storage.ts';

export async function serviceStorage(state: string): Promise<Storage> {
  const { storage, prefix } = await openStorage(state);
  if (prefix) throw new InputError('--state: the service picks its own prefixes. Give s3://BUCKET?table=TABLE.');
  return storage;
}

export async function secretIn(file: string, what: string) {
  const secret = await fileSecrets().read(file);
  if (!secret) throw new InputError({ file, message: `This file is missing or empty. Put ${what} in it.` });
  return secret;
}

export async function privateKeyIn(file: string): Promise<string> {
  const { value } = await secretIn(file, "the App's private key");
  try {
    createPrivateKey(value);
  } catch {
    throw new InputError({ file, message: "This is not a private key. Use the .pem file from the App's settings." });
  }
  return value;
}

export function appIdOf(text: string): number {
  if (/^[1-9]\d*$/.test(text)) return Number(text);
  throw new InputError(`--app-id ${text}: give the number that the App's settings call App ID.`);
}
