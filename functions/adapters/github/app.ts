import { LRUCache } from 'lru-cache';
import signJwt from 'universal-github-app-jwt';
import * as z from 'zod';
import { TransientError } from '../../model/errors.ts';
import { remember } from '../../model/remember.ts';
import type { Click, Forge } from '../../ports/forge.ts';
import type { Log } from '../../ports/log.ts';
import { Client } from './client.ts';
import { DeliveryLog } from './deliveries.ts';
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

const described = z.object({ id: z.number(), full_name: z.string(), html_url: z.string() });
type Described = z.infer<typeof described>;
const minted = z
  .object({ token: z.string(), expires_at: time, repositories: z.array(described).default([]) })
  .transform(({ expires_at, ...rest }) => ({
    ...rest,
    expiresAt: Date.parse(expires_at),
    newUntil: Date.now() + newForMs,
  }));
const installed = z.object({ id: z.number(), app_slug: z.string(), permissions: z.record(z.string(), z.string()) });
type Permissions = Record<string, string>;
type Installed = z.infer<typeof installed>;

export class GitHubApp implements Forge {
  readonly #apiUrl: string;
  readonly #log: Log;
  readonly #jwts: Tokens<Token & { appId: number }>;
  readonly #client: Client;
  readonly #repositories = new Map<string, Promise<GitHubRepository>>();
  readonly #deliveries: DeliveryLog;
  /** Known once an installation has been looked up. */
  #slug: string | undefined;

  constructor({ apiUrl, credentials, log }: AppOptions) {
    this.#apiUrl = apiUrl.replace(/\/$/, '');
    this.#log = log;
    this.#jwts = new Tokens(async (skewMs) => signAsApp(await credentials(), skewMs), log);
    this.#client = new Client(this.#apiUrl, this.#jwts, log);
    this.#deliveries = new DeliveryLog(this.#client);
  }

  repository(name: string, installation?: number): Promise<GitHubRepository> {
    const connect = () => this.#connect(name, installation).catch((error) => this.#forget(name, error));
    return remember(this.#repositories, name, connect);
  }

  recentClicks(): Promise<Click[]> {
    return this.#deliveries.recentClicks();
  }

  async #connect(name: string, installation?: number): Promise<GitHubRepository> {
    const hinted = installation && (await this.#mintByName(name, installation, appNeeds.permissions));
    const { found, token } = hinted || (await this.#find(name));
    const { id, html_url: webUrl } = found;
    // This looks the installation up each time, because installing the App again gives it a new id.
    const mint = async (choose: (granted: Permissions) => Permissions) => {
      const current = await this.#installationOn(name);
      return this.#mint(current.id, { permissions: choose(current.permissions), repository_ids: [id] });
    };
    const unused = token ? [token] : [];
    // If minting fails, the name may belong to a new repository by now.
    const renew = async () => unused.pop() ?? mint(forRepository).catch((error) => this.#forget(name, error));
    const tokens = new Tokens<Token>(renew, this.#log);
    const clientAt = (url: string, given = tokens) => new Client(url, given, this.#log);
    return repositoryOf({
      id,
      name: found.full_name,
      appId: (await this.#jwts.current()).appId,
      botLogin: async () => `${this.#slug ?? (await this.#installationOn(name)).app_slug}[bot]`,
      webUrl,
      client: clientAt(`${this.#apiUrl}/repositories/${id}`),
      mergeBases: new LRUCache({ max: 1000 }),
      histories: new LRUCache({ max: 4 }),
      graphql: clientAt(this.#apiUrl.replace(/\/v3$/, '')),
      teams: clientAt(this.#apiUrl, new Tokens<Token>(() => mint(forTeams), this.#log)),
    });
  }

  /** The answer also describes the repository. Undefined if the installation has no repository of this name. */
  async #mintByName(name: string, installation: number, permissions: Permissions) {
    const narrowing = { permissions, repositories: name.split('/').slice(1) };
    const token = await unless([403, 404, 422], this.#mint(installation, narrowing)).catch(explainRefusal);
    const found = token?.repositories.find(({ full_name }) => full_name.toLowerCase() === name.toLowerCase());
    return found && { found, token };
  }

  async #find(name: string): Promise<{ found: Described; token?: Token }> {
    const { id: installation, permissions } = await this.#installationOn(name);
    const byName = await this.#mintByName(name, installation, forRepository(permissions));
    if (byName) return byName;
    // GitHub mints no token for a renamed repository's old name, so follow the redirect with a metadata-only token.
    const tokens = new Tokens(() => this.#mint(installation, { permissions: { metadata: 'read' } }), this.#log);
    return { found: await new Client(this.#apiUrl, tokens, this.#log).call(`GET /repos/${name}`, {}, described) };
  }

  async #installationOn(name: string): Promise<Installed> {
    const call = this.#client.call(`GET /repos/${name}/installation`, {}, installed);
    const installation = await unless([404], call).catch(explainRefusal);
    this.#slug ??= installation?.app_slug;
    if (installation) return installation;
    throw new TransientError(`The GitHub App is not installed on ${name}. Install it there, or correct the name.`);
  }

  #mint(id: number, narrowing: Record<string, unknown>) {
    return this.#client.call('POST /app/installations/{id}/access_tokens', { id, ...narrowing }, minted);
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
