import { hash } from 'node:crypto';
import { codeOf, InputError, TransientError } from '../../model/errors.ts';
import { matchesWildcard } from '../../model/field-pattern.ts';
import type { Blobs } from '../../ports/blobs.ts';
import type { Logins } from '../../ports/logins.ts';

const mostRedirects = 10;
const redirects = [301, 302, 303, 307, 308];

const noLogins: Logins = { find: async () => undefined, remedy: () => 'Copy it into the repository.' };

interface FetcherOptions {
  /** Patterns of the hosts that may be asked, each with its port unless that is the usual one. */
  hosts: string[];
  cache: Blobs;
  logins?: Logins;
  fetch?(url: URL, init: RequestInit): Promise<Response>;
  /** Makes every request throw `Offline`. */
  offline?: boolean;
  mebibytes?: number;
  seconds?: number;
}

interface RequestOptions {
  accept?: string;
  authorization?: string;
  headers?: Record<string, string>;
}

export interface Fetched {
  status: number;
  headers: Headers;
  bytes: Buffer;
}

export class Offline extends TransientError {
  override readonly name = 'Offline';
}

/** Gets what stacks are made from and Git does not hold. Make one for each job. */
export class Fetcher {
  readonly #options: Required<FetcherOptions>;

  constructor(options: FetcherOptions) {
    this.#options = { logins: noLogins, fetch, offline: false, mebibytes: 64, seconds: 60, ...options };
  }

  /** Throws unless the address may be asked. */
  check(url: URL): void {
    if (url.username || url.password) {
      throw new InputError(
        `An address at ${url.host} holds a user or a password, which Lockstep does not send. Remove it.`,
      );
    }
    if (url.protocol !== 'https:' && !(url.protocol === 'http:' && isLoopback(url))) {
      throw new InputError(`${describeUrl(url)} is not fetched, because it is not https. Use an https address.`);
    }
    if (!this.#options.hosts.some((pattern) => matchesWildcard(pattern, url.host))) {
      throw new InputError(
        `Lockstep may not fetch from ${url.host}. Ask its operator to add that host to sourceHosts.`,
      );
    }
    if (this.#options.offline) throw new Offline(`It needs ${describeUrl(url)}.`);
  }

  /** Follows redirects, and sends `authorization` to the first origin only. */
  async get(first: URL, { accept = '*/*', authorization, headers: more }: RequestOptions = {}): Promise<Fetched> {
    const signal = AbortSignal.timeout(this.#options.seconds * 1000);
    let url = first;
    try {
      for (let hops = 0; hops <= mostRedirects; hops++) {
        this.check(url);
        const headers = { ...more, accept, ...(authorization && url.origin === first.origin && { authorization }) };
        const response = await this.#options.fetch(url, { headers, signal, redirect: 'manual' });
        const { status } = response;
        const location = redirects.includes(status) && response.headers.get('location');
        if (!location && status !== 429 && status < 500) {
          return { status, headers: response.headers, bytes: await this.#read(response, url) };
        }
        await response.body?.cancel();
        if (!location) throw new TransientError(`${describeUrl(url)} answered with status ${status}. Try again later.`);
        url = new URL(location, url);
      }
    } catch (error) {
      if (error instanceof InputError || error instanceof TransientError) throw error;
      const cause = signal.aborted ? `it took more than ${this.#options.seconds} seconds` : causeOf(error);
      throw new TransientError(`Could not fetch ${describeUrl(url)}: ${cause}. Check the address, or try again later.`);
    }
    throw new InputError(`${describeUrl(first)} redirects more than ${mostRedirects} times. Check the address.`);
  }

  /** Like `get`, for what must be there. */
  async download(url: URL): Promise<Buffer> {
    return bodyOf(await this.get(url), url);
  }

  /** The bytes that have this SHA-256, in hexadecimal: from the cache, or else as `load` gets them from `url`. */
  async byDigest(digest: string, url: URL, load = () => this.download(url)): Promise<Buffer> {
    this.check(url);
    const { cache } = this.#options;
    const key = `sources/${digest}`;
    const fits = (bytes: Buffer) => hash('sha256', bytes) === digest;
    const cached = Buffer.from((await cache.get(key))?.text ?? '', 'base64');
    if (fits(cached)) return cached;
    const bytes = await load();
    if (!fits(bytes)) {
      throw new InputError(
        `${describeUrl(url)} does not have the digest that its repository lists. Tell its publisher.`,
      );
    }
    await cache.put(key, bytes.toString('base64'), { expires: true });
    return bytes;
  }

  /** For an address whose content never changes. What `read` accepts is kept in the cache. */
  async byAddress<T>(url: URL, read: (bytes: Buffer) => Promise<T>, load = () => this.download(url)): Promise<T> {
    this.check(url);
    const { cache } = this.#options;
    const key = `sources/at-${hash('sha256', url.href)}`;
    const cached = await cache.get(key);
    const bytes = cached ? Buffer.from(cached.text, 'base64') : await load();
    const result = await read(bytes);
    if (!cached) await cache.put(key, bytes.toString('base64'), { expires: true });
    return result;
  }

  get logins(): Logins {
    return this.#options.logins;
  }

  async #read({ body }: Response, url: URL): Promise<Buffer> {
    const { mebibytes } = this.#options;
    const chunks: Uint8Array[] = [];
    let room = mebibytes * 2 ** 20;
    for await (const chunk of body ?? []) {
      room -= chunk.length;
      if (room < 0)
        throw new InputError(
          `${describeUrl(url)} is larger than ${mebibytes} MiB. Copy what you need of it into the repository.`,
        );
      chunks.push(chunk);
    }
    return Buffer.concat(chunks);
  }
}

export function bodyOf({ status, bytes }: Fetched, url: URL): Buffer {
  if (status === 200) return bytes;
  const remedy = [401, 403].includes(status) ? 'Check the address, and that Lockstep may read it' : 'Check the address';
  throw new InputError(`${describeUrl(url)} answered with status ${status}. ${remedy}.`);
}

export function isLoopback({ hostname }: URL): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);
}

/** Without its user and its query, which can hold a token. */
export function describeUrl({ protocol, host, pathname }: URL): string {
  return `${protocol}//${host}${pathname}`;
}

function causeOf(error: unknown): string {
  return (error instanceof Error && codeOf(error.cause)) || 'there was no valid answer';
}
