import { Folder } from '../folder.ts';
import { createApp, randomSecret } from './apps.ts';
import type { Files } from './git.ts';
import { Quotas } from './quotas.ts';
import { serve } from './server.ts';
import { Repository, type RepositoryOptions } from './story/repository.ts';
import { Traffic } from './traffic.ts';
import { Webhooks } from './webhooks.ts';
import type { App, World } from './world.ts';

export type { Files } from './git.ts';
export type { PullRequest } from './story/pull-request.ts';
export type { Repository } from './story/repository.ts';
export type GitHub = Awaited<ReturnType<typeof startGitHub>>;

const LOCKSTEP = {
  slug: 'lockstep',
  permissions: {
    metadata: 'read',
    contents: 'read',
    merge_queues: 'read',
    pull_requests: 'write',
    checks: 'write',
    issues: 'write',
    deployments: 'write',
  },
  events: ['pull_request', 'push', 'issue_comment', 'check_run', 'check_suite', 'merge_group'],
};

/** A stand-in for GitHub on a loopback port, with one App. The people are `admin`, `writer`, `reader` and `outsider`. */
export async function startGitHub() {
  const world = await createWorld();
  const traffic = new Traffic();
  const server = await serve(world, traffic);
  const app = createApp(world, structuredClone(LOCKSTEP));

  return {
    apiUrl: world.apiUrl,
    webUrl: world.webUrl,
    app,
    /** Every App, those made by the manifest flow included. */
    apps: world.apps,
    /** Lower `pageSize` or `treeEntries` to meet pagination or a truncated tree. */
    limits: world.limits,
    webhooks: world.webhooks,
    calls: traffic.calls,
    /** Requests, replies and webhooks that broke GitHub's schemas. */
    violations: world.violations,

    writes: () => traffic.writes(),
    failNext: traffic.failNext.bind(traffic),
    /** From now on GitHub's rate limits hold, starting unused. */
    enforceQuotas() {
      traffic.quotas = new Quotas();
      return traffic.quotas;
    },
    createApp: (slug: string, settings: Partial<App> = {}) =>
      createApp(world, { ...structuredClone(LOCKSTEP), slug, ...settings }),

    async createRepository(fullName: string, files: Files, options: RepositoryOptions & { installed?: boolean } = {}) {
      const repository = new Repository(world, fullName, files, options);
      if (options.installed ?? !options.isUpstream) await repository.install(app);
      return repository;
    },

    sendWebhooksTo(url: string, receiver = app) {
      receiver.hookUrl = url;
    },

    /** A person's token, for curl. */
    tokenOf(login: string) {
      const token = `ghp_${randomSecret()}`;
      world.userTokens.set(token, login);
      return token;
    },

    /** Ends every installation token issued so far, whatever its `expires_at` said. */
    expireTokens() {
      for (const token of world.tokens.values()) token.expiresAt = 0;
    },

    /** Cleans up, then throws if there are violations. */
    async stop() {
      await world.webhooks.stop();
      await server.stop();
      await world.folder.remove();
      if (world.violations.length > 0) throw new Error(`GitHub's API was violated:\n${world.violations.join('\n')}`);
    },
  };
}

async function createWorld(): Promise<World> {
  const violations: string[] = [];
  return {
    apiUrl: '',
    webUrl: '',
    folder: await Folder.create(),
    apps: [],
    installations: [],
    tokens: new Map(),
    userTokens: new Map(),
    manifestCodes: new Map(),
    downloads: new Map(),
    repos: [],
    limits: {
      pageSize: 100,
      treeEntries: 100_000,
      diffFiles: 100_000,
      diffStatus: 422,
      tokenLagMs: 0,
      clockBehindMs: 0,
    },
    webhooks: new Webhooks(violations),
    violations,
  };
}
