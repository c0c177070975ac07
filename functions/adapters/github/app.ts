import signJwt from 'universal-github-app-jwt';
import * as z from 'zod';
import { TransientError } from '../../model/errors.ts';
import type { Forge } from '../../ports/forge.ts';
import type { Log } from '../../ports/log.ts';
import { Client } from './client.ts';
import { GitHubError, NotPermitted, unless } from './errors.ts';
import { time } from './fields.ts';
import type { GitHubRepository } from './repository.ts';
import { repositoryOf } from './repository.ts';
import { type Token, Tokens } from './tokens.ts';

/** What the App must be granted and subscribed to. */
export const appNeeds = {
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
} as const;

/** What the App needs as well where a team is among the approvers. */
export const teamPermissions = { members: 'read' } as const;

/** As the App's secret holds them. */
export const appCredentials = z.object({ appId: z.coerce.number().int().positive(), privateKey: z.string() });
export type AppCredentials = z.infer<typeof appCredentials>;

interface AppOptions {
  apiUrl: string;
  credentials: () => Promise<AppCredentials>;
  log: Log;
}

const newForMs = 10_000;

const minted = z.object({ token: z.string(), expires_at: time }).transform(({ token, expires_at }) => ({
  token,
  expiresAt: Date.parse(expires_at),
  newUntil: Date.now() + newForMs,
}));
const installed = z.object({ id: z.number(), app_slug: z.string(), permissions: z.record(z.string(), z.string()) });
type Permissions = Record<string, string>;
const described = z.object({ id: z.number(), html_url: z.string() });

export class GitHubApp implements Forge {
  readonly #apiUrl: string;
  readonly #log: Log;
  readonly #jwts: Tokens<Token & { appId: number }>;
  readonly #client: Client;
  readonly #repositories = new Map<string, Promise<GitHubRepository>>();
  /** Known once a token has been minted. */
  #botLogin = '';

  constructor({ apiUrl, credentials, log }: AppOptions) {
    this.#apiUrl = apiUrl.replace(/\/$/, '');
    this.#log = log;
    this.#jwts = new Tokens(async (skewMs) => signAsApp(await credentials(), skewMs), log);
    this.#client = new Client(this.#apiUrl, this.#jwts, log);
  }

  repository(name: string): Promise<GitHubRepository> {
    const repository = this.#repositories.get(name) ?? this.#connect(name).catch((error) => this.#forget(name, error));
    this.#repositories.set(name, repository);
    return repository;
  }

  async #connect(name: string): Promise<GitHubRepository> {
    // A token cannot be narrowed to a name that only redirects, so one that reads only metadata finds the id first.
    const finder = this.#clientFor(() => this.#mint(name, () => ({ metadata: 'read' })), '');
    const { id, html_url: webUrl } = await finder.call(`GET /repos/${name}`, {}, described);
    // If minting fails, the name may belong to a new repository by now.
    const mint = () => this.#mint(name, forRepository, id).catch((error) => this.#forget(name, error));
    const { appId } = await this.#jwts.current();
    return repositoryOf({
      id,
      appId,
      botLogin: this.#botLogin,
      webUrl,
      client: this.#clientFor(mint, `/repositories/${id}`),
      teams: this.#clientFor(() => this.#mint(name, forTeams, id), ''),
    });
  }

  #clientFor(mint: () => Promise<Token>, path: string): Client {
    return new Client(this.#apiUrl + path, new Tokens(mint, this.#log), this.#log);
  }

  /** Looks the installation up each time, because installing the App again gives it a new id. */
  async #mint(name: string, choose: (granted: Permissions) => Permissions, repositoryId?: number): Promise<Token> {
    const installation = await unless([404], this.#client.call(`GET /repos/${name}/installation`, {}, installed)).catch(
      explainRefusal,
    );
    if (!installation) {
      throw new TransientError(`The GitHub App is not installed on ${name}. Install it there, or correct the name.`);
    }
    this.#botLogin = `${installation.app_slug}[bot]`;
    return this.#client.call(
      'POST /app/installations/{id}/access_tokens',
      {
        id: installation.id,
        permissions: choose(installation.permissions),
        repository_ids: repositoryId && [repositoryId],
      },
      minted,
    );
  }

  #forget(name: string, error: unknown): never {
    this.#repositories.delete(name);
    throw error;
  }
}

/** GitHub refuses to mint a token that asks for more than was granted. */
function forRepository(granted: Permissions): Permissions {
  return Object.fromEntries(Object.entries(granted).filter(([name]) => name in appNeeds.permissions));
}

function forTeams(granted: Permissions): Permissions {
  if (!granted.members) throw new NotPermitted('The GitHub App lacks the organization permission to read members.');
  return teamPermissions;
}

function explainRefusal(error: unknown): never {
  if (!(error instanceof GitHubError && error.status === 401)) throw error;
  throw new TransientError(
    "GitHub refuses the App's credentials (401). Check that the App id and the private key belong together.",
  );
}

/** GitHub refuses a JWT from a clock that is over 30 seconds fast, so it is dated by GitHub's own. */
export async function signAsApp({ appId, privateKey }: AppCredentials, skewMs: number) {
  try {
    const { token, expiration } = await signJwt({
      id: appId,
      privateKey,
      now: Math.floor((Date.now() + skewMs) / 1000),
    });
    return { appId, token, expiresAt: expiration * 1000 - skewMs };
  } catch {
    throw new TransientError(
      "The GitHub App's private key cannot be read. Give the whole .pem file from GitHub, as with lockstep setup --private-key-file.",
    );
  }
}
