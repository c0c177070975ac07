import { LRUCache } from 'lru-cache';
import { remember } from '../model/remember.ts';
import type { GitTree } from '../ports/git-objects.ts';

// A commit that a force-push has dropped can vanish from the forge, and its tree must not outlive it for long.
const treeLifeMs = 60 * 60_000;

// One of each for all repositories, so that the limits hold however many there are. Nothing of them is ever stored.
const trees = new LRUCache<string, GitTree>({
  maxSize: 200_000,
  sizeCalculation: ({ size }) => size + 1,
  ttl: treeLifeMs,
});
const blobs = new LRUCache<string, Buffer>({ maxSize: 64 * 2 ** 20, sizeCalculation: ({ length }) => length + 512 });
const memories = new WeakMap<object, GitMemory>();
let repositories = 0;

/** What a worker keeps of one repository from job to job. Without it, each job of a wide merge would fetch the same. */
export class GitMemory {
  /** Whether a tarball has been tried. */
  isWarm = false;
  readonly #prefix = `${repositories++} `;
  readonly #misses = new LRUCache<string, number>({ max: 100 });

  /** The memory lasts as long as this connection to the repository. */
  static of(repo: object): GitMemory {
    return remember(memories, repo, () => new GitMemory());
  }

  async tree(commit: string, fetch: () => Promise<GitTree | undefined>): Promise<GitTree | undefined> {
    const known = trees.get(this.#prefix + commit);
    if (known) return known;
    const tree = await fetch();
    if (tree) trees.set(this.#prefix + commit, tree);
    return tree;
  }

  blob(id: string): Buffer | undefined {
    return blobs.get(this.#prefix + id);
  }

  keepBlob(id: string, bytes: Buffer): Buffer {
    blobs.set(this.#prefix + id, bytes);
    return bytes;
  }

  /** Gives how many files of the commit were not at hand since its last tarball, this one included. */
  countMiss(commit: string): number {
    const misses = (this.#misses.get(commit) ?? 0) + 1;
    this.#misses.set(commit, misses);
    return misses;
  }

  archiving(commit: string): void {
    this.isWarm = true;
    this.#misses.delete(commit);
  }
}
