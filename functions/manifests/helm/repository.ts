import { posix } from 'node:path';
import { FAILSAFE_SCHEMA, load } from 'js-yaml';
import * as z from 'zod';
import { InputError } from '../../model/errors.ts';
import { remember } from '../../model/remember.ts';
import { bodyOf, describeUrl, type Fetcher } from '../remote/fetcher.ts';
import { denial, isDenied } from './denials.ts';
import { type ChartPin, isSameVersion } from './pin.ts';
import { listTags, pullChart } from './registry.ts';

const index = z.object({ entries: z.record(z.string(), z.unknown()) });
const listing = z.object({
  version: z.string(),
  urls: z.tuple([z.string()], z.string()),
  digest: z
    .string()
    .regex(/^[a-f\d]{64}$/)
    .optional()
    .catch(undefined),
});

/** An index can take megabytes, and many stacks share one. */
const indexes = new WeakMap<Fetcher, Map<string, Promise<Record<string, unknown>>>>();

/** The chart's archive. */
export async function fetchChart(fetcher: Fetcher, pin: ChartPin): Promise<Uint8Array> {
  try {
    return await (pin.repository.protocol === 'oci:' ? pullChart(fetcher, pin) : downloadChart(fetcher, pin));
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    throw new InputError({ message: `The chart ${pin.name} ${pin.version}: ${error.message}`, ...pin.place });
  }
}

/** Every version of a chart that its repository has. */
export async function listVersions(fetcher: Fetcher, repository: URL, name: string): Promise<string[]> {
  if (repository.protocol === 'oci:') return listTags(fetcher, repository, name);
  return (await listingsOf(fetcher, repository, name)).map(({ version }) => version);
}

async function listingsOf(fetcher: Fetcher, repository: URL, name: string): Promise<z.infer<typeof listing>[]> {
  const known = remember(indexes, fetcher, () => new Map<string, Promise<Record<string, unknown>>>());
  const listed = (await remember(known, repository.href, () => readIndex(fetcher, repository)))[name];
  return (Array.isArray(listed) ? listed : []).flatMap((each) => listing.safeParse(each).data ?? []);
}

async function downloadChart(fetcher: Fetcher, pin: ChartPin): Promise<Uint8Array> {
  const { repository, name, version } = pin;
  const listings = await listingsOf(fetcher, repository, name);
  const found = listings.find((each) => isSameVersion(each.version, version));
  if (!found) {
    const versions = listings.slice(0, 5).map((each) => each.version);
    const advice = versions.length > 0 ? `this version. It has ${versions.join(', ')}` : 'this chart. Check its name';
    throw new InputError(`${describeUrl(repository)} does not list ${advice}.`);
  }
  if (!URL.canParse(found.urls[0], repository.href)) {
    throw new InputError(`${describeUrl(repository)} lists no valid address for it. Tell its publisher.`);
  }
  const url = new URL(found.urls[0], repository);
  if (url.protocol === 'oci:') {
    const [chart = name, tag = found.version] = posix.basename(url.pathname).split(':');
    return pullChart(fetcher, { ...pin, repository: new URL('.', url), name: chart, version: tag });
  }
  const load = () => download(fetcher, url, url.origin === repository.origin ? repository : new URL('.', url));
  return found.digest ? fetcher.byDigest(found.digest, url, load) : load();
}

/** With the login of `repository`, which is at the same host. */
async function download(fetcher: Fetcher, url: URL, repository: URL): Promise<Buffer> {
  fetcher.check(url);
  const login = await fetcher.logins.find(repository);
  const answer = await fetcher.get(url, { authorization: login?.authorization });
  if (isDenied(answer))
    throw denial(answer, url, fetcher.logins.remedy(repository), { sentLogin: login !== undefined });
  return bodyOf(answer, url);
}

async function readIndex(fetcher: Fetcher, repository: URL): Promise<Record<string, unknown>> {
  const url = new URL('index.yaml', repository);
  const text = (await download(fetcher, url, repository)).toString();
  try {
    return index.parse(load(text, { schema: FAILSAFE_SCHEMA, json: true })).entries;
  } catch {
    throw new InputError(`${describeUrl(url)} is not the index of a chart repository. Check the address.`);
  }
}
