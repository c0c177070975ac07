import type { Blobs, StoredBlob } from '../../functions/ports/blobs.ts';

export class MemoryBlobs implements Blobs {
  readonly stored = new Map<string, StoredBlob>();
  /** Sees each write that succeeds. */
  onPut?: (key: string, text: string) => void;
  #writes = 0;

  async get(key: string) {
    return this.stored.get(key);
  }

  async put(key: string, text: string, { ifTag }: { ifTag?: string | null } = {}) {
    const before = this.stored.get(key);
    if (ifTag !== undefined && ifTag !== (before?.tag ?? null)) return undefined;
    // As in S3, the same text keeps its tag.
    const tag = before?.text === text ? before.tag : `"${++this.#writes}"`;
    this.stored.set(key, { text, tag });
    this.onPut?.(key, text);
    return tag;
  }

  async delete(key: string, { ifTag }: { ifTag?: string } = {}) {
    if (!ifTag || ifTag === this.stored.get(key)?.tag) this.stored.delete(key);
  }

  async list(prefix: string) {
    return [...this.stored.keys()].filter((key) => key.startsWith(prefix)).sort();
  }
}
