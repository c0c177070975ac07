import pLimit from 'p-limit';
import { TransientError } from '../model/errors.ts';
import { remember } from '../model/remember.ts';
import type { GitObjects, GitTree, Leaf } from '../ports/git-objects.ts';
import { GitMemory } from './memory.ts';
import { gitId, totalBytes } from './tree.ts';

export const maxFileBytes = 32 * 2 ** 20;

/** Up to this size, a repository's tarball downloads about as fast as a few single files. */
const smallRepositoryBytes = 8 * 2 ** 20;

interface Options {
  memory?: GitMemory;
  /** How many files of a commit are fetched one by one. By default that goes by the repository's size. */
  readsBeforeArchive?: number;
}

/** Files' contents by blob id. The first few that a commit adds cost a call each, and the rest come in its tarball. */
export class BlobCache {
  readonly #repo: GitObjects;
  readonly #treeOf: (commit: string) => Promise<GitTree>;
  readonly #memory: GitMemory;
  readonly #readsBeforeArchive: number | undefined;
  readonly #blobs = new Map<string, Promise<Buffer>>();
  readonly #archives = new Map<string, Promise<Map<string, Buffer>>>();
  readonly #sizes = new Map<string, Promise<number>>();
  readonly #limit = pLimit(16);

  constructor(repo: GitObjects, treeOf: (commit: string) => Promise<GitTree>, options: Options = {}) {
    this.#repo = repo;
    this.#treeOf = treeOf;
    this.#memory = options.memory ?? new GitMemory();
    this.#readsBeforeArchive = options.readsBeforeArchive;
  }

  read(leaf: Leaf): Promise<Buffer> {
    return remember(this.#blobs, leaf.id, () => this.#fetch(leaf));
  }

  /** Holds content that no commit has, and gives its id. */
  add(bytes: Buffer): string {
    const id = gitId('blob', bytes);
    this.#blobs.set(id, Promise.resolve(bytes));
    return id;
  }

  async #fetch({ id, commit }: Leaf): Promise<Buffer> {
    const memory = this.#memory;
    const kept = memory.blob(id);
    if (kept) return kept;
    const isSmall =
      (await remember(this.#sizes, commit, () => this.#treeOf(commit).then(totalBytes))) <= smallRepositoryBytes;
    // Commits share most of their files, so any tarball may do. One that starts meanwhile is looked through too.
    for (const archive of this.#archives.values()) {
      const bytes = (await archive).get(id);
      if (bytes) return bytes;
    }
    const singly = this.#readsBeforeArchive ?? readsBeforeArchive(isSmall, memory.isWarm);
    const isDue = memory.countMiss(commit) > singly && !this.#archives.has(commit);
    const archived = isDue ? (await this.#startArchive(commit)).get(id) : undefined;
    return archived ?? memory.keepBlob(id, await this.#limit(() => this.#repo.blob(id)));
  }

  #startArchive(commit: string): Promise<Map<string, Buffer>> {
    this.#memory.archiving(commit);
    const archive = this.#treeOf(commit).then(async (tree) => {
      const files = await this.#repo.archive(commit, tree).catch(noneIfTransient);
      for (const [id, bytes] of files) this.#memory.keepBlob(id, bytes);
      return files;
    });
    this.#archives.set(commit, archive);
    return archive;
  }
}

/** A cold worker takes the tarball at once, or it would fetch files in turn as each kustomization names the next. */
function readsBeforeArchive(isSmall: boolean, isWarm: boolean): number {
  if (!isSmall) return 24;
  return isWarm ? 4 : 0;
}

/** Tarballs come from another host, which can be down or blocked. The files then cost a call each. */
function noneIfTransient(error: unknown): Map<string, Buffer> {
  if (error instanceof TransientError && !error.retryAt) return new Map();
  throw error;
}
