export interface StoredBlob {
  text: string;
  /** Changes whenever the text does. */
  tag: string;
}

interface PutOptions {
  /** The tag that the blob must still have, or null if it must not exist. Left out, the write is unconditional. */
  ifTag?: string | null;
  /** The store may drop the blob once it is old. */
  expires?: boolean;
}

export interface Blobs {
  /** Undefined only when the store says that there is no such blob. Any other failure throws. */
  get(key: string): Promise<StoredBlob | undefined>;
  /** The new tag, or undefined if the condition failed. That may be this very write, repeated after a lost answer. */
  put(key: string, text: string, options?: PutOptions): Promise<string | undefined>;
  /** With `ifTag`, it leaves a blob that has changed since. */
  delete(key: string, options?: { ifTag?: string }): Promise<void>;
  /** Every key that starts with the prefix, sorted. */
  list(prefix: string): Promise<string[]>;
}
