import http from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import { createSecureContext, type SecureContext } from 'node:tls';
import { HttpsProxyAgent } from 'hpagent';
import type { ApiRequest, ApiResponse } from '../../ports/clusters.ts';
import type { ClusterCredential } from './credential.ts';

// A little over the time that the server is given, so that its own answer to a timeout arrives first.
const silenceMs = 35_000;

/** Keep-alive connections to one API server, under one credential. */
export class Transport {
  readonly #credential: ClusterCredential;
  readonly #client: typeof http | typeof https;
  readonly #agent: http.Agent;
  #secureContext: SecureContext | undefined;

  constructor(credential: ClusterCredential) {
    const { server, proxyUrl } = credential;
    this.#credential = credential;
    this.#client = server.startsWith('http:') ? http : https;
    this.#agent = proxyUrl
      ? new HttpsProxyAgent({ keepAlive: true, proxy: proxyUrl })
      : new this.#client.Agent({ keepAlive: true });
  }

  send({ method, url, headers, body }: ApiRequest): Promise<ApiResponse> {
    const { server, tls } = this.#credential;
    const { ca, cert, key, ...checks } = tls;
    const length = { 'content-length': Buffer.byteLength(body ?? '') };
    const options = { method, headers: { ...this.#credential.headers, ...headers, ...length }, ...checks };
    return new Promise((resolve, reject) => {
      // Left to itself, Node parses the certificates anew for each connection.
      this.#secureContext ??= createSecureContext({ ca, cert, key });
      const secure = { secureContext: this.#secureContext };
      const address = server.replace(/\/$/, '') + url;
      const request = this.#client.request(
        address,
        { ...options, ...secure, agent: this.#agent, timeout: silenceMs },
        (answer) => {
          const head = { status: answer.statusCode ?? 0, headers: answer.headersDistinct };
          text(answer.setEncoding('utf8')).then((body) => resolve({ ...head, body }), reject);
        },
      );
      request.on('timeout', () => request.destroy(new Error(`no answer in ${silenceMs / 1000} s`)));
      request.on('error', reject).end(body);
    });
  }

  close(): void {
    this.#agent.destroy();
  }
}
