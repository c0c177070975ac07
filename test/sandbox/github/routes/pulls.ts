import { mergePull } from '../merges.ts';
import { userJson } from '../people.ts';
import { computeMergeability, openPull } from '../pulls.ts';
import { paginate, type Request, route, select } from '../route.ts';
import { headLabel, listedPullJson, pullJson } from '../shapes.ts';
import { demandCommit, found, Refusal, type Repo } from '../world.ts';

const pullOf = ({ repo, params }: Request) =>
  found(repo.pulls.find((pull) => pull.number === Number(params.pull_number)));

export const pullRoutes = [
  route('GET /repos/{owner}/{repo}/pulls', 'pull_requests:read', (request) => {
    const { repo, query } = request;
    const pulls = repo.pulls
      .filter((pull) => !query.base || pull.base === query.base)
      .filter((pull) => !query.head || headLabel(repo, pull) === query.head);
    const direction = query.direction ?? ((query.sort ?? 'created') === 'created' ? 'desc' : 'asc');
    return paginate(request, select(pulls, { ...query, direction }), (pull) => listedPullJson(repo, pull));
  }),

  route('GET /repos/{owner}/{repo}/pulls/{pull_number}', 'pull_requests:read', (request) => {
    const pull = pullOf(request);
    const json = pullJson(request.repo, pull);
    // Asking starts the computation, so only the next answer has its result.
    computeMergeability(request.repo, pull);
    return { json };
  }),

  route('GET /repos/{owner}/{repo}/pulls/{pull_number}/reviews', 'pull_requests:read', (request) =>
    paginate(request, pullOf(request).reviews, ({ id, author, state, commit, at }) => ({
      id,
      state,
      user: userJson(author),
      commit_id: commit,
      submitted_at: at,
    })),
  ),

  route('POST /repos/{owner}/{repo}/pulls', 'pull_requests:write', ({ repo, caller, body }) => {
    const { base, head: branch, title = branch } = body;
    const [baseTip, head] = [base, branch].map((name) => repo.branches.get(name));
    if (!baseTip || !head) throw new Refusal(422, `There is no branch ${head ? base : branch}. Push it first.`);
    if (repo.git.contains(baseTip, head)) throw new Refusal(422, `No commits between ${base} and ${branch}`);
    if (repo.pulls.some((pull) => pull.state === 'open' && pull.branch === branch && pull.base === base)) {
      throw new Refusal(422, `A pull request already exists for ${branch}.`);
    }
    const pull = openPull(repo, { author: caller.login, title, body: body.body, branch, head, base });
    return { status: 201, json: pullJson(repo, pull) };
  }),

  route('PUT /repos/{owner}/{repo}/pulls/{pull_number}/merge', 'contents:write', (request) => {
    const { repo, caller, body } = request;
    const pull = pullOf(request);
    if (body.sha && body.sha !== pull.head) throw new Refusal(409, 'Head branch was modified.');
    const sha = mergePull(repo, pull, body.merge_method ?? 'merge', caller.login);
    return { json: { sha, merged: true, message: 'Pull Request successfully merged' } };
  }),

  route('GET /repos/{owner}/{repo}/commits/{commit_sha}/pulls', 'pull_requests:read', (request) => {
    const { repo, params } = request;
    const sha = demandCommit(repo, params.commit_sha);
    const pulls = repo.emptyPullLookups-- > 0 ? [] : pullsThatBring(repo, sha);
    return paginate(request, pulls, (pull) => listedPullJson(repo, pull));
  }),
];

function pullsThatBring({ git, pulls, branches, defaultBranch }: Repo, sha: string) {
  const merged = pulls.filter((pull) => pull.merged && (pull.merged.commits.includes(sha) || pull.head === sha));
  if (git.contains(branches.get(defaultBranch), sha)) return merged;
  return [...merged, ...pulls.filter((pull) => pull.state === 'open' && git.contains(pull.head, sha))];
}
