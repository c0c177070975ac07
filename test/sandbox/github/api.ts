import { hash } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { stringify } from 'lossless-json';
import { type Caller, canSee, demand, identify } from './auth.ts';
import { completeReply, requestProblem } from './contract.ts';
import { answerGraphql, GRAPHQL_PATH } from './graphql.ts';
import type { Reply, Route } from './route.ts';
import { appRoutes } from './routes/apps.ts';
import { checkRoutes } from './routes/checks.ts';
import { commentRoutes } from './routes/comments.ts';
import { contentRoutes } from './routes/contents.ts';
import { deliveryRoutes } from './routes/deliveries.ts';
import { deploymentRoutes } from './routes/deployments.ts';
import { issueRoutes } from './routes/issues.ts';
import { pullRoutes } from './routes/pulls.ts';
import { repositoryRoutes } from './routes/repositories.ts';
import type { Traffic } from './traffic.ts';
import { found, Refusal, type World } from './world.ts';

export const API_PREFIX = '/api/v3';
const API_VERSION = '2022-11-28';

const ROUTES = [
  ...appRoutes,
  ...deliveryRoutes,
  ...repositoryRoutes,
  ...pullRoutes,
  ...commentRoutes,
  ...checkRoutes,
  ...deploymentRoutes,
  ...issueRoutes,
  // Last, because `commits/{ref}` also matches every path below it.
  ...contentRoutes,
];

export type Incoming = { method: string; url: URL; headers: IncomingHttpHeaders; text: string };

export function answerApi(world: World, traffic: Traffic, incoming: Incoming): Reply {
  const isGraphql = incoming.url.pathname === GRAPHQL_PATH;
  const line = `${incoming.method} ${isGraphql ? '/graphql' : pathByName(world, incoming.url)}`;
  const route = ROUTES.find(({ pattern }) => pattern.test(line));
  let caller: Caller | undefined;
  let reply: Reply;
  try {
    caller = identify(world, incoming.headers.authorization);
    const answer = () =>
      isGraphql
        ? answerGraphql(world, caller, incoming.text)
        : unlessKnown(incoming, dispatch(world, incoming, line, route, caller));
    reply = traffic.attempt(line, () => (traffic.quotas ? traffic.quotas.spend(caller, line, answer) : answer()));
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const { status, headers, message } = error;
    reply = { status, headers, json: { message, status: String(status) } };
  }
  traffic.calls.push({ line, by: caller?.login, status: reply.status ?? 200, at: Date.now() });
  if (!route) return reply;

  const { json, problem } = completeReply(route, reply);
  if (problem) world.violations.push(`Reply to ${line}: ${problem}`);
  return { ...reply, json };
}

/** An ETag holds only for the token that it was given to, and does not cover the Link header. */
function unlessKnown({ method, headers }: Incoming, reply: Reply): Reply {
  if (method !== 'GET' || reply.json === undefined) return reply;
  const etag = `W/"${hash('sha256', `${headers.authorization} ${stringify(reply.json)}`)}"`;
  return etag === headers['if-none-match']
    ? { status: 304, headers: { etag } }
    : { ...reply, headers: { ...reply.headers, etag } };
}

function dispatch(world: World, incoming: Incoming, line: string, route: Route | undefined, caller: Caller) {
  // A person with curl may be casual; the product may not.
  const isPerson = caller.kind === 'user';
  const violation = (status: number, problem: string) => {
    if (!isPerson) world.violations.push(`${line}: ${problem}`);
    return new Refusal(status, problem);
  };
  if (!route) throw violation(404, 'the stand-in has no such route');
  if (!isPerson && incoming.headers['x-github-api-version'] !== API_VERSION) {
    throw violation(400, `X-GitHub-Api-Version must be ${API_VERSION}`);
  }

  const groups = Object.entries(line.match(route.pattern).groups ?? {});
  const params = Object.fromEntries(groups.map(([name, text]) => [name, decodeURIComponent(text)]));
  const repo = admit(world, incoming, route, caller, params);
  const query = Object.fromEntries(incoming.url.searchParams);
  const body = parseJson(incoming.text);
  if (!body) throw violation(400, 'the body is not JSON');
  const problem = requestProblem(route, query, body);
  if (problem) throw violation(422, problem);
  return route.handle({ world, url: incoming.url, caller, repo, params, query, body });
}

/** Refuses a caller who may not use the route, and gives the repository that it names. */
function admit(world: World, { method, url }: Incoming, { needs }: Route, caller: Caller, params) {
  if (needs === 'nothing') return undefined;
  if (needs === 'jwt' && caller.kind !== 'app') throw new Refusal(401, 'A JSON web token could not be decoded');
  const isAsked = (name: string) => name.toLowerCase() === `${params.owner}/${params.repo}`.toLowerCase();
  const current = world.repos.find(({ fullName }) => isAsked(fullName));
  const isRead = ['metadata:read', 'contents:read'].includes(needs);
  if (current?.hasIpAllowList && caller.kind !== 'anonymous') {
    throw new Refusal(403, 'The organization has an IP allow list enabled, and your IP address is not permitted.');
  }
  if (current?.isUpstream && isRead) return current;
  if (current?.isPrivate && isRead && caller.kind === 'anonymous') throw new Refusal(404, 'Not Found');
  if (needs !== 'jwt' && !caller.login) throw new Refusal(401, 'Bad credentials');
  if (!params.repo) return undefined;

  const repo = found(current ?? world.repos.find(({ formerNames }) => formerNames.some(isAsked)));
  if (needs !== 'jwt' && !canSee(caller, repo)) throw new Refusal(404, 'Not Found');
  if (!current) {
    const location = url.href.replace(/\/repos\/[^/]+\/[^/?]+/, `/repositories/${repo.id}`);
    throw new Refusal(method === 'GET' ? 301 : 307, 'Moved Permanently', { location });
  }
  if (needs !== 'jwt') demand(caller, repo, needs);
  return repo;
}

/** `/repositories/{id}`, where a renamed repository redirects, is another spelling of `/repos/{owner}/{repo}`. */
function pathByName(world: World, url: URL) {
  return url.pathname.slice(API_PREFIX.length).replace(/^\/repositories\/(\d+)/, (_, id) => {
    const repo = world.repos.find((repo) => repo.id === Number(id));
    return `/repos/${repo?.fullName ?? 'unknown/unknown'}`;
  });
}

function parseJson(text: string) {
  try {
    return JSON.parse(text || '{}');
  } catch {
    return undefined;
  }
}
