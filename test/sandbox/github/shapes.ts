// Records as the API and webhooks show them. Required fields that are missing here are filled in from the schema.
import type { Commit } from './git.ts';
import { associationOf, userJson } from './people.ts';
import type { App, Check, Comment, Deployment, Installation, Issue, Pull, Repo } from './world.ts';
import { isPull, ownerOf, permissionsOf, timestamp } from './world.ts';

const pageOf = (repo: Repo, path: string) => `${repo.world.webUrl}/${repo.fullName}/${path}`;
const apiOf = (repo: Repo, path: string) => `${repo.world.apiUrl}/repos/${repo.fullName}/${path}`;
const issuePage = (repo: Repo, issue: Issue) => pageOf(repo, `${isPull(issue) ? 'pull' : 'issues'}/${issue.number}`);

export function appJson(world, { id, slug, permissions, events }: App) {
  return {
    id,
    slug,
    name: slug,
    owner: userJson('admin'),
    html_url: `${world.webUrl}/apps/${slug}`,
    permissions,
    events,
  };
}

function appById({ world }: Repo, id?: number) {
  const app = world.apps.find((app) => app.id === id);
  return app ? appJson(world, app) : null;
}

export const installationJson = ({ id, app, owner, ...rest }: Installation) => ({
  id,
  app_id: app.id,
  app_slug: app.slug,
  account: { ...userJson(owner), type: 'Organization' },
  target_type: 'Organization',
  repository_selection: 'selected',
  permissions: permissionsOf({ app, ...rest }),
  events: app.events,
});

export const repoJson = (repo: Repo) => ({
  id: repo.id,
  name: repo.fullName.split('/')[1],
  full_name: repo.fullName,
  owner: { ...userJson(ownerOf(repo)), type: 'Organization' },
  private: repo.isPrivate,
  default_branch: repo.defaultBranch,
  has_issues: repo.hasIssues,
  pushed_at: timestamp(0),
  html_url: `${repo.world.webUrl}/${repo.fullName}`,
  url: `${repo.world.apiUrl}/repos/${repo.fullName}`,
});

function headRepoJson(repo: Repo, { fork, author }: Pull) {
  if (!fork) return repoJson(repo);
  if (fork.deleted) return null;
  const fullName = repo.fullName.replace(ownerOf(repo), author);
  return { ...repoJson({ ...repo, id: fork.id, fullName }), owner: userJson(author), fork: true };
}

const threadJson = (repo: Repo, issue: Issue) => ({
  id: issue.id,
  number: issue.number,
  title: issue.title,
  body: issue.body,
  state: issue.state,
  locked: isPull(issue) && issue.isLocked === true,
  labels: issue.labels.map((name) => ({ name })),
  user: userJson(issue.author),
  author_association: associationOf(issue.author),
  html_url: issuePage(repo, issue),
  created_at: issue.createdAt,
  updated_at: issue.updatedAt,
  closed_at: issue.closedAt,
});

export const headLabel = (repo: Repo, pull: Pull) => `${pull.fork ? pull.author : ownerOf(repo)}:${pull.branch}`;

/** As in a list, which says nothing of `mergeable` or `merged`. */
export const listedPullJson = (repo: Repo, pull: Pull) => ({
  ...threadJson(repo, pull),
  url: apiOf(repo, `pulls/${pull.number}`),
  draft: false,
  head: { label: headLabel(repo, pull), ref: pull.branch, sha: pull.head, repo: headRepoJson(repo, pull) },
  base: { label: `${ownerOf(repo)}:${pull.base}`, ref: pull.base, sha: pull.baseSha, repo: repoJson(repo) },
  stack: pull.trunk ? { base: { ref: pull.trunk, sha: repo.branches.get(pull.trunk) } } : null,
  merged_at: pull.merged ? pull.closedAt : null,
  merge_commit_sha: pull.merged?.sha ?? pull.testMerge ?? null,
});

