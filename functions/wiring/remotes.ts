import { homedir } from 'node:os';
import { join } from 'node:path';
import type { GitHubApp } from '../adapters/github/app.ts';
import { remoteRepositories } from '../adapters/github/remotes.ts';
import { folderBlobs } from '../adapters/local/blobs.ts';
import { proxiedFetch } from '../adapters/network/fetch.ts';
import type { OperatorConfig } from '../config/operator.ts';
import type { Services } from '../controller/services.ts';
import { Fetcher } from '../manifests/remote/fetcher.ts';
import type { Blobs } from '../ports/blobs.ts';
import type { Secrets } from '../ports/secrets.ts';
import { operatorLogins, userLogins } from './logins.ts';

/** The service fetches only from the operator's hosts, and reads only the private repositories that they list. */
export function serviceRemotes(
  config: OperatorConfig,
  github: GitHubApp,
  cache: Blobs,
  secrets: Secrets,
): Services['remotesFor'] {
  const isListed = (name: string) => config.privateBases.some((each) => each.toLowerCase() === name.toLowerCase());
  const logins = operatorLogins(config, secrets);
  return (own) => {
    const fetcher = new Fetcher({ hosts: config.sourceHosts, cache, logins, fetch: proxiedFetch });
    const repositories = remoteRepositories(fetcher, {
      ...config.github,
      mayReadPrivate: isListed,
      // A repository's own token cannot read other private repositories, but it raises the rate limit for public ones.
      authorization: async (name) => (await github.repository(isListed(name) ? name : own)).authorization(),
      advice: "ask Lockstep's operator to list it under privateBases",
    });
    return { fetcher, repositories };
  };
}

/** The CLI is the user's own, so it may ask any host. It finds GitHub by the variables that GitHub Actions sets. */
export function userRemotes(offline = false): ReturnType<Services['remotesFor']> {
  const { GITHUB_API_URL, GITHUB_SERVER_URL, GITHUB_TOKEN, GH_TOKEN, XDG_CACHE_HOME } = process.env;
  const token = GH_TOKEN || GITHUB_TOKEN;
  const cache = folderBlobs(join(XDG_CACHE_HOME || join(homedir(), '.cache'), 'lockstep'));
  const fetcher = new Fetcher({ hosts: ['*'], cache, offline, logins: userLogins(), fetch: proxiedFetch });
  const repositories = remoteRepositories(fetcher, {
    apiUrl: GITHUB_API_URL || 'https://api.github.com',
    webUrl: GITHUB_SERVER_URL || 'https://github.com',
    authorization: async () => (token ? `Bearer ${token}` : undefined),
    mayReadPrivate: () => true,
    advice: 'set GITHUB_TOKEN to a token that may read it',
  });
  return { fetcher, repositories };
}
