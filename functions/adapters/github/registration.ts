import { request } from '@octokit/request';
import * as z from 'zod';
import { InputError, messageOf } from '../../model/errors.ts';
import { silentLog } from '../log.ts';
import { proxiedFetch } from '../network/fetch.ts';
import { type AppCredentials, appNeeds, signAsApp, teamPermissions } from './app.ts';
import { apiHeaders, Client } from './client.ts';
import { unless } from './errors.ts';
import { Tokens } from './tokens.ts';

const longestName = 34;

const grants = z.object({ permissions: z.record(z.string(), z.string()), events: z.array(z.string()) });
export type Grants = z.infer<typeof grants>;
const described = grants.extend({ id: z.number(), slug: z.string(), html_url: z.string() });
const installation = grants.extend({ suspended_at: z.string().nullish() });
const created = z.object({
  id: z.number(),
  html_url: z.string(),
  pem: z.string(),
  webhook_secret: z.string().nullish(),
});
const hook = z.object({ url: z.string().optional(), content_type: z.string().optional() });

interface NewApp {
  name: string;
  homepage: string;
  /** Without one, the App gets no webhooks. */
  webhookUrl?: string;
  /** A private App can be installed on its owner's repositories only. */
  isPublic: boolean;
  readsTeams: boolean;
}

/** The form that a browser posts to start GitHub's manifest flow. Without an organization, the App is the person's. */
export function manifestForm(
  app: NewApp,
  flow: { webUrl: string; organization?: string; state: string; redirectUrl: string },
): { action: string; manifest: string } {
  const owner = flow.organization ? `/organizations/${encodeURIComponent(flow.organization)}` : '';
  return {
    action: `${withoutSlash(flow.webUrl)}${owner}/settings/apps/new?state=${flow.state}`,
    manifest: JSON.stringify({
      name: app.name.slice(0, longestName),
      url: app.homepage,
      redirect_url: flow.redirectUrl,
      public: app.isPublic,
      default_permissions: { ...appNeeds.permissions, ...(app.readsTeams && teamPermissions) },
      ...(app.webhookUrl && { hook_attributes: { url: app.webhookUrl }, default_events: appNeeds.events }),
    }),
  };
}

/** Ends the manifest flow. GitHub gives the secrets out this once. */
export async function redeemCode(apiUrl: string, code: string) {
  try {
    const { data } = await request('POST /app-manifests/{code}/conversions', { ...anonymous(apiUrl), code });
    const { id, pem, webhook_secret, html_url } = created.parse(data);
    return { credentials: { appId: id, privateKey: pem }, webhookSecret: webhook_secret, url: html_url };
  } catch (error) {
    throw new InputError(
      `GitHub did not hand over the App's key: ${messageOf(error)}. If the App exists, delete it. Then run setup again.`,
    );
  }
}

/** False for an organization, and where GitHub does not tell a stranger. */
export function isPerson(apiUrl: string, username: string): Promise<boolean> {
  return request('GET /users/{username}', { ...anonymous(apiUrl), username }).then(
    ({ data }) => data.type === 'User',
    () => false,
  );
}

function anonymous(apiUrl: string) {
  return {
    baseUrl: withoutSlash(apiUrl),
    headers: apiHeaders,
    request: { fetch: proxiedFetch, signal: AbortSignal.timeout(60_000) },
  };
}

/** An App's own settings on GitHub. */
export class Registration {
  readonly #client: Client;

  constructor(apiUrl: string, credentials: AppCredentials) {
    const jwts = new Tokens((skewMs) => signAsApp(credentials, skewMs), silentLog);
    this.#client = new Client(withoutSlash(apiUrl), jwts, silentLog);
  }

  /** Undefined if GitHub does not accept the key for this App. */
  describe() {
    return unless([401, 404], this.#client.call('GET /app', {}, described));
  }

  installationOn(repository: string) {
    return unless([404], this.#client.call(`GET /repos/${repository}/installation`, {}, installation));
  }

  /** Undefined while the webhook is not active. */
  hook() {
    return unless([404], this.#client.call('GET /app/hook/config', {}, hook));
  }

  async setWebhookSecret(secret: string): Promise<void> {
    await this.#client.call('PATCH /app/hook/config', { secret }, hook);
  }
}

function withoutSlash(url: string): string {
  return url.replace(/\/$/, '');
}
