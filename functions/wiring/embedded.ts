import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { type AppCredentials, GitHubApp } from '../adapters/github/app.ts';
import { gitHubWebhooks } from '../adapters/github/events.ts';
import { InProcessQueue } from '../adapters/local/queue.ts';
import { localRenderer } from '../adapters/local/renderer.ts';
import { fileSecrets } from '../adapters/local/secrets.ts';
import { httpNotifier } from '../adapters/notifier/http.ts';
import { prometheusMetrics } from '../adapters/prometheus.ts';
import type { OperatorConfig } from '../config/operator.ts';
import { resync } from '../controller/runtime/resync.ts';
import { receiveWebhook } from '../controller/runtime/webhook.ts';
import { runJob } from '../controller/runtime/worker.ts';
import type { Services } from '../controller/services.ts';
import type { Log } from '../ports/log.ts';
import type { Secret } from '../ports/secrets.ts';
import { slackMessage } from '../report/slack.ts';
import type { Storage } from '../store/store.ts';
import { operatorClusters } from './credentials.ts';
import { clusterKeys } from './keys.ts';
import { type Answer, serviceProbes } from './probes.ts';
import { serviceRemotes } from './remotes.ts';

const jobMs = 15 * 60_000;
// GitHub sends nothing larger.
const largestWebhook = 25 * 1024 * 1024;

interface EmbeddedOptions {
  config: OperatorConfig;
  storage: Storage;
  app(): Promise<AppCredentials>;
  webhookSecret(): Promise<Secret | undefined>;
  kubeconfig?: string;
  host: string;
  port: number;
  log: Log;
}

export function embeddedServices({
  config,
  storage,
  app,
  kubeconfig,
  log,
}: Omit<EmbeddedOptions, 'host' | 'port' | 'webhookSecret'>) {
  const forge = new GitHubApp({ apiUrl: config.github.apiUrl, credentials: app, log });
  return {
    config,
    storage,
    log,
    forge,
    remotesFor: serviceRemotes(config, forge, storage.blobs, fileSecrets()),
    queue: new InProcessQueue({ log }),
    renderer: localRenderer(),
    clusters: operatorClusters(config, fileSecrets(), kubeconfig),
    keyringOf: clusterKeys(config, fileSecrets()),
    notifier: httpNotifier(config, fileSecrets(), slackMessage),
  } satisfies Services;
}

/** The whole service in one process: the webhook's endpoint, the probes and the workers. The caller times the resyncs. */
export async function startService(options: EmbeddedOptions) {
  const metrics = prometheusMetrics();
  const services = embeddedServices({ ...options, log: metrics.measuring(options.log) });
  const { queue, storage, log } = services;
  const stopping = new AbortController();
  queue.consume((body) =>
    runJob(services, body, { deadline: storage.clock.now() + jobMs, enforced: false, signal: stopping.signal }),
  );

  const readWebhook = gitHubWebhooks(options.config, options.webhookSecret);
  const probes = serviceProbes({ blobs: storage.blobs, metrics, log, stopping: stopping.signal });
  const server = createServer(async (request, response) => {
    const brokeOff = (): Answer => ({ status: 400, text: 'The request broke off.' });
    const { status, text, contentType = 'text/plain' } = await answer(request).catch(brokeOff);
    response.writeHead(status, { 'content-type': contentType }).end(`${text}\n`);
  });
  async function answer(request: IncomingMessage): Promise<Answer> {
    const probe = probes.get(request.url?.split('?')[0] ?? '');
    if (probe && (request.method === 'GET' || request.method === 'HEAD')) return probe();
    if (stopping.signal.aborted) return { status: 503, text: 'Lockstep is stopping.' };
    if (request.method !== 'POST') return { status: 405, text: 'Lockstep takes GitHub webhooks here, by POST.' };
    if (!(Number(request.headers['content-length']) <= largestWebhook))
      return { status: 413, text: 'Send a Content-Length of at most 25 MiB.' };
    const headers = Object.fromEntries(
      Object.entries(request.headersDistinct).map(([name, values]) => [name, values?.[0]]),
    );
    return receiveWebhook({ readWebhook, queue, clock: storage.clock, log }, { headers, body: await text(request) });
  }
  await once(server.listen(options.port, options.host), 'listening');

  return {
    services,
    port: (server.address() as AddressInfo).port,
    resync: () => resync(services),
    /** Running applies save and release their leases. */
    async stop(): Promise<void> {
      stopping.abort();
      await queue.stop();
      server.close();
      server.closeAllConnections();
    },
  };
}
