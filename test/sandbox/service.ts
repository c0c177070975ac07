import { systemClock } from '../../functions/adapters/local/clock.ts';
import { jsonLog } from '../../functions/adapters/log.ts';
import { operatorConfig } from '../../functions/config/operator.ts';
import { prefixOfRepository, Store } from '../../functions/store/store.ts';
import { awsStorage } from '../../functions/wiring/aws-storage.ts';
import { embeddedServices, startService } from '../../functions/wiring/embedded.ts';
import type { Storage } from './aws.ts';
import type { Cluster } from './cluster.ts';
import { Folder } from './folder.ts';
import type { GitHub, Repository } from './github/index.ts';
import { loopback } from './loopback.ts';
import { assemble } from './processes.ts';

interface Parts {
  github: GitHub;
  repo: Repository;
  cluster: Cluster;
  aws: Storage;
  /** Overrides the operator's configuration. */
  config?: object;
  /** The API server's address, which may be a proxy. */
  server?: string;
  /** The budget of writes to GitHub then lasts from one `settle` to the next, as it does in life. */
  isPaced?: boolean;
}

export type Service = Awaited<ReturnType<typeof startLockstep>>;

/** The service as `lockstep serve` wires it, on S3 and DynamoDB. The clusters `staging` and `production` are one. */
export function startLockstep({ github, repo, cluster, aws, config, server, isPaced }: Parts) {
  return assemble(async (own) => {
    const folder = await Folder.create();
    await own({ stop: () => folder.remove() });
    const kubeconfig = folder.file('kubeconfig');
    async function issueCredential() {
      const issued = await cluster.issueCredential();
      await issued.writeKubeconfig(kubeconfig, { server });
      return issued;
    }
    let credential = await issueCredential();

    let ahead = 0;
    const logs: string[] = [];
    const storage = { ...awsStorage(aws.bucket, aws.table), clock: { ...systemClock, now: () => Date.now() + ahead } };
    const options = {
      config: operatorConfig.parse({
        repositories: [{ name: repo.fullName, clusters: [{ name: 'staging' }, { name: 'production' }] }],
        clusters: { staging: { context: 'sandbox' }, production: { context: 'sandbox' } },
        github: { apiUrl: github.apiUrl, webUrl: github.webUrl },
        ...config,
      }),
      storage,
      app: async () => ({ appId: github.app.id, privateKey: github.app.privateKey }),
      webhookSecret: async () => ({ value: github.app.webhookSecret }),
      kubeconfig,
      log: jsonLog((line) => logs.push(line)),
    };
    const service = await own(startService({ ...options, host: loopback, port: 0 }));
    const url = `http://${loopback}:${service.port}/`;
    github.sendWebhooksTo(url);
    const store = new Store(storage, prefixOfRepository(repo.id));

    /** Resolves when every webhook is delivered and every job that followed is done. */
    async function settle() {
      await github.webhooks.delivered();
      await service.services.queue.idle();
      // A test takes a second for what takes people minutes, which would use up a minute's writes at a point left to chance.
      if (!isPaced) for (const owner of await store.writes.names()) await store.writes.delete(owner);
    }

    return {
      url,
      logs,
      store,
      services: service.services,
      settle,

      /** What a function has just after a cold start: the same queue and storage, and nothing in memory. */
      coldServices: () => ({ ...embeddedServices(options), queue: service.services.queue }),

      /** Moves the service's clock ahead, resyncs and settles. */
      async resync({ afterMinutes = 0 } = {}) {
        ahead += afterMinutes * 60_000;
        await service.resync();
        await settle();
      },

      confirmedObjects: async (stack: string) => (await store.states.read(stack))?.objects ?? [],

      /** The token in use ends, and a new one waits in the kubeconfig. */
      async expireCredential() {
        const old = credential;
        credential = await issueCredential();
        await old.revoke();
      },
      revokeCredential: () => credential.revoke(),
      async restoreCredential() {
        credential = await issueCredential();
      },
    };
  });
}
