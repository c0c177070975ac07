import type { Files } from '../git.ts';
import { addComment, deleteComment, editComment } from '../issues.ts';
import { enqueuePull, type MergeMethod, mergePull } from '../merges.ts';
import { closePull, logEvent, moveHead, reopenPull, stackPull } from '../pulls.ts';
import { found, nextId, type Pull, type Repo, timestamp } from '../world.ts';
import type { Repository } from './repository.ts';

/** What people do to a pull request and see on it. Each action resolves once its webhooks have been answered. */
export class PullRequest {
  readonly #repository: Repository;
  readonly #repo: Repo;
  readonly #pull: Pull;

  constructor(repository: Repository, repo: Repo, pull: Pull) {
    this.#repository = repository;
    this.#repo = repo;
    this.#pull = pull;
  }

  get number() {
    return this.#pull.number;
  }

  get branch() {
    return this.#pull.branch;
  }

  get head() {
    return this.#pull.head;
  }

  /** Gives the new head. With `force`, it replaces the last commit. */
  push(files: Files, { message = `Change ${nextId()}`, force = false, as = this.#pull.author } = {}) {
    if (!this.#pull.fork) return this.#repository.push(files, { branch: this.branch, message, force, as });
    const { git } = this.#repo;
    const head = git.commitFiles(force ? git.commit(this.head).parents[0] : this.head, files, message, as);
    moveHead(this.#repo, this.#pull, head, as);
    return this.#onceDelivered(head);
  }

  /** Gives the base branch's new tip. */
  async merge(method: MergeMethod = 'merge', { as = 'writer' } = {}) {
    return this.#onceDelivered(mergePull(this.#repo, this.#pull, method, as));
  }

  /** Gives the merge group's head, which a later `merge()` lands if the base has not moved. */
  async enqueueForMerge({ as = 'writer' } = {}) {
    return this.#onceDelivered(enqueuePull(this.#repo, this.#pull, as));
  }

  /** The test then merges it, in GitHub's place. */
  enableAutoMerge({ as = 'writer' } = {}) {
    logEvent(this.#pull, 'auto_squash_enabled', as);
  }

  disableAutoMerge({ as = 'writer' } = {}) {
    logEvent(this.#pull, 'auto_merge_disabled', as);
  }

  /** Makes it a layer of a stack of pull requests that leads to the trunk. */
  joinStack(trunk = this.#repo.defaultBranch, { as = 'writer' } = {}) {
    return this.#onceDelivered(stackPull(this.#repo, this.#pull, trunk, as));
  }

  lock() {
    this.#pull.isLocked = true;
  }

  close({ as = 'writer' } = {}) {
    return this.#onceDelivered(closePull(this.#repo, this.#pull, as));
  }

  reopen({ as = 'writer' } = {}) {
    return this.#onceDelivered(reopenPull(this.#repo, this.#pull, as));
  }

  /** From now on `head.repo` is null. */
  deleteFork() {
    this.#pull.fork.deleted = true;
  }

  /** Twelve hours pass, so the test merge is rebuilt on the base's tip. */
  expireTestMerge() {
    Object.assign(this.#pull, { baseSha: this.#repository.tip(this.#pull.base), mergeable: null });
  }

  /** `state` is APPROVED, CHANGES_REQUESTED or COMMENTED. DISMISSED dismisses that person's earlier reviews. */
  async review(state = 'APPROVED', { as = 'admin' } = {}) {
    const { reviews } = this.#pull;
    if (state !== 'DISMISSED') reviews.push({ id: nextId(), author: as, state, commit: this.head, at: timestamp() });
    else for (const review of reviews) if (review.author === as && review.state !== 'COMMENTED') review.state = state;
  }

  /** Gives the comment. */
  async say(text: string, { as = 'writer' } = {}) {
    return this.#onceDelivered(structuredClone(addComment(this.#repo, this.#pull, text, as)));
  }

  async editComment(comment: { id: number }, text: string, { as = 'writer' } = {}) {
    return this.#onceDelivered(editComment(this.#repo, this.#current(comment), text, as));
  }

  /** Moves `updated_at` on without an edit, as GitHub sometimes does. */
  touchComment(comment: { id: number }) {
    this.#current(comment).updatedAt = timestamp(Date.now() + 1000);
  }

  async deleteComment(comment: { id: number }, { as = 'writer' } = {}) {
    return this.#onceDelivered(deleteComment(this.#repo, this.#current(comment), as));
  }

  /** Oldest first. An App's comment has its `appId`. */
  comments() {
    return structuredClone(this.#repo.comments.filter(({ number }) => number === this.number));
  }

  checks(options = {}) {
    return this.#repository.checks(this.head, options);
  }

  /** Presses "Re-run" on each of the head's checks. */
  async rerun(options = {}) {
    const checks = this.checks();
    if (checks.length === 0) throw new Error(`Pull request ${this.number} has no check to run again.`);
    for (const check of checks) await this.#repository.rerunCheck(check, options);
  }

  #current(comment: { id: number }) {
    return found(this.#repo.comments.find(({ id }) => id === comment.id));
  }

  async #onceDelivered<T>(result: T) {
    await this.#repo.world.webhooks.delivered();
    return result;
  }
}
