import { install, installationOf, uninstall } from '../apps.ts';
import { moveBranch } from '../branches.ts';
import { announceCheck, announceSuite, latestChecks } from '../checks.ts';
import { type Files, Git } from '../git.ts';
import { addComment, newIssue, setState } from '../issues.ts';
import { openPull } from '../pulls.ts';
import { pushHook } from '../web.ts';
import { type App, installationsOn, nextId, nextNumber, type Repo, type World } from '../world.ts';
import { PullRequest } from './pull-request.ts';

export type RepositoryOptions = {
  defaultBranch?: string;
  isPrivate?: boolean;
  isUpstream?: boolean;
  hasIpAllowList?: boolean;
};

type PushOptions = {
  branch?: string;
  message?: string;
  as?: string;
  /** The commit to build on. The branch's tip by default. */
  from?: string;
  /** Replaces the tip, as an amended commit does. */
  force?: boolean;
};

type PullOptions = { from?: string; fork?: boolean; author?: string; base?: string; title?: string; branch?: string };

/** What people do to a repository and see in it. Each action resolves once its webhooks have been answered. */
export class Repository {
  readonly #repo: Repo;

  constructor(world: World, fullName: string, files: Files, options: RepositoryOptions) {
    const { defaultBranch = 'main', isPrivate = false, isUpstream = false, hasIpAllowList = false } = options;
    const id = nextId();
    const git = new Git(world.folder.file(`${fullName.replace('/', '-')}-${id}.git`), defaultBranch);
    git.afterPush(pushHook(world, id));
    const settings = { fullName, formerNames: [], defaultBranch, isPrivate, hasIssues: true, emptyPullLookups: 0 };
    const records = { pulls: [], issues: [], comments: [], checks: [], suites: [], deployments: [] };
    this.#repo = {
      world,
      id,
      git,
      branches: new Map(),
      tags: new Map(),
      isUpstream,
      hasIpAllowList,
      ...settings,
      ...records,
    };
    world.repos.push(this.#repo);
    moveBranch(this.#repo, defaultBranch, git.commitFiles(undefined, files, `Start ${fullName}`, 'admin'), 'admin');
  }

  get id() {
    return this.#repo.id;
  }

  get fullName() {
    return this.#repo.fullName;
  }

  /** For `git clone`. A push to it sends webhooks, so the pushing process must not block this one. */
  get path() {
    return this.#repo.git.path;
  }

  tip(branch = this.#repo.defaultBranch) {
    return this.#repo.branches.get(branch);
  }

  tag(name: string, commit = this.tip()) {
    this.#repo.tags.set(name, commit);
  }

  commit(sha: string) {
    return this.#repo.git.commit(sha);
  }

  /** Gives the new commit. A new branch starts from the default one. */
  push(files: Files, options: PushOptions = {}) {
    const { branch = this.#repo.defaultBranch, message = `Change ${nextId()}`, as = 'writer', force, from } = options;
    const tip = this.tip(branch) ?? this.tip();
    const parent = from ?? (force ? this.commit(tip).parents[0] : tip);
    return this.forcePush(this.#repo.git.commitFiles(parent, files, message, as), { branch, as });
  }

  /** Points a branch at any commit. */
  async forcePush(commit: string, { branch = this.#repo.defaultBranch, as = 'writer' } = {}) {
    moveBranch(this.#repo, branch, commit, as);
    await this.#delivered();
    return commit;
  }

  async openPullRequest(files: Files, options: PullOptions = {}) {
    const repo = this.#repo;
    const number = nextNumber(repo);
    const { base = repo.defaultBranch, title = `Change ${number}`, branch = `change-${number}` } = options;
    const { from = this.tip(base), author = options.fork ? 'outsider' : 'writer' } = options;
    const head = repo.git.commitFiles(from, files, title, author);
    const fork = options.fork ? { id: nextId(), deleted: false } : undefined;
    if (!fork) moveBranch(repo, branch, head, author);
    const pull = openPull(repo, { author, title, branch, head, base, fork });
    await this.#delivered();
    return new PullRequest(this, repo, pull);
  }

  pullRequest(number: number) {
    const pull = this.#repo.pulls.find((pull) => pull.number === number);
    if (!pull) throw new Error(`${this.fullName} has no pull request ${number}.`);
    return new PullRequest(this, this.#repo, pull);
  }

  /** The newest run of each check, as the commit's page shows them; with `all`, every run, oldest first. */
  checks(commit = this.tip(), { all = false } = {}) {
    const repo = this.#repo;
    return structuredClone(all ? repo.checks.filter((run) => run.head_sha === commit) : latestChecks(repo, commit));
  }

  rerunCheck(check: { id: number }, { as = 'writer' } = {}) {
    announceCheck(this.#repo, this.#current(check), 'rerequested', as);
    return this.#delivered();
  }

  rerunSuite(commit: string, { as = 'writer' } = {}) {
    const suites = this.#repo.suites.filter(({ sha }) => sha === commit);
    if (suites.length === 0) throw new Error(`${commit} has no check suite to run again.`);
    for (const suite of suites) announceSuite(this.#repo, suite, 'rerequested', as);
    return this.#delivered();
  }

  async pressButton(check: { id: number }, identifier: string, { as = 'writer' } = {}) {
    const run = this.#current(check);
    if (run.status !== 'completed' || !run.actions.some((action) => action.identifier === identifier)) {
      throw new Error(`The check ${run.name} shows no button ${identifier}.`);
    }
    announceCheck(this.#repo, run, 'requested_action', as, { requested_action: { identifier } });
    await this.#delivered();
  }

  deployments() {
    return structuredClone(this.#repo.deployments);
  }

  issues() {
    return structuredClone(this.#repo.issues);
  }

  openIssue(title: string, { as = 'writer', body = '' } = {}) {
    const issue = newIssue(this.#repo, as, title, body);
    this.#repo.issues.push(issue);
    return this.issue(issue.number);
  }

  issue(number: number) {
    const repo = this.#repo;
    const issue = repo.issues.find((each) => each.number === number);
    return {
      number,
      say: async (text: string, { as = 'writer' } = {}) => {
        const comment = structuredClone(addComment(repo, issue, text, as));
        await this.#delivered();
        return comment;
      },
      comments: () => structuredClone(repo.comments.filter((comment) => comment.number === number)),
      close: () => setState(issue, 'closed'),
    };
  }

  turnOffIssues() {
    this.#repo.hasIssues = false;
  }

  /** Grants `members: read` on the owner's account. The one team is `example/platform`, and its one member is `admin`. */
  letAppReadTeams() {
    for (const installation of installationsOn(this.#repo)) installation.readsTeams = true;
  }

  /** The next lookups of a commit's pull requests find none, as can happen just after a merge. */
  hidePullsOfCommits(times = 1) {
    this.#repo.emptyPullLookups = times;
  }

  rename(fullName: string) {
    this.#repo.formerNames.push(this.fullName);
    this.#repo.fullName = fullName;
  }

  installationId(app = this.#repo.world.apps[0]) {
    return installationOf(this.#repo, app)?.id;
  }

  install(app: App = this.#repo.world.apps[0]) {
    install(this.#repo, app);
    return this.#delivered();
  }

  uninstall(app: App = this.#repo.world.apps[0]) {
    uninstall(this.#repo, app);
    return this.#delivered();
  }

  #current(check: { id: number }) {
    return this.#repo.checks.find(({ id }) => id === check.id);
  }

  #delivered() {
    return this.#repo.world.webhooks.delivered();
  }
}
