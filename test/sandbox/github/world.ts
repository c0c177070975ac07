import type { Folder } from '../folder.ts';
import type { Git } from './git.ts';
import type { Webhooks } from './webhooks.ts';

export type Permissions = Record<string, string>;

export type App = {
  id: number;
  slug: string;
  privateKey: string;
  webhookSecret: string;
  hookUrl?: string;
  permissions: Permissions;
  events: string[];
};
export type Installation = { id: number; app: App; owner: string; repositories: Set<Repo>; readsTeams?: boolean };
export type Token = {
  installation: Installation;
  permissions: Permissions;
  only?: Repo[];
  usableAt: number;
  expiresAt: number;
};

export type Comment = {
  id: number;
  number: number;
  author: string;
  appId?: number;
  body: string;
  editedAt?: string;
  reactions: { id: number; content: string; author: string }[];
  createdAt: string;
  updatedAt: string;
};

export type Issue = {
  id: number;
  number: number;
  author: string;
  appId?: number;
  title: string;
  body: string | null;
  labels: string[];
  state: 'open' | 'closed';
  createdAt: string;
  updatedAt: string;
  closedAt: string | null;
};

export type Pull = Issue & {
  branch: string;
  head: string;
  fork?: { id: number; deleted: boolean };
  base: string;
  /** The base's tip when the head last moved. Like GitHub's `base.sha`, it lags. */
  baseSha: string;
  /** Null until someone has asked once. */
  mergeable: boolean | null;
  reviews: { id: number; author: string; state: string; commit: string; at: string }[];
  events: { event: string; actor: string; at: string }[];
  isLocked?: boolean;
  /** Where the stack of pull requests that it is in leads. */
  trunk?: string;
  testMerge?: string;
  queued?: string;
  merged?: { sha: string; by: string; commits: string[] };
};

/** Named as in the API, since it is mostly what the App sent. */
export type Check = {
  id: number;
  appId: number;
  name: string;
  head_sha: string;
  status: string;
  conclusion: string | null;
  external_id: string;
  details_url?: string;
  started_at: string;
  completed_at: string | null;
  output: { title?: string; summary?: string; text?: string };
  annotations: { path: string; start_line: number; end_line: number; annotation_level: string; message: string }[];
  actions: { label: string; description: string; identifier: string }[];
};

export type Deployment = {
  id: number;
  author: string;
  sha: string;
  ref: string;
  task: string;
  environment: string;
  description: string;
  payload: object | string;
  createdAt: string;
  /** Oldest first. */
  statuses: { id: number; state: string; description: string; log_url?: string; created_at: string }[];
};

export type Repo = {
  world: World;
  id: number;
  fullName: string;
  formerNames: string[];
  defaultBranch: string;
  isPrivate: boolean;
  hasIssues: boolean;
  /** Its organization has an IP allow list, which refuses every caller who has a token. */
  hasIpAllowList: boolean;
  git: Git;
  branches: Map<string, string>;
  tags: Map<string, string>;
  /** Someone else's public project, whose contents any token may read, and so may a caller without one. */
  isUpstream: boolean;
  pulls: Pull[];
  issues: Issue[];
  comments: Comment[];
  checks: Check[];
  suites: { id: number; appId: number; sha: string; branch: string | null }[];
  deployments: Deployment[];
  /** How many more times a commit's pull requests are listed as none. */
  emptyPullLookups: number;
};

/** Everything that one stand-in knows. */
export type World = {
  apiUrl: string;
  webUrl: string;
  folder: Folder;
  apps: App[];
  installations: Installation[];
  tokens: Map<string, Token>;
  userTokens: Map<string, string>;
  manifestCodes: Map<string, App>;
  downloads: Map<string, { repo: Repo; sha: string }>;
  repos: Repo[];
  limits: {
    pageSize: number;
    treeEntries: number;
    /** A commit or a comparison with more changed files fails with `diffStatus`. */
    diffFiles: number;
    diffStatus: 422 | 500;
    /** How long a new installation token is refused. */
    tokenLagMs: number;
    /** How far GitHub's clock is behind the caller's, as far as a JWT is concerned. */
    clockBehindMs: number;
  };
  webhooks: Webhooks;
  violations: string[];
};

let lastId = 1000;
export const nextId = () => ++lastId;

export const timestamp = (time = Date.now()) => new Date(time).toISOString().replace(/\.\d+/, '');
export const serverTime = (world: World) => Date.now() - world.limits.clockBehindMs;
export const ownerOf = (repo: Repo) => repo.fullName.split('/')[0];
export const nextNumber = (repo: Repo) => repo.pulls.length + repo.issues.length + 1;
export const isPull = (issue: Issue): issue is Pull => 'head' in issue;
export const findIssue = (repo: Repo, number: number) =>
  [...repo.pulls, ...repo.issues].find((issue) => issue.number === number);
export const installationsOn = (repo: Repo) =>
  repo.world.installations.filter(({ repositories }) => repositories.has(repo));

export const permissionsOf = ({ app, readsTeams }: Pick<Installation, 'app' | 'readsTeams'>): Permissions => ({
  ...app.permissions,
  ...(readsTeams && { members: 'read' }),
});

export const resolveCommit = (repo: Repo, ref: string) =>
  repo.tags.get(ref.replace(/^(refs\/)?tags\//, '')) ??
  repo.branches.get(ref.replace(/^(refs\/)?heads\//, '')) ??
  repo.git.commit(ref)?.sha;

export function demandCommit(repo: Repo, ref: string) {
  const sha = resolveCommit(repo, ref);
  if (!sha) throw new Refusal(422, `No commit found for SHA: ${ref}`);
  return sha;
}

/** An answer other than success. */
export class Refusal extends Error {
  readonly status: number;
  readonly headers: Record<string, string>;

  constructor(status: number, message: string, headers = {}) {
    super(message);
    this.status = status;
    this.headers = headers;
  }
}

export function found<T>(value: T | undefined): T {
  if (value === undefined) throw new Refusal(404, 'Not Found');
  return value;
}
