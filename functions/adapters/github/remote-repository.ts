import * as z from 'zod';
import { BlobCache } from '../../git/blobs.ts';
import { TreeCheckout } from '../../git/checkout.ts';
import { totalBytes } from '../../git/tree.ts';
import { bodyOf, describeUrl, type Fetched, type Fetcher } from '../../manifests/remote/fetcher.ts';
import type { Checkout } from '../../model/checkout.ts';
import { InputError, TransientError } from '../../model/errors.ts';
import { remember } from '../../model/remember.ts';
import type { RemoteRepository } from '../../model/remote.ts';
import type { GitObjects } from '../../ports/git-objects.ts';
import { apiHeaders, type Reader, urlOf } from './client.ts';
import { gitObjectsOf } from './git-objects.ts';

/** One GitHub server, and what Lockstep may read there. */
export interface GitHubAccess {
  apiUrl: string;
  webUrl: string;
  /** The Authorization header for a repository. Only `apiUrl` gets it. */
  authorization(name: string): Promise<string | undefined>;
  mayReadPrivate(name: string): boolean;
  /** How to let Lockstep read a private repository. */
  advice: string;
}

/** Up to this size, a repository is fetched as one tarball. Above it, each file that is needed costs a call. */
const smallRepositoryBytes = 32 * 2 ** 20;

const described = z.object({ private: z.boolean(), default_branch: z.string() });
const commit = z.object({ sha: z.string().regex(/^[\da-f]{40}$/) });

export async function openRepository(fetcher: Fetcher, access: GitHubAccess, name: string): Promise<RemoteRepository> {
  const base = `${access.apiUrl.replace(/\/$/, '')}/repos/${name}`;

  let isTokenRefused = false;

  async function ask(url: URL, authorization?: string): Promise<Fetched> {
    const answer = await fetcher.get(url, {
      accept: 'application/vnd.github+json',
      authorization,
      headers: apiHeaders,
    });
    if (answer.status !== 403 || answer.headers.get('x-ratelimit-remaining') !== '0') return answer;
    const remedy = authorization || isTokenRefused ? '' : ' In the CLI, set GITHUB_TOKEN for a higher limit.';
    const limited = new TransientError(
      `GitHub's rate limit is used up, so ${name} was not read. Try again later.${remedy}`,
    );
    throw Object.assign(limited, { retryAt: Number(answer.headers.get('x-ratelimit-reset')) * 1000 || undefined });
  }

  async function get(url: URL): Promise<Fetched> {
    fetcher.check(url);
    const authorization = isTokenRefused ? undefined : await access.authorization(name);
    const answer = await ask(url, authorization);
    if (!authorization || ![401, 403].includes(answer.status)) return answer;
    // An organization with an IP allow list refuses a token even for a repository that anyone may read without one.
    const anonymous = await ask(url);
    isTokenRefused = anonymous.status === 200;
    if (isTokenRefused) return anonymous;
    if (answer.status === 403) return answer;
    throw new TransientError(`GitHub refused the token for ${name} (401). A new token can take some seconds to work.`);
  }

  async function find<T>(url: URL, schema: z.ZodType<T>): Promise<T | undefined> {
    const answer = await get(url);
    return [404, 409, 422].includes(answer.status) ? undefined : parse(bodyOf(answer, url), schema, url);
  }

  const about = await find(new URL(base), described);
  if (!about || (about.private && !access.mayReadPrivate(name))) {
    throw new InputError(`The repository ${name} is private or does not exist. Correct it, or ${access.advice}.`);
  }
  const isPrivate = about.private;

  /** Caches content that an id names. A private repository can hold secret values, so its content is never cached. */
  async function getFixed<T>(url: URL, read: (bytes: Buffer) => Promise<T>): Promise<T> {
    const load = async () => bodyOf(await get(url), url);
    return isPrivate ? read(await load()) : fetcher.byAddress(url, read, load);
  }

  const client: Reader['client'] = {
    call(route, values, schema) {
      const url = urlOf(base, route, values);
      return getFixed(url, async (bytes) => parse(bytes, schema, url));
    },
    download(route, values, consume) {
      const url = urlOf(base, route, values);
      return getFixed(url, (bytes) => consume(new Blob([new Uint8Array(bytes)]).stream()).catch(() => unexpected(url)));
    },
  };

  const commits = new Map<string, Promise<string | undefined>>();
  const checkouts = new Map<string, Promise<Checkout>>();
  return {
    isPrivate,
    defaultBranch: about.default_branch,
    commitOf: (ref) =>
      remember(commits, ref, async () => {
        // A call for the one commit would fail if its diff is too large.
        const url = urlOf(base, 'GET /commits', { sha: ref, per_page: 1 });
        return (await find(url, z.array(commit)))?.[0]?.sha;
      }),
    at: (id) => remember(checkouts, id, () => checkoutAt(gitObjectsOf({ client }), id)),
  };
}

async function checkoutAt(repo: GitObjects, commit: string): Promise<Checkout> {
  const tree = await repo.tree(commit);
  if (!tree) throw new InputError(`There is no commit ${commit}. Correct the ref.`);
  const isSmall = totalBytes(tree) <= smallRepositoryBytes;
  return new TreeCheckout(
    tree,
    new BlobCache(repo, async () => tree, { readsBeforeArchive: isSmall ? 0 : Number.POSITIVE_INFINITY }),
  );
}

function parse<T>(bytes: Buffer, schema: z.ZodType<T>, url: URL): T {
  try {
    return schema.parse(JSON.parse(bytes.toString()));
  } catch {
    return unexpected(url);
  }
}

function unexpected(url: URL): never {
  throw new TransientError(`The answer of ${describeUrl(url)} is not as expected. Try again later.`);
}
