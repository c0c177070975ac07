import type { GitCheckout } from '../model/checkout.ts';
import { InputError, TransientError } from '../model/errors.ts';
import { remember } from '../model/remember.ts';
import type { Repository } from '../ports/forge.ts';
import type { GitObjects, GitTree } from '../ports/git-objects.ts';
import { BlobCache } from './blobs.ts';
import { TreeCheckout } from './checkout.ts';
import { GitMemory } from './memory.ts';
import { mergeTrees } from './merge.ts';

type History = GitObjects & Pick<Repository, 'mergeBase'>;

/** A repository's files, by commit id. Make one for each job: it remembers all that it fetched, failures too. */
export class GitReader {
  readonly #repo: History;
  readonly #trees = new Map<string, Promise<GitTree | undefined>>();
  readonly #checkouts = new Map<string, Promise<GitCheckout>>();
  readonly #memory: GitMemory;
  readonly #blobs: BlobCache;

  constructor(repo: History) {
    this.#repo = repo;
    this.#memory = GitMemory.of(repo);
    this.#blobs = new BlobCache(repo, (commit) => this.#tree(commit), { memory: this.#memory });
  }

  /** False for a commit that a force-push has dropped. */
  async has(commit: string): Promise<boolean> {
    return (await this.#findTree(commit)) !== undefined;
  }

  at(commit: string): Promise<GitCheckout> {
    return remember(this.#checkouts, commit, async () => new TreeCheckout(await this.#tree(commit), this.#blobs));
  }

  /** What merging would give now. GitHub's own test merge can be hours behind the base. */
  async merge(commits: { base: string; head: string }): Promise<{ merged: GitCheckout } | { conflicts: string[] }> {
    const [mergeBase, base, head] = await Promise.all([
      this.#repo.mergeBase(commits.base, commits.head),
      this.#tree(commits.base),
      this.#tree(commits.head),
    ]);
    if (!mergeBase)
      throw new InputError(`Commit ${commits.head} shares no history with ${commits.base}. Rebase it onto the branch.`);
    const { tree, conflicts } = await mergeTrees({ ancestor: await this.#tree(mergeBase), base, head }, this.#blobs);
    return conflicts.length > 0 ? { conflicts } : { merged: new TreeCheckout(tree, this.#blobs) };
  }

  #findTree(commit: string): Promise<GitTree | undefined> {
    return remember(this.#trees, commit, () => this.#memory.tree(commit, () => this.#repo.tree(commit)));
  }

  async #tree(commit: string): Promise<GitTree> {
    const tree = await this.#findTree(commit);
    if (!tree) throw new TransientError(`GitHub does not have the commit ${commit}, or not yet.`);
    return tree;
  }
}
