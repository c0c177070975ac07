import { createHash } from 'node:crypto';
import { createServer } from 'node:http';
import { gzipSync } from 'node:zlib';
import { packTar } from 'modern-tar';
import { listen } from './loopback.ts';

type Files = Record<string, string | Uint8Array>;

/** A chart's files. `more` is added to Chart.yaml. */
export function chart(name: string, files: Files, { version = '1.0.0', ...more }: Record<string, unknown> = {}): Files {
  return { 'Chart.yaml': JSON.stringify({ apiVersion: 'v2', name, version, ...more }, null, 2), ...files };
}

export function inFolder(folder: string, files: Files): Files {
  return Object.fromEntries(Object.entries(files).map(([path, content]) => [`${folder}/${path}`, content]));
}

export async function packaged(files: Files): Promise<Buffer> {
  const entries = Object.entries(inFolder('chart', files)).map(([name, content]) => {
    const body = Buffer.from(content);
    return { header: { name, size: body.length }, body };
  });
  return gzipSync(await packTar(entries));
}

const sha256 = (bytes: Uint8Array) => createHash('sha256').update(bytes).digest('hex');

interface Options {
  /** The Authorization header that a private repository wants. */
  login?: string;
  /** The host of the token service. Without one, a private registry takes the login itself, as ECR does. */
  tokenHost?(own: string): string;
}

/**
 * One server that is both an HTTP chart repository and an OCI registry. Like the public ones, the registry wants a
 * token even of those who have no login.
 */
export async function startChartRepository({ login, tokenHost = login ? undefined : (own) => own }: Options = {}) {
  const entries: Record<string, { name: string; version: string; digest: string; urls: string[] }[]> = {};
  /** By path. A text is an address to redirect to. */
  const routes = new Map<string, Uint8Array | string>([['/v2/', Buffer.from('{}')]]);
  const requests: { path: string; authorization?: string }[] = [];
  const { host, stop } = await listen(
    createServer(({ url = '', headers: { authorization, host } }, response) => {
      const [path = ''] = url.split('?');
      requests.push({ path, authorization });
      const found = routes.get(path);
      const isRegistry = path.startsWith('/v2/') && tokenHost;
      if (path === '/token') {
        const isRefused = authorization && authorization !== login;
        response
          .writeHead(isRefused ? 401 : 200)
          .end(JSON.stringify({ token: authorization ? 'member' : 'anonymous' }));
      } else if (isRegistry && authorization !== (login ? 'Bearer member' : 'Bearer anonymous')) {
        const challenge = `Bearer realm="http://${tokenHost(host ?? '')}/token",service="charts"`;
        response.writeHead(401, { 'www-authenticate': challenge }).end();
      } else if (!isRegistry && login && authorization !== login) {
        response.writeHead(401, { 'www-authenticate': 'Basic realm="charts"' }).end();
      } else if (typeof found === 'string') response.writeHead(302, { location: found }).end();
      else response.writeHead(found ? 200 : 404).end(found);
    }),
  );

  return {
    host,
    url: `http://${host}/charts`,
    oci: `oci://${host}/charts`,
    routes,
    requests,
    stop,

    /** Gives the archive, and the paths at which it is served. */
    async publish(files: Files) {
      const { name, version } = JSON.parse(String(files['Chart.yaml']));
      const archive = await packaged(files);
      const digest = sha256(archive);
      entries[name] = [{ name, version, digest, urls: [`${name}-${version}.tgz`] }, ...(entries[name] ?? [])];
      const tags = entries[name].map((entry) => entry.version.replace('+', '_'));
      const layers = [{ mediaType: 'application/vnd.cncf.helm.chart.content.v1.tar+gzip', digest: `sha256:${digest}` }];
      const [file, blob] = [`/charts/${name}-${version}.tgz`, `/v2/charts/${name}/blobs/sha256:${digest}`];
      routes
        .set('/charts/index.yaml', Buffer.from(JSON.stringify({ apiVersion: 'v1', entries })))
        .set(
          `/v2/charts/${name}/manifests/${version.replace('+', '_')}`,
          Buffer.from(JSON.stringify({ schemaVersion: 2, layers })),
        )
        .set(`/v2/charts/${name}/tags/list`, Buffer.from(JSON.stringify({ name, tags })))
        .set(file, archive)
        .set(blob, archive);
      return { archive, file, blob };
    },
  };
}
