import pLimit from 'p-limit';
import { TransientError } from '../model/errors.ts';
import type { GitObjects, GitTree, Leaf } from '../ports/git-objects.ts';
import { gitId } from './tree.ts';

export const maxFileBytes = 32 * 2 ** 20;

/** Files' contents by blob id. The first few of a commit cost a call each, and the rest come in its tarball. */
export class BlobCache {
  readonly #repo: GitObjects;
  readonly #treeOf: (commit: string) => Promise<GitTree>;
  readonly #readsBeforeArchive: number;
  readonly #blobs = new Map<string, Promise<Buffer>>();
  readonly #reads = new Map<string, number>();
  readonly #archives = new Map<string, Promise<Map<string, Buffer>>>();
  readonly #limit = pLimit(16);

  constructor(repo: GitObjects, treeOf: (commit: string) => Promise<GitTree>, readsBeforeArchive = 24) {
    this.#readsBeforeArchive = readsBeforeArchive;
    this.#repo = repo;
    this.#treeOf = treeOf;
  }

  read(leaf: Leaf): Promise<Buffer> {
    const blob = this.#blobs.get(leaf.id) ?? this.#fetch(leaf);
    this.#blobs.set(leaf.id, blob);
    return blob;
  }

  /** Holds content that no commit has, and gives its id. */
  add(bytes: Buffer): string {
    const id = gitId('blob', bytes);
    this.#blobs.set(id, Promise.resolve(bytes));
    return id;
  }

  async #fetch({ id, commit }: Leaf): Promise<Buffer> {
    // Commits share most of their files, so any tarball may do. One that starts meanwhile is looked through too.
    for (const archive of this.#archives.values()) {
      const bytes = (await archive).get(id);
      if (bytes) return bytes;
    }
    const reads = (this.#reads.get(commit) ?? 0) + 1;
    this.#reads.set(commit, reads);
    const archived = reads === this.#readsBeforeArchive + 1 ? (await this.#startArchive(commit)).get(id) : undefined;
    return archived ?? this.#limit(() => this.#repo.blob(id));
  }

  #startArchive(commit: string): Promise<Map<string, Buffer>> {
    const archive = this.#treeOf(commit).then((tree) => this.#repo.archive(commit, tree).catch(noneIfTransient));
    this.#archives.set(commit, archive);
    return archive;
  }
}

/** Tarballs come from another host, which can be down or blocked. The files then cost a call each. */
function noneIfTransient(error: unknown): Map<string, Buffer> {
  if (error instanceof TransientError && !error.retryAt) return new Map();
  throw error;
}
