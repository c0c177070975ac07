import * as z from 'zod';
import { toDotPath } from 'zod/v4/core';
import { InputError } from '../model/errors.ts';
import { formatJson, isJsonObject, type Json, type JsonObject, parseJson } from '../model/json.ts';
import { StoredNames } from './stored-names.ts';

/** Turns a document of one version into one of the next. */
export type Migration = (older: JsonObject) => JsonObject;

export interface CodecOptions<Content> {
  schema: z.ZodType<Content>;
  /** The first turns version 1 into 2. Only ever add to the end. */
  migrations?: Migration[];
  /** Fields that are stored under another name than the code gives them, such as `'pushes.sequence': 'serial'`. */
  storedAs?: Record<string, string>;
  /** For a large document that is read far more often than it changes. Its readers then share one copy, which none may change. */
  parsesOnce?: true;
  /** What to do about a damaged document. */
  remedy: string;
}

interface Parsed<Content> {
  content: Content;
  storedVersion: number;
}

export class Damaged extends InputError {
  override readonly name = 'Damaged';
}

export class TooNew extends InputError {
  override readonly name = 'TooNew';
}

const versionNumber = z.int().min(1);

/** How one kind of document is stored: as JSON with a version, migrated on read. */
export class Codec<Content extends object, Written extends object = Content> {
  readonly version: number;
  readonly #options: CodecOptions<Content>;
  readonly #names: StoredNames;
  #last: { text: string; parsed: Parsed<Content> } | undefined;

  constructor(options: CodecOptions<Content>) {
    this.#options = options;
    this.#names = new StoredNames(options.storedAs ?? {});
    this.version = 1 + (options.migrations?.length ?? 0);
  }

  write(content: Written): string {
    return `${formatJson({ version: this.version, ...this.#names.toStored(content) })}\n`;
  }

  read(text: string, file: string): Parsed<Content> {
    if (!this.#options.parsesOnce) return this.#parse(text, file);
    if (this.#last?.text !== text) this.#last = { text, parsed: this.#parse(text, file) };
    return this.#last.parsed;
  }

  #parse(text: string, file: string): Parsed<Content> {
    const { schema, migrations = [], remedy } = this.#options;
    const damaged = (why: string) => new Damaged({ file, message: `The document is damaged: ${why}. ${remedy}` });

    let stored: Json;
    try {
      stored = parseJson(text);
    } catch {
      throw damaged('it is not JSON');
    }
    const storedVersion = versionNumber.safeParse(isJsonObject(stored) && stored.version).data;
    if (!isJsonObject(stored) || !storedVersion) throw damaged('it has no version');
    if (storedVersion > this.version) {
      const message = `A newer Lockstep wrote this in format ${storedVersion}, and this one reads up to ${this.version}. Upgrade Lockstep.`;
      throw new TooNew({ file, message });
    }

    let migrated: JsonObject;
    try {
      migrated = migrations.slice(storedVersion - 1).reduce((older, step) => step(older), stored);
    } catch {
      throw damaged(`it does not fit format ${storedVersion}`);
    }
    const parsed = schema.safeParse(this.#names.fromStored(migrated));
    if (parsed.success) return { content: parsed.data, storedVersion };
    throw damaged(`${toDotPath(this.#names.storedPath(parsed.error.issues[0]?.path ?? []))} is missing or wrong`);
  }
}

/** For a field that can be worked out again: when it does not parse, it is dropped and blocks nothing. */
export function recomputable<Schema extends z.ZodType>(schema: Schema) {
  return schema.optional().catch(undefined);
}

/** For a `catch` that lets a damaged or too new document count as absent. */
export function ifUnopenable(error: unknown): undefined {
  if (error instanceof Damaged || error instanceof TooNew) return undefined;
  throw error;
}
