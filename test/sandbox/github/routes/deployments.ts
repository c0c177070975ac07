import { moveBranch } from '../branches.ts';
import { latestChecks } from '../checks.ts';
import { paginate, type Request, route } from '../route.ts';
import { deploymentJson } from '../shapes.ts';
import { type Deployment, found, nextId, Refusal, type Repo, resolveCommit, timestamp } from '../world.ts';

const DEPLOYMENTS = '/repos/{owner}/{repo}/deployments';
const LONGEST_DESCRIPTION = 140;

const deploymentOf = ({ repo, params }: Request) =>
  found(repo.deployments.find(({ id }) => id === Number(params.deployment_id)));

const statusJson = ({ environment }: Deployment, status) => ({ environment, updated_at: status.created_at, ...status });

export const deploymentRoutes = [
  route(`GET ${DEPLOYMENTS}`, 'deployments:read', (request) => {
    const { repo, query } = request;
    const isWanted = (deployment) =>
      ['sha', 'ref', 'task', 'environment'].every((field) => !query[field] || deployment[field] === query[field]);
    return paginate(request, repo.deployments.filter(isWanted).reverse(), deploymentJson);
  }),

  route(`POST ${DEPLOYMENTS}`, 'deployments:write', ({ repo, caller, body }) => {
    const {
      ref,
      auto_merge = true,
      task = 'deploy',
      environment = 'production',
      description = '',
      payload = {},
    } = body;
    const sha = resolveCommit(repo, ref);
    if (!sha) throw new Refusal(422, `No ref found for: ${ref}`);
    if (auto_merge && !repo.git.contains(sha, repo.branches.get(repo.defaultBranch))) {
      return autoMerge(repo, ref, sha, caller.login);
    }
    demandContexts(repo, sha, body.required_contexts);
    const made = { id: nextId(), author: caller.login, createdAt: timestamp(), statuses: [] };
    const deployment = { ...made, sha, ref, task, environment, description, payload };
    repo.deployments.push(deployment);
    return { status: 201, json: deploymentJson(deployment) };
  }),

  route(`GET ${DEPLOYMENTS}/{deployment_id}/statuses`, 'deployments:read', (request) => {
    const deployment = deploymentOf(request);
    return paginate(request, deployment.statuses.toReversed(), (status) => statusJson(deployment, status));
  }),

  route(`POST ${DEPLOYMENTS}/{deployment_id}/statuses`, 'deployments:write', (request) => {
    const deployment = deploymentOf(request);
    const { state, description = '', log_url, auto_inactive = true } = request.body;
    if ([...description].length > LONGEST_DESCRIPTION) {
      throw new Refusal(
        422,
        `Validation Failed: description is too long (maximum is ${LONGEST_DESCRIPTION} characters)`,
      );
    }
    const status = { id: nextId(), state, description, log_url, created_at: timestamp() };
    deployment.statuses.push(status);
    if (state === 'success' && auto_inactive) endEarlier(request.repo, deployment);
    return { status: 201, json: statusJson(deployment, status) };
  }),
];

/** Ends the environment's earlier deployments, whoever made them. */
function endEarlier({ deployments }: Repo, { id, environment }: Deployment) {
  for (const { statuses } of deployments.filter((each) => each.id < id && each.environment === environment)) {
    if (statuses.at(-1)?.state !== 'success') continue;
    statuses.push({ id: nextId(), state: 'inactive', description: '', created_at: timestamp() });
  }
}

/** Merges the default branch into a ref that is behind it, and makes no deployment. */
function autoMerge(repo: Repo, ref: string, sha: string, sender: string) {
  const tip = repo.branches.get(repo.defaultBranch);
  const tree = repo.git.mergedTree(sha, tip);
  if (!tree) throw new Refusal(409, `Conflict merging ${repo.defaultBranch} into ${ref}.`);
  const message = `Auto-merged ${repo.defaultBranch} into ${ref} on deployment.`;
  if (repo.branches.has(ref)) moveBranch(repo, ref, repo.git.commitTree(tree, [sha, tip], message), sender);
  return { status: 202, json: { message } };
}

function demandContexts(repo: Repo, sha: string, required?: string[]) {
  const checks = latestChecks(repo, sha);
  const hasPassed = (name: string) => checks.some((check) => check.name === name && check.conclusion === 'success');
  if (!(required ?? checks.map(({ name }) => name)).every(hasPassed)) {
    throw new Refusal(409, `Conflict: Commit status checks failed for ${sha}.`);
  }
}
