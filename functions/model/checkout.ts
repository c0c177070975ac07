export interface FileEntry {
  /** From the checkout's root, with forward slashes. The root itself is the empty string. */
  path: string;
  type: 'file' | 'folder' | 'link' | 'submodule';
  /** In bytes, for a file. */
  size?: number;
}

/** The files of one commit, of one would-be merge, or of a folder on disk. No method follows a symbolic link. */
export interface Checkout {
  /** What lies directly in a folder, sorted by path. */
  children(folder: string): Promise<FileEntry[]>;
  /** A file's bytes, or a link's target. */
  read(path: string): Promise<Uint8Array>;
}

export interface GitCheckout extends Checkout {
  /** Equal in two checkouts exactly when the path, a file or a whole folder, holds the same. Undefined if absent. */
  idOf(path: string): string | undefined;
}
