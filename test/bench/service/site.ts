import { runJob } from '../../../functions/controller/runtime/worker.ts';
import type { Services } from '../../../functions/controller/services.ts';
import type { Job } from '../../../functions/store/job.ts';
import { type AwsEndpoints, awsEnv, createStorage, startAws } from '../../sandbox/aws.ts';
import { Cluster } from '../../sandbox/cluster.ts';
import { type ControlPlane, startControlPlane } from '../../sandbox/control-plane.ts';
import { isolate } from '../../sandbox/environment.ts';
import { startFaultProxy } from '../../sandbox/fault-proxy.ts';
import { startGitHub } from '../../sandbox/github/index.ts';
import { assemble } from '../../sandbox/processes.ts';
import { startLockstep } from '../../sandbox/service.ts';
import { putOnPath } from '../../sandbox/tools.ts';

export interface Servers {
  plane: ControlPlane;
  aws: AwsEndpoints;
}

export type Site = Awaited<ReturnType<typeof openSite>>;

export async function withServers<T>(work: (servers: Servers) => Promise<T>): Promise<T> {
  isolate();
  await putOnPath('kubectl');
  const servers = await assemble(async (own) => {
    const [plane, aws] = await Promise.all([own(startControlPlane()), own(startAws())]);
    return { plane, aws };
  });
  return work(servers).finally(servers.stop);
}

/** One site at a time, because the AWS SDK takes its endpoints from the environment. */
export async function withSite<T>(
  servers: Servers,
  story: (site: Site) => Promise<T>,
  { isPaced = true } = {},
): Promise<T> {
  const site = await openSite(servers, isPaced);
  return story(site).finally(site.stop);
}

/** The service on a repository of its own, with S3 and DynamoDB behind proxies that note each call. */
function openSite({ plane, aws: endpoints }: Servers, isPaced: boolean) {
  return assemble(async (own) => {
    const [cluster, github, aws, s3, dynamodb] = await Promise.all([
      own(Cluster.open(plane)),
      own(startGitHub()),
      createStorage(endpoints),
      own(startFaultProxy({ service: 's3', target: endpoints.s3 })),
      own(startFaultProxy({ service: 'dynamodb', target: endpoints.dynamodb })),
    ]);
    const environment = { ...process.env };
    Object.assign(process.env, awsEnv({ s3: s3.url, dynamodb: dynamodb.url }));
    await own({
      async stop() {
        for (const name of Object.keys(process.env)) if (!(name in environment)) delete process.env[name];
        Object.assign(process.env, environment);
      },
    });
    const repo = await github.createRepository('example/fleet', { 'README.md': 'The fleet\n' });
    const lockstep = await own(startLockstep({ github, repo, cluster, aws, isPaced }));

    return {
      cluster,
      github,
      repo,
      lockstep,
      s3,
      dynamodb,

      /** From now on `handle` gets each job, and says when and with which services it runs. */
      aroundJobs(handle: (job: Job, run: (services: Services) => Promise<void>, body: string) => Promise<void>) {
        const limit = () => ({ deadline: lockstep.store.clock.now() + 15 * 60_000, enforced: false });
        lockstep.services.queue.consume((body) =>
          handle(JSON.parse(body), (services) => runJob(services, body, limit()), body),
        );
      },

      /** The namespace's ConfigMaps: their data by name. */
      async settings(): Promise<Record<string, Record<string, string>>> {
        const { body } = await cluster.request('GET', `/api/v1/namespaces/${cluster.namespace}/configmaps`);
        return Object.fromEntries(body.items.map(({ metadata, data }) => [metadata.name, data]));
      },
    };
  });
}
