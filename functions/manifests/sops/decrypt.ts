import type { Place, Problem } from '../../model/errors.ts';
import { InputError } from '../../model/errors.ts';
import { isJsonObject, type Json, type JsonObject, leaves, type Path, textAt } from '../../model/json.ts';
import { remember } from '../../model/remember.ts';
import type { Keyring } from '../../ports/keyring.ts';
import type { Document } from '../yaml/documents.ts';
import { ciphertexts, holdsCiphertext, isEncryptedComment, type Plaintext } from './cipher.ts';
import { contentsOf } from './contents.ts';
import { isEncrypted, leavesOf, readSealed, type Sealed, type SourceFile } from './file.ts';
import { metadataOf, openSealed } from './open.ts';

export type Decrypted = Document & { decrypted?: Path[] };

/** Annotations that steer a tool are quoted in plans and errors. */
const steering = /(^|\.)(lockstep\.dev|argoproj\.io|fluxcd\.io|helm\.sh)\//;

/**
 * Decrypts rendered objects. A patch can move a value anywhere, so each is traced by its ciphertext to the file that it
 * was encrypted in, and is checked there.
 */
export class Decryption {
  readonly errors: Problem[] = [];
  /** Files that stayed shut for want of a keyring. Their values are empty. */
  readonly unopened = new Set<string>();
  readonly #sources: SourceFile[];
  readonly #keyring?: Keyring;
  readonly #opened = new Map<Sealed, Promise<Map<string, Plaintext>>>();
  #homes?: Map<string, Sealed>;

  constructor(sources: SourceFile[], keyring?: Keyring) {
    this.#sources = sources;
    this.#keyring = keyring;
  }

  /** Undefined after an error. */
  async decrypt(document: Document): Promise<Decrypted | undefined> {
    const { value, placeOf } = document;
    if (!isJsonObject(value) || staysEncrypted(value)) return document;
    const isSecret = value.apiVersion === 'v1' && value.kind === 'Secret';
    if (!mayHoldCiphertext(value) && !(isSecret && mayBeEncrypted(value))) return document;
    const decrypted: Path[] = [];

    const visit = async (node: Json, path: Path): Promise<Json> => {
      if (typeof node === 'string') {
        const isEncoded = isSecret && path[0] === 'data' && !holdsCiphertext(node);
        const place = () => placeOf(path);
        const plain = await (isEncoded ? this.#revealEncoded(node, place) : this.#reveal(node, place));
        if (plain === undefined) return node;
        if (!mayBeSecret(path)) throw new InputError({ message: mustBePlain, ...place() });
        decrypted.push(path);
        return plain;
      }
      if (Array.isArray(node)) {
        const items = node.filter((item) => !isEncryptedComment(item));
        return Promise.all(items.map((item, index) => visit(item, [...path, index])));
      }
      if (!isJsonObject(node)) return node;
      const entries: [string, Json][] = [];
      for (const [key, child = null] of Object.entries(node)) {
        if (holdsCiphertext(key)) throw new InputError({ message: mustBePlain, ...placeOf(path) });
        if (path.length === 0 && key === 'sops' && textAt(child, 'mac')) continue;
        entries.push([key, await visit(child, [...path, key])]);
      }
      return Object.fromEntries(entries);
    };

    try {
      return { value: await visit(value, []), placeOf, ...(decrypted.length > 0 && { decrypted }) };
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      this.errors.push(...error.problems);
      return undefined;
    }
  }

  /** Undefined if there is nothing to decrypt. A whole encrypted file is left for the program that reads it. */
  async #reveal(text: string, place: () => Place): Promise<Plaintext['value'] | undefined> {
    if (!holdsCiphertext(text) || isEncrypted(Buffer.from(text))) return undefined;
    const values = new Map<string, Plaintext['value']>();
    for (const ciphertext of text.match(ciphertexts) ?? []) {
      const home = this.#homeOf(ciphertext);
      if (home) values.set(ciphertext, (await this.#open(home))?.get(ciphertext)?.value ?? '');
    }
    if (holdsCiphertext(text.replace(ciphertexts, (found) => (values.has(found) ? '' : found)))) {
      // A mention, as in a script or a policy, is no value.
      if (!text.startsWith('ENC[') && !text.match(ciphertexts)) return undefined;
      throw new InputError({ message: hasNoHome, ...place() });
    }
    return values.get(text) ?? text.replace(ciphertexts, (found) => String(values.get(found)));
  }

  /** A secretGenerator puts a whole encrypted file in base64, or one value of an env file. */
  async #revealEncoded(encoded: string, place: () => Place): Promise<string | undefined> {
    const bytes = Buffer.from(encoded, 'base64');
    if (!isEncrypted(bytes)) {
      const plain = await this.#reveal(bytes.toString(), place);
      return plain === undefined ? undefined : Buffer.from(String(plain)).toString('base64');
    }
    const { file } = this.#sources.find((source) => bytes.equals(source.bytes)) ?? place();
    const contents = readSealed({ file, bytes }).map(async (sealed) => {
      const values = await this.#open(sealed);
      return values ? contentsOf(sealed, values) : Buffer.of();
    });
    if (contents.length === 0) throw new InputError({ file, message: isUnreadable });
    return Buffer.concat(await Promise.all(contents)).toString('base64');
  }

  #homeOf(ciphertext: string): Sealed | undefined {
    this.#homes ??= new Map(
      this.#sources
        .flatMap(readSealed)
        .flatMap((sealed) => leavesOf(sealed).map(({ value }) => [String(value), sealed] as const)),
    );
    return this.#homes.get(ciphertext);
  }

  async #open(sealed: Sealed): Promise<Map<string, Plaintext> | undefined> {
    const keyring = this.#keyring;
    if (keyring) return remember(this.#opened, sealed, () => openSealed(sealed, keyring));
    metadataOf(sealed);
    this.unopened.add(sealed.file);
    return undefined;
  }
}