export const pullJson = (repo: Repo, pull: Pull) => ({
  ...listedPullJson(repo, pull),
  comments: repo.comments.filter(({ number }) => number === pull.number).length,
  merged: Boolean(pull.merged),
  merged_by: pull.merged ? userJson(pull.merged.by) : null,
  mergeable: pull.mergeable,
  mergeable_state: { true: 'clean', false: 'dirty', null: 'unknown' }[String(pull.mergeable)],
});

export const issueJson = (repo: Repo, issue: Issue) => ({
  ...threadJson(repo, issue),
  url: apiOf(repo, `issues/${issue.number}`),
  // GitHub is reported to leave this null on an issue that an App opened.
  performed_via_github_app: null,
  ...(isPull(issue) && {
    pull_request: { url: apiOf(repo, `pulls/${issue.number}`), merged_at: issue.merged ? issue.closedAt : null },
  }),
});

export const commentJson = (repo: Repo, issue: Issue, comment: Comment) => ({
  id: comment.id,
  node_id: `IC_${comment.id}`,
  body: comment.body,
  user: userJson(comment.author),
  author_association: associationOf(comment.author),
  performed_via_github_app: appById(repo, comment.appId),
  html_url: `${issuePage(repo, issue)}#issuecomment-${comment.id}`,
  issue_url: apiOf(repo, `issues/${issue.number}`),
  created_at: comment.createdAt,
  updated_at: comment.updatedAt,
});

/** A fork's pull request is never listed on a check. */
function pullsAt(repo: Repo, sha: string) {
  const side = (ref: string, sha: string) => ({ ref, sha, repo: { id: repo.id, name: repoJson(repo).name } });
  return repo.pulls
    .filter((pull) => pull.head === sha && pull.state === 'open' && !pull.fork)
    .map(({ id, number, branch, base, baseSha }) => ({
      id,
      number,
      head: side(branch, sha),
      base: side(base, baseSha),
    }));
}

export const suiteJson = (repo: Repo, { id, appId, sha, branch }: Repo['suites'][number]) => ({
  id,
  head_sha: sha,
  head_branch: branch,
  // One schema's list of events lacks `merge_group`.
  app: { ...appById(repo, appId), events: undefined },
  pull_requests: pullsAt(repo, sha),
});

export function checkJson(repo: Repo, { appId, annotations, actions, output, ...check }: Check) {
  const suite = repo.suites.find((suite) => suite.appId === appId && suite.sha === check.head_sha);
  return {
    ...check,
    html_url: pageOf(repo, `runs/${check.id}`),
    details_url: check.details_url ?? repo.world.webUrl,
    output: { ...output, annotations_count: annotations.length },
    app: appById(repo, appId),
    check_suite: suiteJson(repo, suite),
    pull_requests: pullsAt(repo, check.head_sha),
  };
}

export function deploymentJson({ author, createdAt, statuses, ...deployment }: Deployment) {
  const updatedAt = statuses.at(-1)?.created_at ?? createdAt;
  return { ...deployment, creator: userJson(author), created_at: createdAt, updated_at: updatedAt };
}

const signatureOf = ({ author, date }: Commit) => ({ name: author, email: 'nobody@example.com', date });

export const gitCommitJson = (repo: Repo, commit: Commit) => ({
  sha: commit.sha,
  message: commit.message,
  author: signatureOf(commit),
  committer: signatureOf(commit),
  tree: { sha: commit.tree },
  parents: commit.parents.map((sha) => ({ sha })),
  html_url: pageOf(repo, `commit/${commit.sha}`),
});

export function commitJson(repo: Repo, commit: Commit) {
  const { sha, parents, html_url, ...details } = gitCommitJson(repo, commit);
  const user = userJson(commit.author);
  return { sha, parents, html_url, commit: details, author: user, committer: user };
}

export const eventCommitJson = (commit: Commit) => ({
  id: commit.sha,
  tree_id: commit.tree,
  message: commit.message,
  timestamp: commit.date,
  author: signatureOf(commit),
  committer: signatureOf(commit),
});
