import * as z from 'zod';
import { toDotPath } from 'zod/v4/core';
import { LockstepError } from '../model/errors.ts';
import { formatJson, isJsonObject, type Json, type JsonObject, parseJson } from '../model/json.ts';

/** Turns a document of one version into one of the next. */
export type Migration = (older: JsonObject) => JsonObject;

export interface FormatOptions<Content> {
  schema: z.ZodType<Content>;
  /** The first turns version 1 into 2. Only ever add to the end. */
  migrations?: Migration[];
  /** What to do about a damaged document. */
  wayOut: string;
}

export class Damaged extends LockstepError {
  override readonly name = 'Damaged';
}

export class TooNew extends LockstepError {
  override readonly name = 'TooNew';
}

/** How one kind of document is stored: as JSON with a version, migrated on read. */
export class Format<Content extends object> {
  readonly version: number;
  readonly #options: FormatOptions<Content>;

  constructor(options: FormatOptions<Content>) {
    this.#options = options;
    this.version = 1 + (options.migrations?.length ?? 0);
  }

  write(content: Content): string {
    return `${formatJson({ version: this.version, ...content })}\n`;
  }

  read(text: string, file: string): { content: Content; storedVersion: number } {
    const { schema, migrations = [], wayOut } = this.#options;
    const damaged = (why: string) => new Damaged({ file, message: `The document is damaged: ${why}. ${wayOut}` });

    let stored: Json;
    try {
      stored = parseJson(text);
    } catch {
      throw damaged('it is not JSON');
    }
    const storedVersion = z
      .int()
      .min(1)
      .safeParse(isJsonObject(stored) && stored.version).data;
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
    const parsed = schema.safeParse(migrated);
    if (parsed.success) return { content: parsed.data, storedVersion };
    throw damaged(`${toDotPath(parsed.error.issues[0]?.path ?? [])} is missing or wrong`);
  }
}

/** For a field that can be worked out again: when it does not parse, it is dropped and blocks nothing. */
export function recomputable<Schema extends z.ZodType>(schema: Schema) {
  return schema.optional().catch(undefined);
}
