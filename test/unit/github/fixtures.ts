import { afterAll, test as base, beforeAll } from 'vitest';
import { GitHubApp } from '../../../functions/adapters/github/app.ts';
import { type GitHub, startGitHub } from '../../sandbox/github/index.ts';

const log = { info() {}, error() {}, measure() {}, with: () => log };

export function appOn(github, { apiUrl = github.apiUrl, app = github.app, key = () => app.privateKey } = {}) {
  return new GitHubApp({ apiUrl, credentials: async () => ({ appId: app.id, privateKey: key() }), log });
}

let shared: GitHub;
let repositories = 0;
beforeAll(async () => {
  shared = await startGitHub();
});
afterAll(() => shared.stop());

/** `hosted` is a new repository as people see it, `repo` the same as Lockstep does, and `count` counts its calls. */
export const test = base.extend({
  // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's needs from this pattern
  github: async ({}, use) => {
    const limits = { ...shared.limits };
    await use(shared);
    Object.assign(shared.limits, limits);
  },
  hosted: async ({ github }, use) =>
    use(
      await github.createRepository(`example/shop-${++repositories}`, { 'README.md': 'Shop\n' }, { isPrivate: true }),
    ),
  repo: async ({ github, hosted }, use) => use(await appOn(github).repository(hosted.fullName)),
  count: async ({ github, repo: _connected }, use) => {
    const start = github.calls.length;
    await use((pattern) => github.calls.slice(start).filter(({ line }) => line.match(pattern)).length);
  },
});
