import * as z from 'zod';
import { InputError } from '../../model/errors.ts';
import { bodyOf, describeUrl, type Fetched, type Fetcher, isLoopback } from '../remote/fetcher.ts';
import type { Pin } from './pin.ts';

const accept = 'application/vnd.oci.image.manifest.v1+json';
const chartTypes = ['application/vnd.cncf.helm.chart.content.v1.tar+gzip', 'application/tar+gzip'];

const manifest = z.object({
  layers: z.array(z.object({ mediaType: z.string(), digest: z.string().regex(/^sha256:[a-f\d]{64}$/) })),
});
const grant = z.union([z.object({ token: z.string() }), z.object({ access_token: z.string() })]);

/** The archive of a chart in an OCI registry. */
export async function pullChart(fetcher: Fetcher, { repository, name, version }: Pin): Promise<Uint8Array> {
  const base = new URL(repository.href.replace(/^oci:/, isLoopback(repository) ? 'http:' : 'https:'));
  // Docker Hub's name is not that of its registry.
  if (base.host === 'docker.io') base.host = 'registry-1.docker.io';
  base.pathname = `/v2${base.pathname}${name}/`;
  // A tag cannot hold a plus.
  const url = new URL(`manifests/${version.replaceAll('+', '_')}`, base);

  let authorization: string | undefined;
  let answer = await fetcher.get(url, { accept });
  if (answer.status === 401) {
    authorization = await authorize(fetcher, url, answer);
    answer = await fetcher.get(url, { accept, authorization });
  }
  const layer = parse(manifest, bodyOf(answer, url))?.layers.find(({ mediaType }) => chartTypes.includes(mediaType));
  if (!layer) throw new InputError(`${describeUrl(url)} is not a Helm chart. Check the address and the name.`);
  const blob = new URL(`blobs/${layer.digest}`, base);
  const load = async () => bodyOf(await fetcher.get(blob, { authorization }), blob);
  return fetcher.byDigest(layer.digest.replace('sha256:', ''), blob, load);
}

/** A private registry takes a login. A public one names a service that gives anyone a token. */
async function authorize(fetcher: Fetcher, registry: URL, { headers }: Fetched): Promise<string> {
  const login = await fetcher.login(registry.host);
  if (login) return login;
  const challenge = headers.get('www-authenticate') ?? '';
  const parameter = (name: string) => new RegExp(`\\b${name}="([^"]*)"`).exec(challenge)?.[1] ?? '';
  if (!/^Bearer /i.test(challenge) || !URL.canParse(parameter('realm'))) {
    throw new InputError(
      `${registry.host} asks for a login, and Lockstep signs in only to ECR. Copy the chart there, or into the repository.`,
    );
  }
  const url = new URL(parameter('realm'));
  for (const name of ['service', 'scope'].filter(parameter)) url.searchParams.set(name, parameter(name));
  const given = parse(grant, await fetcher.download(url));
  if (!given) throw new InputError(`${describeUrl(url)} gave no token. Check that the chart is public.`);
  return `Bearer ${'token' in given ? given.token : given.access_token}`;
}

function parse<Schema extends z.ZodType>(schema: Schema, bytes: Buffer): z.output<Schema> | undefined {
  try {
    return schema.parse(JSON.parse(bytes.toString()));
  } catch {
    return undefined;
  }
}
