import { request } from '@octokit/request';
import type { LRUCache } from 'lru-cache';
import * as z from 'zod';
import { InputError, messageOf } from '../../model/errors.ts';
import type { Log } from '../../ports/log.ts';
import { backoffMs, retry } from '../../ports/retry.ts';
import { systemClock } from '../local/clock.ts';
import { proxiedFetch } from '../network/fetch.ts';
import { GitHubError, isServerFailure, RateLimited, unless } from './errors.ts';
import { clip } from './fields.ts';
import type { Token, Tokens } from './tokens.ts';

export const apiHeaders = { 'user-agent': 'lockstep', 'x-github-api-version': '2022-11-28' };
const callTimeoutMs = 20_000;
const downloadTimeoutMs = 120_000;
const longestWaitMs = 10_000;
const defaultLimitMs = 60_000;
const maxTries = 5;
export const pageSize = 100;

/** A path in Octokit's template form. Values that it does not name go into the query or the body. */
type Route = `${'GET' | 'POST' | 'PATCH' | 'DELETE'} /${string}`;
type Values = Record<string, unknown>;

/** One repository, as the App reaches it. */
export interface Installation {
  id: number;
  name: string;
  appId: number;
  /** The account that the App writes as. */
  botLogin(): Promise<string>;
  /** The repository's page. */
  webUrl: string;
  /** Its routes start below the repository. It goes by id, because a name can pass to someone else. */
  client: Client;
  /** Its one route is `POST /graphql`. */
  graphql: Client;
  /** Its token reads the organization's teams and nothing else. */
  teams: Client;
  /** By `base...head`. The merge base of two commits never changes. */
  mergeBases: LRUCache<string, string>;
  /** By commit, how often its ancestors were asked for, and those that have been listed. */
  histories: LRUCache<string, { questions: number; pages: number; commits: Set<string> }>;
}

/** As much of a repository as it takes to read its files. */
export interface Reader {
  client: Pick<Client, 'call' | 'download'>;
}

export function urlOf(baseUrl: string, route: Route, values: Values): URL {
  return new URL(request.endpoint(route as string, { ...values, baseUrl }).url);
}

interface Page<T> {
  content: T;
  /** The query of the next page, if there is one. */
  next: Values | undefined;
}

const refusal = z.object({
  response: z.object({ status: z.number(), headers: z.record(z.string(), z.string()) }),
  message: z.string(),
});

/** Calls GitHub with a fresh token, and tries again after a 401, a 5xx, a lost answer or a short rate limit. */
export class Client {
  readonly #baseUrl: string;
  readonly #tokens: Tokens;
  readonly #log: Log;
  readonly #polled = new Map<string, { page: Page<unknown>; url: string; at: number; etag?: string }>();

  constructor(baseUrl: string, tokens: Tokens, log: Log) {
    this.#baseUrl = baseUrl;
    this.#tokens = tokens;
    this.#log = log;
  }

  /** The header, for a call to GitHub's API that is made by other means. */
  async authorization(): Promise<string> {
    return `Bearer ${(await this.#tokens.current()).token}`;
  }

  /** For a call that does no harm when it lands twice. */
  call<T>(route: Route, values: Values, answer: z.ZodType<T>): Promise<T> {
    return this.#persist(route, async (token) => read(answer, (await this.#send(route, values, token)).data));
  }

