import { setTimeout as sleep } from 'node:timers/promises';
import { kubeconfigText } from '../sandbox/api.ts';
import { Cluster } from '../sandbox/cluster.ts';
import { startControlPlane } from '../sandbox/control-plane.ts';
import { Folder } from '../sandbox/folder.ts';
import { assemble } from '../sandbox/processes.ts';
import { until } from '../sandbox/until.ts';
import { startDelay } from './latency.ts';
import { type Command, timed } from './timing.ts';
import { filesOf, type Workload } from './workload.ts';

export type Site = Awaited<ReturnType<typeof openSite>>;

/** One tool's copy of the workload, in a namespace and a folder of its own. */
export interface Copy extends Workload {
  folder: Folder;
}

/** On a fresh control plane, so that no scenario pays for what another left. */
export async function withSite<T>(roundTripMs: number, work: (site: Site) => Promise<T>): Promise<T> {
  const site = await openSite(roundTripMs);
  return work(site).finally(site.stop);
}

function openSite(roundTripMs: number) {
  return assemble(async (own) => {
    const plane = await own(startControlPlane());
    const cluster = await own(Cluster.open(plane));
    const server = roundTripMs > 0 ? (await own(startDelay(cluster.server, roundTripMs))).url : cluster.server;
    const access = { ...plane.admin, server };
    const home = await Folder.create();
    await home.write({ kubeconfig: kubeconfigText(access) });
    const env = { KUBECONFIG: home.file('kubeconfig'), KUBECACHEDIR: home.file('cache'), KUBERC: 'off' };

    /** Waits until the controllers have stopped writing, which would take processor time from the next command. */
    async function settle() {
      const revision = async () => (await cluster.must('GET', '/api/v1/namespaces?limit=1')).metadata.resourceVersion;
      await until(
        'the controllers rest',
        async () => {
          const before = await revision();
          await sleep(500);
          return before === (await revision());
        },
        600_000,
      );
    }

    return {
      cluster,
      access,
      async copy(size: number, options: Partial<Workload> = {}): Promise<Copy> {
        const copy = { size, ...options, namespace: await cluster.createNamespace(), folder: await Folder.create() };
        await copy.folder.write(filesOf(copy));
        return copy;
      },
      async time(command: Command) {
        await settle();
        return timed({ ...command, env: { ...env, ...command.env } });
      },
    };
  });
}

export async function revise(copy: Copy): Promise<Copy> {
  copy.revision = (copy.revision ?? 0) + 1;
  await copy.folder.write(filesOf(copy));
  return copy;
}
