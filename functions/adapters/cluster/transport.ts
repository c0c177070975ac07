import http from 'node:http';
import https from 'node:https';
import { checkServerIdentity, createSecureContext, type PeerCertificate } from 'node:tls';
import type { ApiRequest, ApiResponse } from '../../ports/clusters.ts';
import { hostOf, proxyFor } from '../network/proxies.ts';
import type { ClusterCredential } from './credential.ts';

// A little over the time that the server is given, so that its own answer to a timeout arrives first.
const silenceMs = 35_000;

type Route = https.RequestOptions & { agent: http.Agent; proxyHost?: string };

/** Keep-alive connections to one API server, under one credential. */
export class Transport {
  readonly #credential: ClusterCredential;
  readonly #client: typeof http | typeof https;
  #route: Promise<Route> | undefined;

  constructor(credential: ClusterCredential) {
    this.#credential = credential;
    this.#client = credential.server.startsWith('http:') ? http : https;
  }

  async send({ method, url, headers, body }: ApiRequest): Promise<ApiResponse> {
    this.#route ??= this.#findRoute();
    const { proxyHost, ...route } = await this.#route;
    const length = { 'content-length': Buffer.byteLength(body ?? '') };
    const options = { ...route, method, headers: { ...this.#credential.headers, ...headers, ...length } };
    return new Promise((resolve, reject) => {
      const request = this.#client.request(this.#credential.server.replace(/\/$/, '') + url, options, (answer) => {
        const head = { status: answer.statusCode ?? 0, headers: answer.headersDistinct };
        // Not `text()` of node:stream/consumers, which takes longer to set up than most answers take to read.
        const chunks: Buffer[] = [];
        answer.on('data', (chunk) => chunks.push(chunk)).on('error', reject);
        answer.on('end', () => resolve({ ...head, body: Buffer.concat(chunks.splice(0)).toString() }));
      });
      request.on('timeout', () => request.destroy(new Error(`no answer in ${silenceMs / 1000} s`)));
      request.on('error', (error) => {
        // The error itself is passed on, because its code tells whether the request may have landed.
        if (proxyHost) error.message += ` (through the proxy ${proxyHost})`;
        reject(error);
      });
      request.end(body);
    });
  }

  close(): void {
    // If the route failed, `send` has already thrown that error.
    this.#route?.then(({ agent }) => agent.destroy()).catch(() => {});
  }

  async #findRoute(): Promise<Route> {
    const { server, tls, proxyUrl } = this.#credential;
    const { ca, cert, key, ...checks } = tls;
    // Left to itself, Node parses the certificates anew for each connection.
    const options = { ...checks, secureContext: createSecureContext({ ca, cert, key }), timeout: silenceMs };
    const address = new URL(server);
    const proxy = proxyUrl ?? proxyFor(address);
    if (!proxy) return { ...options, agent: new this.#client.Agent({ keepAlive: true }) };

    // Loaded only now, because the client library is large.
    const { proxyAgent } = await import('./proxy-agent.ts');
    return {
      ...options,
      proxyHost: new URL(proxy).host,
      agent: await proxyAgent(this.#credential, proxy, silenceMs),
      // For a server that is named by its IP address, the SOCKS agent would check the certificate against "localhost".
      checkServerIdentity: (_host: string, certificate: PeerCertificate) =>
        checkServerIdentity(tls.servername ?? hostOf(address), certificate),
    };
  }
}
