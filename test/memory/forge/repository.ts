import type { JobKey } from '../../../functions/model/job-key.ts';
import type { Clock } from '../../../functions/ports/clock.ts';
import { type Files, History } from './history.ts';
import { PullRequest } from './pull-request.ts';
import { Webhooks } from './webhooks.ts';

/** What people do to a repository and see in it, with the same methods and shapes as the GitHub stand-in's. */
export class Repository {
  readonly id = 1;
  readonly fullName = 'example/shop';
  readonly history = new History();
  readonly webhooks = new Webhooks();
  readonly pulls: PullRequest[] = [];
  readonly records = { comments: [], checks: [], deployments: [], issues: [] };
  /** How many more times a merged commit passes for a direct push. */
  hiddenLookups = 0;
  defaultBranch = 'main';
  appReadsTeams = false;
  readonly #clock: Clock;
  #tip: string;
  #ids = 100;

  constructor(clock: Clock, files: Files = { 'README.md': 'The shop\n' }) {
    this.#clock = clock;
    this.#tip = this.history.commit(undefined, files, 'admin', this.time());
  }

  /** GitHub counts whole seconds. */
  time(): string {
    return new Date(Math.floor(this.#clock.now() / 1000) * 1000).toISOString();
  }

  nextId(): number {
    return ++this.#ids;
  }

  nextNumber(): number {
    return this.pulls.length + this.records.issues.length + 1;
  }

  announce(name: string, ...keys: JobKey[]): Promise<void> {
    return this.webhooks.send(name, this.fullName, keys);
  }

  tip(): string {
    return this.#tip;
  }

  /** With `force`, the commit replaces the tip. */
  push(files: Files, { force = false, as = 'writer' } = {}): Promise<string> {
    const parent = force ? this.history.commits.get(this.#tip).parent : this.#tip;
    return this.forcePush(this.history.commit(parent, files, as, this.time()));
  }

  async forcePush(commit: string): Promise<string> {
    this.#tip = commit;
    await this.announce('push', { kind: 'branch' });
    return commit;
  }

  async openPullRequest(files: Files, { from = this.#tip, fork = false } = {}): Promise<PullRequest> {
    const pull = new PullRequest(this, this.nextNumber(), from, fork);
    this.pulls.push(pull);
    await pull.push(files);
    return pull;
  }

  /** The newest run of each check. With `all`, every run, oldest first. */
  checks(commit = this.#tip, { all = false } = {}) {
    const runs = this.records.checks.filter(({ head_sha }) => head_sha === commit);
    return structuredClone(all ? runs : [...new Map(runs.map((run) => [run.name, run])).values()]);
  }

  rerunCheck({ id }: { id: number }): Promise<void> {
    return this.announce('check_run.rerequested', this.records.checks.find((run) => run.id === id).rerun);
  }

  rerunSuite(commit: string): Promise<void> {
    return this.announce('check_suite.rerequested', { kind: 'suite', commit });
  }

  async pressButton({ id }: { id: number }, identifier: string, { as = 'writer' } = {}): Promise<void> {
    const { name, status, actions, head_sha: commit } = this.records.checks.find((run) => run.id === id);
    if (status !== 'completed' || !actions.some((action) => action.identifier === identifier))
      throw new Error(`The check ${name} shows no button ${identifier}.`);
    await this.announce('check_run.requested_action', { kind: 'button', commit, checkRunId: id, login: as });
  }

  deployments() {
    return structuredClone(this.records.deployments);
  }

  /** On a pull request or an issue. It sends no webhook. */
  addComment(number: number, body: string, author: string, appId?: number) {
    const at = this.time();
    const comment = { id: this.nextId(), number, body, author, appId, createdAt: at, updatedAt: at, reactions: [] };
    this.records.comments.push(comment);
    Object.assign(this.records.issues.find((issue) => issue.number === number) ?? {}, { updatedAt: at });
    return comment;
  }

  issue(number: number) {
    return {
      number,
      say: async (body: string, { as = 'writer' } = {}) => {
        const comment = this.addComment(number, body, as);
        await this.announce('issue_comment.created', { kind: 'comment', number, commentId: comment.id, onIssue: true });
        return structuredClone(comment);
      },
      comments: () => structuredClone(this.records.comments.filter((comment) => comment.number === number)),
      close: () =>
        void Object.assign(
          this.records.issues.find((issue) => issue.number === number),
          { state: 'closed', closedByHand: true },
        ),
    };
  }

  issues() {
    return structuredClone(this.records.issues);
  }

  /** The one team is `example/platform`, and its one member is `admin`. */
  letAppReadTeams(): void {
    this.appReadsTeams = true;
  }

  hidePullsOfCommits(times = 1): void {
    this.hiddenLookups = times;
  }
}
