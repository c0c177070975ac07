import type { Clock } from '../../../functions/ports/clock.ts';
import type { ApiRequest, Clusters } from '../../../functions/ports/clusters.ts';
import { ApiServer, refusal } from './server.ts';

/** An admin's view of a cluster in memory, with the same methods as the sandbox's real one. */
export class Cluster {
  readonly namespace = 'shop';
  readonly server: ApiServer;
  isCredentialRevoked = false;
  /** Sees each request of Lockstep's, and whom it impersonates. */
  onRequest?: (request: ApiRequest, impersonate: string | undefined) => void;

  /** Every cluster name leads here. */
  readonly port: Clusters = {
    connect: ({ impersonate }) => ({
      session: async () => ({
        server: 'https://cluster.example',
        send: async (request) => {
          this.onRequest?.(request, impersonate);
          return this.isCredentialRevoked ? refusal(401, 'Unauthorized') : this.server.handle(request);
        },
        refuseCredential: () => true,
      }),
      close() {},
    }),
  };

  constructor(clock: Clock) {
    this.server = new ApiServer(clock);
    for (const name of ['kube-system', 'default', this.namespace]) this.createNamespace(name);
  }

  request(method: ApiRequest['method'], url: string, sent?: object) {
    const { status, body } = this.server.handle({
      method,
      url,
      headers: { 'user-agent': 'kubectl' },
      body: JSON.stringify(sent),
    });
    return { status, body: JSON.parse(body) };
  }

  must(method: ApiRequest['method'], url: string, sent?: object) {
    const { status, body } = this.request(method, url, sent);
    if (status >= 300) throw new Error(`${method} ${url}: ${body.message}`);
    return body;
  }

  createNamespace(name: string): string {
    return this.must('POST', '/api/v1/namespaces', { metadata: { name } }).metadata.name;
  }

  releaseSlowPods(): void {
    this.server.objects.releaseSlowPods();
  }
}
