import { TransientError } from '../model/errors.ts';
import type { Blobs } from '../ports/blobs.ts';
import { type Codec, Damaged, ifUnopenable, TooNew } from './codec.ts';

export interface Stored<Content> {
  content: Content;
  tag: string;
  storedVersion: number;
}

export interface Versioned<Content> {
  readonly content: Content;
  save(changes: Partial<Content>): Promise<void>;
}

export interface CollectionOptions<Content extends object> {
  blobs: Blobs;
  /** Ends in a slash. */
  prefix: string;
  /** Names a key for people. */
  locate: (key: string) => string;
  codec: Codec<Content>;
  expires?: boolean;
}

/** The documents of one kind, by name. */
export class Collection<Content extends object> {
  readonly #options: CollectionOptions<Content>;

  constructor(options: CollectionOptions<Content>) {
    this.#options = options;
  }

  /** The version that it writes. */
  get version(): number {
    return this.#options.codec.version;
  }

  async open(name: string): Promise<Stored<Content> | undefined> {
    const blob = await this.#options.blobs.get(this.#key(name));
    return blob && { ...this.#options.codec.read(blob.text, this.locate(name)), tag: blob.tag };
  }

  async read(name: string): Promise<Content | undefined> {
    return (await this.open(name))?.content;
  }

  /** For a document that only spares work, and so counts as absent when it is damaged or too new. */
  tryGet(name: string): Promise<Content | undefined> {
    return this.read(name).catch(ifUnopenable);
  }

  /** The same, with the tag that it takes to replace it. */
  async tryOpen(name: string): Promise<{ content?: Content; tag: string | null }> {
    const stored = await this.open(name).catch(async (error) => {
      if (error instanceof Damaged || error instanceof TooNew) return { tag: await this.tagOf(name) };
      throw error;
    });
    return stored ?? { tag: null };
  }

  /** For replacing a document that does not open. */
  async tagOf(name: string): Promise<string | null> {
    return (await this.#options.blobs.get(this.#key(name)))?.tag ?? null;
  }

  /** The new tag, or undefined if the document no longer has `ifTag` (null: if it exists). */
  async write(name: string, content: Content, ifTag?: string | null): Promise<string | undefined> {
    const { blobs, codec, expires } = this.#options;
    const text = codec.write(content);
    const tag = await blobs.put(this.#key(name), text, { ifTag, expires });
    if (tag) return tag;
    // A write whose answer was lost is repeated, and then fails on its own result.
    const found = await blobs.get(this.#key(name));
    return found?.text === text ? found.tag : undefined;
  }

  /** Opens a document for changes that fail, and overwrite nothing, if someone else writes it meanwhile. */
  async edit(name: string, empty: Content): Promise<Versioned<Content>> {
    const stored = await this.open(name);
    let tag = stored?.tag ?? null;
    const draft = {
      content: stored?.content ?? empty,
      save: async (changes: Partial<Content>) => {
        const content = { ...draft.content, ...changes };
        const written = await this.write(name, content, tag);
        if (!written) throw new TransientError(`Another worker has changed ${this.locate(name)} meanwhile.`);
        [draft.content, tag] = [content, written];
      },
    };
    return draft;
  }

  /** For a collection that holds one document. */
  only(name: string) {
    return {
      read: () => this.read(name),
      tryGet: () => this.tryGet(name),
      write: (content: Content) => this.write(name, content),
      edit: (empty: Content) => this.edit(name, empty),
    };
  }

  delete(name: string, ifTag?: string): Promise<void> {
    return this.#options.blobs.delete(this.#key(name), { ifTag });
  }

  async names(folder = ''): Promise<string[]> {
    const { blobs, prefix } = this.#options;
    const keys = await blobs.list(prefix + folder);
    return keys.filter((key) => key.endsWith('.json')).map((key) => key.slice(prefix.length, -'.json'.length));
  }

  locate(name: string): string {
    return this.#options.locate(this.#key(name));
  }

  #key(name: string): string {
    return `${this.#options.prefix}${name}.json`;
  }
}
