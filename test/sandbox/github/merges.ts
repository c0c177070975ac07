import { moveBranch } from './branches.ts';
import { logEvent } from './pulls.ts';
import { eventCommitJson } from './shapes.ts';
import { announce } from './webhooks.ts';
import { type Pull, Refusal, type Repo } from './world.ts';

export type MergeMethod = 'merge' | 'squash' | 'rebase';

export function mergePull(repo: Repo, pull: Pull, method: MergeMethod, by: string) {
  if (pull.state !== 'open') throw new Refusal(405, 'Pull Request is not open');
  const tip = repo.branches.get(pull.base);
  const queueIsCurrent = method === 'merge' && pull.queued && repo.git.commit(pull.queued).parents[0] === tip;
  const sha = queueIsCurrent ? pull.queued : METHODS[method](repo, pull, tip);
  pull.merged = { sha, by, commits: [] };
  moveBranch(repo, pull.base, sha, by);
  for (const branch of repo.branches.keys()) if (branch.includes(`/pr-${pull.number}-`)) repo.branches.delete(branch);
  return sha;
}

export function enqueuePull(repo: Repo, pull: Pull, by: string) {
  const tip = repo.branches.get(pull.base);
  const branch = `gh-readonly-queue/${pull.base}/pr-${pull.number}-${tip}`;
  logEvent(pull, 'added_to_merge_queue', by);
  pull.queued = METHODS.merge(repo, pull, tip);
  moveBranch(repo, branch, pull.queued, 'github-merge-queue[bot]');
  announce(repo, 'merge_group', by, {
    action: 'checks_requested',
    merge_group: {
      head_sha: pull.queued,
      head_ref: `refs/heads/${branch}`,
      base_sha: tip,
      base_ref: `refs/heads/${pull.base}`,
      head_commit: eventCommitJson(repo.git.commit(pull.queued)),
    },
  });
  return pull.queued;
}

function cleanMerge({ git }: Repo, ours: string, theirs: string) {
  const tree = git.mergedTree(ours, theirs);
  if (!tree) throw new Refusal(405, 'Pull Request is not mergeable');
  return tree;
}

const METHODS = {
  merge(repo: Repo, { head, number, branch, title, author }: Pull, tip: string) {
    const message = `Merge pull request #${number} from ${branch}\n\n${title}`;
    return repo.git.commitTree(cleanMerge(repo, tip, head), [tip, head], message, author);
  },

  squash(repo: Repo, { head, number, title, author }: Pull, tip: string) {
    return repo.git.commitTree(cleanMerge(repo, tip, head), [tip], `${title} (#${number})`, author);
  },

  rebase(repo: Repo, { head }: Pull, tip: string) {
    const { git } = repo;
    const commits = git.commitsBetween(tip, head).filter(({ parents }) => parents.length === 1);
    return commits.reduce((onto, { sha, parents, message, author }) => {
      // Merging with a sibling that holds the target's files is a cherry-pick, and needs no work tree.
      const sibling = git.commitTree(`${onto}^{tree}`, parents, 'Sibling');
      return git.commitTree(cleanMerge(repo, sibling, sha), [onto], message, author);
    }, tip);
  },
};
