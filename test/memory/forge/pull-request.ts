import type { Files } from './history.ts';
import type { Repository } from './repository.ts';

type Host = Pick<
  Repository,
  'history' | 'records' | 'time' | 'addComment' | 'tip' | 'announce' | 'forcePush' | 'checks' | 'rerunCheck'
>;

/** What people do to a pull request and see on it. */
export class PullRequest {
  readonly number: number;
  readonly fromFork: boolean;
  readonly author: string;
  head: string;
  state: 'open' | 'closed' | 'merged' = 'open';
  merged?: { commit: string; at: string; by: string };
  queued?: { base: string; commit: string };
  autoMergeAt?: string;
  isLocked = false;
  readonly reviews: { author: string; state: string; commit: string; at: string }[] = [];
  readonly #repo: Host;

  constructor(repo: Host, number: number, from: string, fromFork: boolean) {
    [this.#repo, this.number, this.head, this.fromFork] = [repo, number, from, fromFork];
    this.author = fromFork ? 'outsider' : 'writer';
  }

  async push(files: Files): Promise<string> {
    this.head = this.#repo.history.commit(this.head, files, this.author, this.#repo.time());
    this.queued = undefined;
    await this.#announce('synchronize');
    return this.head;
  }

  /** Gives the branch's new tip. */
  async merge(_method?: string, { as = 'writer' } = {}): Promise<string> {
    const commit = this.queued?.base === this.#repo.tip() ? this.queued.commit : this.#squash();
    [this.state, this.merged] = ['merged', { commit, at: this.#repo.time(), by: as }];
    await Promise.all([this.#repo.forcePush(commit), this.#announce('closed')]);
    return commit;
  }

  async enqueueForMerge(): Promise<string> {
    this.queued = { base: this.#repo.tip(), commit: this.#squash() };
    await this.#repo.announce('merge_group.checks_requested', { kind: 'merge-group', ...this.queued });
    return this.queued.commit;
  }

  /** The test then merges it, in GitHub's place. */
  enableAutoMerge(): void {
    this.autoMergeAt = this.#repo.time();
  }

  disableAutoMerge(): void {
    this.autoMergeAt = undefined;
  }

  lock(): void {
    this.isLocked = true;
  }

  close(): Promise<void> {
    this.state = 'closed';
    return this.#announce('closed');
  }

  /** `state` is APPROVED, CHANGES_REQUESTED or COMMENTED. DISMISSED dismisses that person's earlier reviews. */
  async review(state = 'APPROVED', { as = 'admin' } = {}): Promise<void> {
    if (state !== 'COMMENTED') this.reviews.push({ author: as, state, commit: this.head, at: this.#repo.time() });
  }

  async say(body: string, { as = 'writer' } = {}) {
    const comment = this.#repo.addComment(this.number, body, as);
    await this.#repo.announce('issue_comment.created', { kind: 'comment', number: this.number, commentId: comment.id });
    return structuredClone(comment);
  }

  async editComment({ id }: { id: number }, body: string): Promise<void> {
    const comment = this.#repo.records.comments.find((each) => each.id === id);
    Object.assign(comment, { body, updatedAt: this.#repo.time() });
  }

  async deleteComment({ id }: { id: number }): Promise<void> {
    this.#repo.records.comments = this.#repo.records.comments.filter((each) => each.id !== id);
  }

  /** Oldest first. Lockstep's have an `appId`. */
  comments() {
    return structuredClone(this.#repo.records.comments.filter(({ number }) => number === this.number));
  }

  checks(options = {}) {
    return this.#repo.checks(this.head, options);
  }

  rerun(): Promise<void> {
    return this.#repo.rerunCheck(this.checks()[0]);
  }

  #squash(): string {
    const commit = this.#repo.history.squash(this.#repo.tip(), this.head, this.author, this.#repo.time());
    if (!commit) throw new Error(`Pull request ${this.number} has a conflict.`);
    return commit;
  }

  #announce(action: string): Promise<void> {
    return this.#repo.announce(`pull_request.${action}`, { kind: 'pull', number: this.number });
  }
}