function mayHoldCiphertext(value: Json | undefined): boolean {
  if (typeof value === 'string') return holdsCiphertext(value);
  if (Array.isArray(value)) return value.some(mayHoldCiphertext);
  if (isJsonObject(value))
    for (const key in value) if (holdsCiphertext(key) || mayHoldCiphertext(value[key])) return true;
  return false;
}

/** A Secret can also hold ciphertext, or a whole encrypted file, in base64. */
function mayBeEncrypted(secret: JsonObject): boolean {
  const decoded = leaves(secret.data).map(({ value }) => Buffer.from(String(value), 'base64'));
  return 'sops' in secret || decoded.some((bytes) => isEncrypted(bytes) || holdsCiphertext(bytes.toString()));
}

/** Something in the cluster decrypts these. */
function staysEncrypted(object: Json): boolean {
  const policy = textAt(object, 'metadata', 'annotations', 'kustomize.toolkit.fluxcd.io/decrypt');
  return textAt(object, 'kind') === 'SopsSecret' || policy?.toLowerCase() === 'disabled';
}

export function mayBeSecret([top, map, key]: Path): boolean {
  if (top === 'metadata') return map === 'annotations' && key !== undefined && !steering.test(String(key));
  return top !== 'apiVersion' && top !== 'kind';
}

const mustBePlain =
  "An encrypted value cannot be a key, a kind, a name, a namespace, a label or a directive, since plans show those. Write it in plain text: sops --encrypted-regex '^(data|stringData)$' encrypts only a Secret's values.";
const isUnreadable =
  'This SOPS file is damaged, or is INI, which Lockstep does not read. Encrypt it again with --input-type binary.';
const hasNoHome =
  'This encrypted value is damaged, or is not from a SOPS file that the stack reads outside a chart. Restore its file from Git, or move that file out of the chart.';
