import { InputError, type Place } from '../../model/errors.ts';
import type { Keyring } from '../../ports/keyring.ts';
import { holdsCiphertext, type Plaintext } from '../sops/cipher.ts';
import { contentsOf } from '../sops/contents.ts';
import { isEncrypted, leavesOf, readSealed, type Sealed } from '../sops/file.ts';
import { metadataOf, openSealed } from '../sops/open.ts';
import type { Tree } from '../tree.ts';
import type { Release, Values } from './release.ts';

type Value = Plaintext['value'];

/** Gives the chart something else for an encrypted value. `index` tells the values apart. */
export type Disguise = (value: Value, index: number) => Value;

/** Gives a release its decrypted values, or what stands in for them. */
export type Unseal = (release: Release) => Release;

interface Secret extends Plaintext {
  ciphertext: string;
  place: Place;
}

/** The values files of a stack's releases that SOPS has encrypted. */
export class EncryptedValues {
  readonly secrets: Secret[];
  readonly #sealed: Sealed[];

  private constructor(sealed: Sealed[], secrets: Secret[]) {
    this.#sealed = sealed;
    this.secrets = secrets;
  }

  /** Undefined if there are none. Without a keyring, each value is a placeholder of its type. */
  static async open(releases: Release[], tree: Tree, keyring?: Keyring): Promise<EncryptedValues | undefined> {
    const files = new Set(releases.flatMap(({ values }) => values.flatMap((each) => fileOf(each) ?? [])));
    const sealed = (await Promise.all([...files].map((file) => readFile(file, tree)))).flat();
    if (sealed.length === 0) return undefined;
    const secrets = await Promise.all(sealed.map((each) => secretsOf(each, keyring)));
    return new EncryptedValues(sealed, secrets.flat());
  }

  get files(): string[] {
    return [...new Set(this.#sealed.map(({ file }) => file))];
  }

  /** No schema is checked against stand-ins, since it may well refuse them. */
  unseal(disguise?: Disguise): Unseal {
    const plaintexts = new Map<string, Plaintext>(
      this.secrets.map((secret, index) => [
        secret.ciphertext,
        disguise ? plaintextOf(disguise(secret.value, index)) : secret,
      ]),
    );
    const unsealed = (values: Values): Values[] => {
      const parts = this.#sealed.filter(({ file }) => file === fileOf(values));
      return parts.length === 0
        ? [values]
        : parts.map((part) => ({ file: part.file, bytes: contentsOf(part, plaintexts) }));
    };
    return (release) => ({ ...release, values: release.values.flatMap(unsealed), skipsSchema: Boolean(disguise) });
  }

  leaveOut(): Unseal {
    const isPlain = (values: Values) => !this.files.includes(fileOf(values) ?? '');
    return (release) => ({ ...release, values: release.values.filter(isPlain), skipsSchema: true });
  }
}

/** The text is valid both as a name and as base64. */
export function placeholder(prefix: 'standin' | 'unknown', index: number): string {
  return `${prefix}${String(index).padStart(5, '0')}`;
}

function fileOf(values: Values): string | undefined {
  return values !== 'defaults' && 'file' in values ? values.file : undefined;
}

async function readFile(file: string, tree: Tree): Promise<Sealed[]> {
  const bytes = await tree.read(file);
  const sealed = readSealed({ file, bytes });
  if (isEncrypted(bytes) && (sealed.length === 0 || sealed[0]?.format === 'dotenv')) {
    const message =
      'This SOPS file is damaged, or is neither YAML nor JSON. Restore it from Git, or encrypt it as YAML.';
    throw new InputError({ file, message });
  }
  return sealed;
}

async function secretsOf(sealed: Sealed, keyring?: Keyring): Promise<Secret[]> {
  metadataOf(sealed);
  const opened = keyring && (await openSealed(sealed, keyring));
  return leavesOf(sealed).flatMap(({ value, path, document }, index) => {
    if (typeof value !== 'string' || !holdsCiphertext(value)) return [];
    const plaintext = opened?.get(value) ?? plaintextOf(ofSameType(value, index));
    return [{ ...plaintext, ciphertext: value, place: document.placeOf(path) }];
  });
}

function ofSameType(ciphertext: string, index: number): Value {
  if (ciphertext.endsWith('type:bool]')) return true;
  return /type:(int|float)\]$/.test(ciphertext) ? 1 : placeholder('unknown', index);
}

function plaintextOf(value: Value): Plaintext {
  return { value, bytes: Buffer.from(String(value)) };
}
