import { newIssue, setState } from './issues.ts';
import { pullJson } from './shapes.ts';
import { announce } from './webhooks.ts';
import { type Pull, type Repo, timestamp } from './world.ts';

type Proposal = Pick<Pull, 'author' | 'title' | 'branch' | 'head' | 'base' | 'fork'> & { body?: string };

export function openPull(repo: Repo, { body, ...proposal }: Proposal) {
  const pull = {
    ...newIssue(repo, proposal.author, proposal.title, body),
    ...proposal,
    reviews: [],
    events: [],
  } as Pull;
  repo.pulls.push(pull);
  setHead(repo, pull, pull.head);
  announcePull(repo, pull, 'opened', pull.author);
  return pull;
}

export function moveHead(repo: Repo, pull: Pull, after: string, pusher: string) {
  const before = pull.head;
  setHead(repo, pull, after);
  announcePull(repo, pull, 'synchronize', pusher, { before, after });
}

export function closePull(repo: Repo, pull: Pull, sender: string) {
  setState(pull, 'closed');
  pull.mergeable = null;
  if (pull.merged) logEvent(pull, 'merged', pull.merged.by);
  announcePull(repo, pull, 'closed', sender);
}

export function logEvent(pull: Pull, event: string, actor: string) {
  pull.events.push({ event, actor, at: timestamp() });
}

/** A pull request is always opened first, and joins a stack afterwards. */
export function stackPull(repo: Repo, pull: Pull, trunk: string, sender: string) {
  pull.trunk = trunk;
  announcePull(repo, pull, 'stacked', sender);
}

export function reopenPull(repo: Repo, pull: Pull, sender: string) {
  setState(pull, 'open');
  setHead(repo, pull, pull.fork ? pull.head : repo.branches.get(pull.branch));
  announcePull(repo, pull, 'reopened', sender);
}

/** Brings the open pull requests from or to a branch up to date with a push to it. */
export function followBranch(repo: Repo, branch: string, before: string, pusher: string) {
  const tip = repo.branches.get(branch);
  for (const pull of repo.pulls.filter(({ state }) => state === 'open')) {
    const isHead = !pull.fork && pull.branch === branch;
    if (!isHead && pull.base !== branch) continue;
    if (!tip) closePull(repo, pull, pusher);
    else if (isHead) moveHead(repo, pull, tip, pusher);
    else followBase(repo, pull, before, tip, pusher);
  }
}

function followBase(repo: Repo, pull: Pull, before: string, tip: string, pusher: string) {
  pull.mergeable = null;
  if (!pull.merged && !repo.git.contains(tip, pull.head)) return;
  const commits = repo.git.commitsBetween(before, tip).map(({ sha }) => sha);
  pull.merged = { sha: tip, by: pusher, commits };
  closePull(repo, pull, pusher);
}

/** Conflicts are judged against the base's tip, but the test merge stays on the base that the head last saw. */
export function computeMergeability({ git, branches }: Repo, pull: Pull) {
  if (pull.state !== 'open' || pull.mergeable !== null) return;
  const tip = branches.get(pull.base);
  const fresh = git.mergedTree(tip, pull.head);
  pull.mergeable = fresh !== undefined;
  if (!fresh) return;

  const sameMergeBase =
    tip !== pull.baseSha && git.mergeBase(tip, pull.head) === git.mergeBase(pull.baseSha, pull.head);
  const stale = sameMergeBase && git.mergedTree(pull.baseSha, pull.head);
  if (!stale) pull.baseSha = tip;
  const parents = [pull.baseSha, pull.head];
  if (pull.testMerge && git.commit(pull.testMerge).parents.join() === parents.join()) return;
  pull.testMerge = git.commitTree(stale || fresh, parents, `Merge ${pull.head} into ${pull.baseSha}`);
}

function setHead(repo: Repo, pull: Pull, head: string) {
  repo.git.setRef(`refs/pull/${pull.number}/head`, head);
  const baseSha = repo.branches.get(pull.base);
  Object.assign(pull, { head, baseSha, mergeable: null, queued: undefined, updatedAt: timestamp() });
}

function announcePull(repo: Repo, pull: Pull, action: string, sender: string, fields = {}) {
  announce(repo, 'pull_request', sender, {
    action,
    number: pull.number,
    pull_request: pullJson(repo, pull),
    ...fields,
  });
}