  /** For a call that has a fallback, which is better than waiting for GitHub to fail again. */
  callOnce<T>(route: Route, values: Values, answer: z.ZodType<T>): Promise<T> {
    const attempt = async (token: Token) => read(answer, (await this.#send(route, values, token)).data);
    return this.#persist(route, attempt, (error) => !isServerFailure(error));
  }

  /** A create that failed may have landed all the same, so `find` looks for it before each further try. */
  create<T>(route: Route, values: Values, answer: z.ZodType<T>, find: () => Promise<T | undefined>): Promise<T> {
    return this.#persist(route, async (token, isRetry) => {
      const landed = isRetry ? await find() : undefined;
      return landed ?? read(answer, (await this.#send(route, values, token)).data);
    });
  }

  list<T>(route: Route, values: Values, answer: z.ZodType<T[]>): Promise<T[]> {
    return allPages((paging) => this.page(route, { ...values, ...paging }, answer));
  }

  page<T>(route: Route, values: Values, answer: z.ZodType<T>): Promise<Page<T>> {
    return this.#persist(route, async (token) => pageOf(answer, await this.#send(route, values, token)));
  }

  /** For a read that is repeated. An answer that has not changed since the last time uses none of GitHub's quota. */
  poll<T>(
    route: Route,
    values: Values,
    answer: z.ZodType<T>,
    isFreshEnough?: (known: T, ageMs: number) => boolean,
  ): Promise<Page<T>> {
    const [slot, url] = [`${route} ${values.page}`, urlOf(this.#baseUrl, route, values).href];
    return this.#persist(route, async (token) => {
      const last = this.#polled.get(slot);
      const known = last?.url === url ? last : undefined;
      const at = Date.now();
      if (known && isFreshEnough?.(known.page.content as T, at - known.at))
        return structuredClone(known.page) as Page<T>;
      const reply = await unless([304], this.#send(route, values, token, { etag: known?.etag }));
      const page = reply ? pageOf(answer, reply) : (known?.page as Page<T>);
      this.#polled.set(slot, { page, url, at, etag: reply ? reply.headers.etag : known?.etag });
      return structuredClone(page);
    });
  }

  pollList<T>(route: Route, values: Values, answer: z.ZodType<T[]>): Promise<T[]> {
    return allPages((paging) => this.poll(route, { ...values, ...paging }, answer));
  }

  /** `consume` starts over if the stream breaks, but only once, because a download's host may be blocked for good. */
  download(route: Route, values: Values, consume: (body: ReadableStream) => Promise<void>): Promise<void> {
    let failures = 0;
    const mayRetry = (error: unknown) => !isServerFailure(error) || failures++ === 0;
    const attempt = async (token: Token) => {
      const { data } = await this.#send(route, values, token, { isStream: true });
      await consume(data).catch((error) => {
        throw error instanceof InputError ? error : new GitHubError(`A download broke off: ${messageOf(error)}`);
      });
    };
    return this.#persist(route, attempt, mayRetry);
  }

  async #send(
    route: Route,
    values: Values,
    { token }: Token,
    { isStream, etag }: { isStream?: true; etag?: string } = {},
  ) {
    try {
      return await request(route as string, {
        ...values,
        baseUrl: this.#baseUrl,
        headers: {
          authorization: `Bearer ${token}`,
          ...apiHeaders,
          ...(etag && { 'if-none-match': etag }),
        },
        request: {
          fetch: proxiedFetch,
          signal: AbortSignal.timeout(isStream ? downloadTimeoutMs : callTimeoutMs),
          parseSuccessResponseBody: !isStream,
        },
      });
    } catch (error) {
      throw explain(route, error);
    }
  }

  #persist<T>(
    route: Route,
    attempt: (token: Token, isRetry: boolean) => Promise<T>,
    mayRetry = (_error: unknown) => true,
  ): Promise<T> {
    const afterRefusal = this.#tokens.refusals();
    let failures = 0;
    /** Undefined while a token is being fetched, which has retries of its own. */
    let token: Token | undefined;
    const when = (error: unknown) => {
      if (!token || !mayRetry(error)) return false;
      const isRefused = error instanceof GitHubError && error.status === 401;
      const pause = isRefused ? afterRefusal(token, error.serverTime) : pauseAfter(error, failures++);
      if (pause === false || failures === maxTries) return false;
      this.#log.info('Calling GitHub again', { route, cause: messageOf(error) });
      this.#log.measure('Retries', 1);
      return pause;
    };
    return retry(systemClock, { when }, async ({ retries }) => {
      token = undefined;
      token = await this.#tokens.current();
      const answer = await attempt(token, retries > 0);
      token.wasAccepted = true;
      return answer;
    });
  }
}

async function allPages<T>(get: (paging: Values) => Promise<Page<T[]>>): Promise<T[]> {
  const items: T[] = [];
  for (let page = 1; ; page++) {
    const { content, next } = await get({ per_page: pageSize, page });
    items.push(...content);
    // A full page that has not changed would not say that another now follows.
    if (!next && content.length < pageSize) return items;
  }
}

function pageOf<T>(answer: z.ZodType<T>, { data, headers }: { data: unknown; headers: { link?: string } }): Page<T> {
  const query = headers.link?.match(/\?([^>]*)>; rel="next"/)?.[1];
  return { content: read(answer, data), next: query ? Object.fromEntries(new URLSearchParams(query)) : undefined };
}

function read<T>(answer: z.ZodType<T>, data: unknown): T {
  const parsed = answer.safeParse(data);
  if (parsed.success) return parsed.data;
  // Octokit hands over a body that broke off as if it were whole, so this counts as no answer.
  throw new GitHubError(`GitHub's answer is not as expected: ${z.prettifyError(parsed.error)}`);
}

/** Octokit's error is not kept as the cause: it holds the request's body, and a download's signed link. */
function explain(route: Route, error: unknown): GitHubError | RateLimited {
  const { data } = refusal.safeParse(error);
  if (!data) return new GitHubError(`GitHub did not answer ${route}: ${messageOf(error)}`);
  const { status, headers } = data.response;
  if (status === 403 || status === 429) {
    // A proxy may give Retry-After as a date, or leave out the time of the reset.
    const limitedUntil = (at: number) => new RateLimited(Number.isNaN(at) ? Date.now() + defaultLimitMs : at);
    if (headers['retry-after']) return limitedUntil(Date.now() + Number(headers['retry-after']) * 1000);
    if (headers['x-ratelimit-remaining'] === '0') return limitedUntil(Number(headers['x-ratelimit-reset']) * 1000);
    if (status === 429 || /rate limit/i.test(data.message)) return limitedUntil(Date.now() + defaultLimitMs);
  }
  return new GitHubError(
    `GitHub answered ${route} with ${status}: ${clip(data.message, 500)}`,
    status,
    Date.parse(headers.date ?? '') || undefined,
  );
}

/** False if trying again here is no use. */
function pauseAfter(error: unknown, retries: number): number | false {
  const backoff = backoffMs(systemClock, retries, { firstMs: 250 });
  if (error instanceof RateLimited) {
    const wait = error.retryAt - Date.now();
    return wait <= longestWaitMs && Math.max(wait, backoff);
  }
  return isServerFailure(error) && backoff;
}
