import { posix } from 'node:path';
import type { FileEntry, GitCheckout } from '../model/checkout.ts';
import { InputError } from '../model/errors.ts';
import type { GitTree } from '../ports/git-objects.ts';
import { type BlobCache, maxFileBytes } from './blobs.ts';
import { gitId, parentOf, typeOf } from './tree.ts';

const lfsPointer = /^version https:\/\/git-lfs\.github\.com\/spec\/v1\r?\n/;

/** Works folder ids out as Git does, so a merge that exists only here has the ids that its commit will have. */
export class TreeCheckout implements GitCheckout {
  readonly #tree: GitTree;
  readonly #blobs: BlobCache;
  readonly #folders = new Map<string, string[]>([['', []]]);
  readonly #folderIds = new Map<string, string>();

  constructor(tree: GitTree, blobs: BlobCache) {
    this.#tree = tree;
    this.#blobs = blobs;
    for (const path of tree.keys()) this.#add(path);
  }

  async children(folder: string): Promise<FileEntry[]> {
    return (this.#folders.get(folder) ?? []).toSorted().map((path) => this.#describe(path));
  }

  async read(path: string): Promise<Uint8Array> {
    const refuse = (message: string) => new InputError({ file: path, message });
    const leaf = this.#tree.get(path);
    if (!leaf) throw refuse('There is no such file in this commit.');
    if (typeOf(leaf) === 'submodule') throw refuse('Submodules are not read. Commit its files instead.');
    if (leaf.size > maxFileBytes) throw refuse(`The file is larger than ${maxFileBytes / 2 ** 20} MiB. Split it up.`);
    const bytes = await this.#blobs.read(leaf);
    if (lfsPointer.test(bytes.toString('latin1', 0, 64))) {
      throw refuse('The file is kept in Git LFS, which is not read. Commit it as an ordinary file.');
    }
    return bytes;
  }

  idOf(path: string): string | undefined {
    const leaf = this.#tree.get(path);
    if (!leaf) return this.#folders.has(path) ? this.#folderId(path) : undefined;
    // A link has the id of a file that holds its target as text.
    return typeOf(leaf) === 'link' ? `link:${leaf.id}` : leaf.id;
  }

  #add(path: string): void {
    const parent = parentOf(path);
    if (!this.#folders.has(parent)) {
      this.#folders.set(parent, []);
      this.#add(parent);
    }
    this.#folders.get(parent)?.push(path);
  }

  #describe(path: string): FileEntry {
    const leaf = this.#tree.get(path);
    const type = leaf ? typeOf(leaf) : 'folder';
    return type === 'file' ? { path, type, size: leaf?.size } : { path, type };
  }

  #folderId(folder: string): string {
    const known = this.#folderIds.get(folder);
    if (known) return known;
    const rows = (this.#folders.get(folder) ?? []).map((path) => {
      const name = posix.basename(path);
      const leaf = this.#tree.get(path);
      const { mode, id } = leaf ?? { mode: '40000', id: this.#folderId(path) };
      const order = Buffer.from(leaf ? name : `${name}/`);
      return { order, bytes: [Buffer.from(`${mode} ${name}\0`), Buffer.from(id, 'hex')] };
    });
    rows.sort((a, b) => a.order.compare(b.order));
    const id = gitId('tree', Buffer.concat(rows.flatMap(({ bytes }) => bytes)));
    this.#folderIds.set(folder, id);
    return id;
  }
}
