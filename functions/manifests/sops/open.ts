import { createHash } from 'node:crypto';
import * as z from 'zod';
import { InputError } from '../../model/errors.ts';
import type { Keyring } from '../../ports/keyring.ts';
import { decryptValue, holdsCiphertext, type Plaintext } from './cipher.ts';
import { leavesOf, type Sealed } from './file.ts';

const listOf = <Item extends z.ZodType>(item: Item) =>
  z.preprocess((list) => Object.values(list ?? []), z.array(item)).default([]);

const metadataSchema = z.object({
  mac: z.string(),
  lastmodified: z.string(),
  mac_only_encrypted: z.union([z.boolean(), z.stringbool()]).optional(),
  age: listOf(z.object({ recipient: z.string(), enc: z.string() })),
  kms: listOf(z.object({ arn: z.string(), enc: z.string(), context: z.record(z.string(), z.string()).nullish() })),
  key_groups: listOf(z.unknown()),
});

/** SOPS starts the MAC with the digest of its name when that covers only the encrypted values. */
const onlyEncryptedSeed = createHash('sha256').update('sops').digest();

/** Throws for a file that no keyring could open. */
export function metadataOf(sealed: Sealed) {
  const refusal = (message: string) => new InputError({ file: sealed.file, message });
  const metadata = metadataSchema.safeParse(sealed.metadata).data;
  if (!metadata) throw refusal('The section that SOPS added to this file is damaged. Restore the file from Git.');
  if (metadata.key_groups.length > 0 || metadata.age.length + metadata.kms.length === 0) {
    throw refusal(
      'Lockstep decrypts with age or AWS KMS, in one key group. Add such a key to .sops.yaml, and run sops updatekeys on this file.',
    );
  }
  return metadata;
}

/** The file's values by their ciphertext, once each of them and the file as a whole have proved untouched. */
export async function openSealed(sealed: Sealed, keyring: Keyring): Promise<Map<string, Plaintext>> {
  const refusal = (message: string) => new InputError({ file: sealed.file, message });
  const metadata = metadataOf(sealed);
  const key = await keyring(metadata).catch((error) => {
    throw error instanceof InputError ? refusal(error.message) : error;
  });

  const values = new Map<string, Plaintext>();
  const digest = createHash('sha512').update(metadata.mac_only_encrypted ? onlyEncryptedSeed : '');
  for (const { value, path, document } of leavesOf(sealed)) {
    if (typeof value === 'string' && holdsCiphertext(value)) {
      const keys = path.filter((step) => typeof step === 'string');
      const plaintext = decryptValue(value, key, `${keys.join(':')}:`);
      if (!plaintext) throw new InputError({ message: valueChanged, ...document.placeOf(path) });
      values.set(value, plaintext);
      digest.update(plaintext.bytes);
    } else if (!metadata.mac_only_encrypted) {
      digest.update(typeof value === 'boolean' ? (value ? 'True' : 'False') : String(value));
    }
  }
  const mac = decryptValue(metadata.mac, key, metadata.lastmodified);
  if (mac?.value !== digest.digest('hex').toUpperCase()) throw refusal(fileChanged);
  return values;
}

const valueChanged =
  'This encrypted value was changed or moved after SOPS wrote it. Restore it from Git, and edit the file with sops.';
const fileChanged =
  'This file was changed after SOPS wrote it, so its MAC does not match. Restore it from Git. If the change is meant, run sops --rotate --ignore-mac --in-place on it.';
