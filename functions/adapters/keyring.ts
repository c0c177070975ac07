import { InputError, messageOf } from '../model/errors.ts';
import type { Keyring } from '../ports/keyring.ts';

interface Keys {
  /** As in age's key files: one a line, among comments. */
  ageKeys(): Promise<string>;
  /** The KMS keys that may be tried for a file that names this one. */
  kmsKeysFor(arn: string): string[];
  /** What to do when no key fits. */
  remedy: string;
}

/** Reads the age keys once, and only if a file needs them. */
export function keyring({ ageKeys, kmsKeysFor, remedy }: Keys): Keyring {
  let identities: Promise<string> | undefined;

  async function withAge(armored: string): Promise<Uint8Array | undefined> {
    identities ??= ageKeys();
    const [text, { armor, Decrypter }] = await Promise.all([identities, import('age-encryption')]);
    for (const identity of text.match(/(?<=^\s*)AGE-SECRET-KEY-\S+/gm) ?? []) {
      try {
        const decrypter = new Decrypter();
        decrypter.addIdentity(identity);
        return await decrypter.decrypt(armor.decode(armored));
      } catch {
        // It is another key's, or malformed, and then the library's message quotes it.
      }
    }
    return undefined;
  }

  return async ({ age, kms }) => {
    const attempts = [
      ...age.map(
        ({ enc }) =>
          () =>
            withAge(enc),
      ),
      ...kms.flatMap(({ arn, enc, context }) =>
        kmsKeysFor(arn).map(
          (key) => async () => (await import('./aws/kms.ts')).kmsDecrypt(key, enc, context ?? undefined),
        ),
      ),
    ];
    const failures: unknown[] = [];
    for (const attempt of attempts) {
      const key = await attempt().catch((error) => void failures.push(error));
      if (key) return key;
    }
    // The key that could not be tried may be the one that fits.
    const transient = failures.find((error) => !(error instanceof InputError));
    if (transient) throw transient;
    const wanted = [...age.map(({ recipient }) => recipient), ...kms.map(({ arn }) => arn)].join(', ');
    throw new InputError(
      [`No key opens this file, which is encrypted for ${wanted}.`, ...new Set(failures.map(messageOf)), remedy].join(
        ' ',
      ),
    );
  };
}
