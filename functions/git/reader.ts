import type { Repository } from '../adapters/github/app.ts';
import { mergeBase } from '../adapters/github/commits.ts';
import type { GitCheckout } from '../model/checkout.ts';
import { remember } from '../model/remember.ts';
import { BlobCache } from './blobs.ts';
import { TreeCheckout } from './checkout.ts';
import { mergeTrees } from './merge.ts';
import { fetchTree, type GitTree } from './tree.ts';

/** A repository's files, by commit id. Make one for each job: it remembers all that it fetched, failures too. */
export class GitReader {
  readonly #repo: Repository;
  readonly #trees = new Map<string, Promise<GitTree>>();
  readonly #checkouts = new Map<string, Promise<GitCheckout>>();
  readonly #blobs: BlobCache;

  constructor(repo: Repository) {
    this.#repo = repo;
    this.#blobs = new BlobCache(repo, (commit) => this.#tree(commit));
  }

  at(commit: string): Promise<GitCheckout> {
    return remember(this.#checkouts, commit, async () => new TreeCheckout(await this.#tree(commit), this.#blobs));
  }

  /** What merging would give now. GitHub's own test merge can be hours behind the base. */
  async merge(commits: { base: string; head: string }): Promise<{ merged: GitCheckout } | { conflicts: string[] }> {
    const [ancestor, base, head] = await Promise.all([
      mergeBase(this.#repo, commits.base, commits.head).then((commit) => this.#tree(commit)),
      this.#tree(commits.base),
      this.#tree(commits.head),
    ]);
    const { tree, conflicts } = await mergeTrees({ ancestor, base, head }, this.#blobs);
    return conflicts.length > 0 ? { conflicts } : { merged: new TreeCheckout(tree, this.#blobs) };
  }

  #tree(commit: string): Promise<GitTree> {
    return remember(this.#trees, commit, () => fetchTree(this.#repo, commit));
  }
}
