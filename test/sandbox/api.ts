import type { IncomingMessage } from 'node:http';
import { request } from 'node:https';
import { json, text } from 'node:stream/consumers';

export interface Access {
  server: string;
  /** In PEM. */
  ca: string;
  token: string;
}

// biome-ignore lint/suspicious/noExplicitAny: tests reach into objects of every kind
export type Loose = any;

interface Options {
  /** By default JSON, and for PATCH a merge patch. */
  contentType?: string;
  signal?: AbortSignal;
}

/** The plainest client of an API server. It shares no code with Lockstep's, so that it can judge it. */
export class Api {
  readonly access: Access;

  constructor(access: Access) {
    this.access = access;
  }

  open(method: string, path: string, body?: unknown, { contentType, signal }: Options = {}): Promise<IncomingMessage> {
    const { server, ca, token } = this.access;
    const payload = body === undefined ? '' : JSON.stringify(body);
    const headers = {
      authorization: `Bearer ${token}`,
      'user-agent': 'sandbox',
      'content-type': contentType ?? (method === 'PATCH' ? 'application/merge-patch+json' : 'application/json'),
      'content-length': Buffer.byteLength(payload),
    };
    return new Promise((resolve, reject) => {
      request(server + path, { method, ca, headers, signal }, resolve)
        .on('error', reject)
        .end(payload);
    });
  }

  /** Gives any answer, refusals included. */
  async request(method: string, path: string, body?: unknown, options?: Options) {
    const answer = await this.open(method, path, body, options);
    const read = answer.headers['content-type']?.includes('json') ? json : text;
    return { status: answer.statusCode as number, body: (await read(answer)) as Loose };
  }

  /** Gives the body of a success, and throws on a refusal. */
  async must(method: string, path: string, body?: unknown, options?: Options): Promise<Loose> {
    const answer = await this.request(method, path, body, options);
    if (answer.status >= 300) throw new Error(`${method} ${path}: ${answer.status} ${answer.body.message}`);
    return answer.body;
  }
}

/** A kubeconfig whose contexts all lead to one server. The first is the current one. */
export function kubeconfigText({ server, ca, token }: Access, namespace?: string, contexts = ['sandbox']): string {
  return JSON.stringify({
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': contexts[0],
    clusters: [{ name: 'sandbox', cluster: { server, 'certificate-authority-data': btoa(ca) } }],
    users: [{ name: 'sandbox', user: { token } }],
    contexts: contexts.map((name) => ({ name, context: { cluster: 'sandbox', user: 'sandbox', namespace } })),
  });
}
