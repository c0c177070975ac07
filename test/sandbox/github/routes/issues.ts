import { demand } from '../auth.ts';
import { checkLength, newIssue, setState } from '../issues.ts';
import { userJson } from '../people.ts';
import { paginate, type Request, route, select } from '../route.ts';
import { issueJson } from '../shapes.ts';
import { findIssue, found, isPull, Refusal, type Repo, timestamp } from '../world.ts';

const ISSUES = '/repos/{owner}/{repo}/issues';

/** Issues and pull requests share routes, but not their permission. */
export function admitToIssue({ repo, caller, params }: Request, level: string, number = Number(params.issue_number)) {
  const issue = found(findIssue(repo, number));
  demand(caller, repo, `${isPull(issue) ? 'pull_requests' : 'issues'}:${level}`);
  if (!isPull(issue)) demandIssuesOn(repo);
  return issue;
}

function demandIssuesOn(repo: Repo) {
  if (!repo.hasIssues) throw new Refusal(410, 'Issues are disabled for this repo');
}

const labelNames = (labels) => labels.map((label) => label.name ?? label);

export const issueRoutes = [
  route(`GET ${ISSUES}`, 'issues:read', (request) => {
    const { repo, query } = request;
    const labels = query.labels?.split(',') ?? [];
    // Every pull request is listed as an issue too.
    const issues = [...repo.pulls, ...(repo.hasIssues ? repo.issues : [])]
      .filter((issue) => !query.creator || issue.author === query.creator)
      .filter((issue) => labels.every((label) => issue.labels.includes(label)));
    return paginate(request, select(issues, query), (issue) => issueJson(repo, issue));
  }),

  route(`POST ${ISSUES}`, 'issues:write', ({ repo, caller, body }) => {
    demandIssuesOn(repo);
    const issue = newIssue(repo, caller.login, String(body.title), body.body);
    Object.assign(issue, { appId: caller.app?.id, labels: labelNames(body.labels ?? []) });
    repo.issues.push(issue);
    return { status: 201, json: issueJson(repo, issue) };
  }),

  route(`GET ${ISSUES}/{issue_number}`, 'metadata:read', (request) => ({
    json: issueJson(request.repo, admitToIssue(request, 'read')),
  })),

  route(`GET ${ISSUES}/{issue_number}/events`, 'metadata:read', (request) => {
    const issue = admitToIssue(request, 'read');
    const show = ({ event, actor, at }) => ({ event, actor: userJson(actor), created_at: at, lock_reason: null });
    return paginate(request, isPull(issue) ? issue.events : [], show);
  }),

  route(`PATCH ${ISSUES}/{issue_number}`, 'metadata:read', (request) => {
    const issue = admitToIssue(request, 'write');
    const { title = issue.title, body = issue.body, labels = issue.labels, state = issue.state } = request.body;
    checkLength(body);
    Object.assign(issue, { title, body, labels: labelNames(labels), updatedAt: timestamp() });
    if (state !== issue.state) setState(issue, state);
    return { json: issueJson(request.repo, issue) };
  }),
];
