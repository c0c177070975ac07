import { randomSecret } from '../apps.ts';
import { EMPTY_TREE } from '../git.ts';
import { paginate, type Request, route } from '../route.ts';
import { commitJson, gitCommitJson } from '../shapes.ts';
import { demandCommit, found, Refusal, type Repo, resolveCommit } from '../world.ts';

const MOST_COMPARED_FILES = 300;
const MOST_UNPAGED_COMMITS = 250;
const LINK_LIFE_MS = 300_000;

const objectId = (text: string) => found(text.match(/^[0-9a-f]{40}$/)?.[0]);

export const contentRoutes = [
  route('GET /repos/{owner}/{repo}/git/ref/{ref}', 'contents:read', ({ repo, params: { ref } }) => {
    const sha = found(repo.branches.get(ref.match(/^heads\/(.+)/)?.[1]));
    return { json: { ref: `refs/${ref}`, object: { type: 'commit', sha } } };
  }),

  route('GET /repos/{owner}/{repo}/git/matching-refs/{ref}', 'contents:read', ({ repo, params: { ref } }) => ({
    json: [...repo.branches]
      .filter(([name]) => `heads/${name}`.startsWith(ref))
      .map(([name, sha]) => ({ ref: `refs/heads/${name}`, object: { type: 'commit', sha } })),
  })),

  route('GET /repos/{owner}/{repo}/git/commits/{commit_sha}', 'contents:read', ({ repo, params }) => ({
    json: gitCommitJson(repo, found(repo.git.commit(params.commit_sha))),
  })),

  route('GET /repos/{owner}/{repo}/commits', 'contents:read', (request) => {
    const { repo, query } = request;
    const head = found(resolveCommit(repo, query.sha ?? repo.defaultBranch));
    return paginate(request, repo.git.history(head), (commit) => commitJson(repo, commit));
  }),

  route('GET /repos/{owner}/{repo}/commits/{ref}', 'contents:read', ({ repo, params }) => {
    const commit = repo.git.commit(demandCommit(repo, params.ref));
    return { json: { ...commitJson(repo, commit), files: diff(repo, commit.parents[0] ?? EMPTY_TREE, commit.sha) } };
  }),

  route('GET /repos/{owner}/{repo}/git/trees/{tree_sha}', 'contents:read', ({ world, repo, params, query }) => {
    const sha = repo.branches.get(params.tree_sha) ?? objectId(params.tree_sha);
    // Any value recurses, even `false`.
    const recursive = 'recursive' in query;
    const entries = found(repo.git.treeEntries(sha, recursive));
    if (entries.length === 0) throw new Refusal(404, 'Not Found');
    const tree = recursive ? entries.slice(0, world.limits.treeEntries) : entries;
    return { json: { sha, tree, truncated: tree.length < entries.length } };
  }),

  route('GET /repos/{owner}/{repo}/git/blobs/{file_sha}', 'contents:read', ({ repo, params: { file_sha: sha } }) => {
    const bytes = found(repo.git.blob(objectId(sha)));
    const content = bytes.toString('base64').replace(/.{1,60}/g, '$&\n');
    return { json: { sha, size: bytes.length, encoding: 'base64', content } };
  }),

  route('GET /repos/{owner}/{repo}/tarball/{ref}', 'contents:read', ({ world, repo, params }) => {
    const token = randomSecret();
    world.downloads.set(token, { repo, sha: found(resolveCommit(repo, params.ref)) });
    setTimeout(() => world.downloads.delete(token), LINK_LIFE_MS).unref();
    return { status: 302, headers: { location: `${world.webUrl}/codeload?token=${token}` } };
  }),

  route('GET /repos/{owner}/{repo}/compare/{basehead}', 'contents:read', compare),
];

function compare(request: Request) {
  const { repo, params, query } = request;
  const [base, head] = params.basehead.split('...').map((ref) => found(resolveCommit(repo, ref)));
  const mergeBase = repo.git.mergeBase(base, found(head));
  if (!mergeBase) throw new Refusal(404, `No common ancestor between ${base} and ${head}.`);
  const ahead = mergeBase === head ? [] : repo.git.commitsBetween(base, head);
  const behind = mergeBase === base ? [] : repo.git.commitsBetween(head, base);

  const show = (commit) => commitJson(repo, commit);
  const isPaged = query.page || query.per_page;
  const page = isPaged ? paginate(request, ahead, show) : { json: ahead.slice(-MOST_UNPAGED_COMMITS).map(show) };
  const files = diff(repo, mergeBase, head);
  const isFirstPage = Number(query.page ?? 1) === 1;
  const json = {
    status: statusOf(ahead.length, behind.length),
    ahead_by: ahead.length,
    behind_by: behind.length,
    total_commits: ahead.length,
    base_commit: show(repo.git.commit(base)),
    merge_base_commit: show(repo.git.commit(mergeBase)),
    commits: page.json,
    files: isFirstPage ? files : undefined,
  };
  return { ...page, json };
}

function diff({ git, world: { limits } }: Repo, base: string, head: string) {
  const files = git.changedFiles(base, head);
  if (files.length <= limits.diffFiles) return files.slice(0, MOST_COMPARED_FILES);
  throw new Refusal(limits.diffStatus, 'Server Error: Sorry, this diff is taking too long to generate.');
}

function statusOf(ahead: number, behind: number) {
  if (ahead > 0) return behind > 0 ? 'diverged' : 'ahead';
  return behind > 0 ? 'behind' : 'identical';
}
