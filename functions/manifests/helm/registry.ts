import * as z from 'zod';
import { InputError } from '../../model/errors.ts';
import { matchesWildcard } from '../../model/field-pattern.ts';
import { bodyOf, describeUrl, type Fetched, type Fetcher, isLoopback } from '../remote/fetcher.ts';
import { denial, isDenied } from './denials.ts';
import type { ChartPin } from './pin.ts';

const accept = 'application/vnd.oci.image.manifest.v1+json';
const chartTypes = ['application/vnd.cncf.helm.chart.content.v1.tar+gzip', 'application/tar+gzip'];

const manifest = z.object({
  layers: z.array(z.object({ mediaType: z.string(), digest: z.string().regex(/^sha256:[a-f\d]{64}$/) })),
});
const tagList = z.object({ tags: z.array(z.string()) });
const mostPages = 1000;
const grant = z.union([z.object({ token: z.string() }), z.object({ access_token: z.string() })]);

interface Attempt {
  answer: Fetched;
  /** The header that the chart's layers need too. */
  authorization?: string;
  /** The answer is to a request that carried the login itself, and not a token. */
  sentLogin?: boolean;
}

/** The archive of a chart in an OCI registry. */
export async function pullChart(fetcher: Fetcher, { repository, name, version }: ChartPin): Promise<Uint8Array> {
  const base = apiOf(repository, name);
  // A tag cannot hold a plus.
  const url = new URL(`manifests/${version.replaceAll('+', '_')}`, base);

  const { answer, authorization } = await getSignedIn(fetcher, url, repository);
  const layer = parse(manifest, bodyOf(answer, url))?.layers.find(({ mediaType }) => chartTypes.includes(mediaType));
  if (!layer) throw new InputError(`${describeUrl(url)} is not a Helm chart. Check the address and the name.`);
  const blob = new URL(`blobs/${layer.digest}`, base);
  const load = async () => bodyOf(await fetcher.get(blob, { authorization }), blob);
  return fetcher.byDigest(layer.digest.replace('sha256:', ''), blob, load);
}

/** A chart's tags, as versions. A registry may give them page by page. */
export async function listTags(fetcher: Fetcher, repository: URL, name: string): Promise<string[]> {
  const tags: string[] = [];
  const pages = new Set([new URL('tags/list', apiOf(repository, name)).href]);
  for (const page of pages) {
    const url = new URL(page);
    const { answer } = await getSignedIn(fetcher, url, repository);
    tags.push(...(parse(tagList, bodyOf(answer, url))?.tags ?? []));
    const query = /<[^>?]*(\?[^>]*)>; *rel="?next/.exec(answer.headers.get('link') ?? '')?.[1];
    if (query && pages.size < mostPages) pages.add(new URL(query, url).href);
  }
  return tags.map((tag) => tag.replaceAll('_', '+'));
}

function apiOf(repository: URL, name: string): URL {
  const base = new URL(repository.href.replace(/^oci:/, isLoopback(repository) ? 'http:' : 'https:'));
  // Docker Hub's name is not that of its registry.
  if (base.host === 'docker.io') base.host = 'registry-1.docker.io';
  base.pathname = `/v2${base.pathname}${name}/`;
  return base;
}

/** Anyone may read a public chart, so the login is looked for only after a denial, and a stale one does no harm. */
async function getSignedIn(fetcher: Fetcher, url: URL, repository: URL): Promise<Attempt> {
  const first = await fetcher.get(url, { accept });
  if (!isDenied(first)) return { answer: first };
  const service = tokenServiceIn(first);
  async function attempt(login?: string): Promise<Attempt> {
    if (!service)
      return {
        answer: await fetcher.get(url, { accept, authorization: login }),
        authorization: login,
        sentLogin: true,
      };
    const granted = await fetcher.get(service, { authorization: login });
    if (isDenied(granted)) return { answer: granted, sentLogin: login !== undefined };
    const given = parse(grant, bodyOf(granted, service));
    if (!given) throw new InputError(`${describeUrl(service)} gave no token. Check the address.`);
    const authorization = `Bearer ${'token' in given ? given.token : given.access_token}`;
    return { answer: await fetcher.get(url, { accept, authorization }), authorization };
  }

  const anonymous = service ? await attempt() : { answer: first };
  if (!isDenied(anonymous.answer)) return anonymous;
  const login = await fetcher.logins.find(repository);
  const remedy = fetcher.logins.remedy(repository);
  if (!login) throw denial(anonymous.answer, url, remedy);
  if (service && service.origin !== url.origin && !matchesWildcard(login.tokenHost ?? '', service.host)) {
    throw new InputError(
      `${repository.host} asks for its login at ${service.host}, which is another host. Ask Lockstep's operator to name that host as the login's tokenHost.`,
    );
  }
  const signedIn = await attempt(login.authorization);
  if (isDenied(signedIn.answer)) throw denial(signedIn.answer, url, remedy, signedIn);
  return signedIn;
}

/** Most registries take no login themselves, and name a service that trades it for a token. */
function tokenServiceIn({ headers }: Fetched): URL | undefined {
  const challenge = headers.get('www-authenticate') ?? '';
  const parameter = (name: string) => new RegExp(`\\b${name}="([^"]*)"`).exec(challenge)?.[1] ?? '';
  if (!/^Bearer /i.test(challenge) || !URL.canParse(parameter('realm'))) return undefined;
  const url = new URL(parameter('realm'));
  for (const name of ['service', 'scope'].filter(parameter)) url.searchParams.set(name, parameter(name));
  return url;
}

function parse<Schema extends z.ZodType>(schema: Schema, bytes: Buffer): z.output<Schema> | undefined {
  try {
    return schema.parse(JSON.parse(bytes.toString()));
  } catch {
    return undefined;
  }
}
