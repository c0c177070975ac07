import pMap from 'p-map';
import { kubeconfigText } from '../sandbox/api.ts';
import { lockstepApply, lockstepPlan } from './commands.ts';
import type { Row } from './row.ts';
import { withSite } from './site.ts';

/** What a plan of an unchanged stack asks of the API server, once others have written to its objects. */
export function calls(): Promise<Row[]> {
  return withSite(0, async (site) => {
    const { cluster } = site;

    async function callsFor(size: number) {
      const copy = await site.copy(size, { autoscaled: true });
      await site.time(lockstepApply(copy));
      const deployments = `/apis/apps/v1/namespaces/${copy.namespace}/deployments`;
      const scale = ({ metadata }) =>
        cluster.must('PATCH', `${deployments}/${metadata.name}/scale?fieldManager=autoscaler`, {
          spec: { replicas: 2 },
        });
      await pMap((await cluster.must('GET', deployments)).items, scale, { concurrency: 16 });

      const proxy = await cluster.proxy();
      await copy.folder.write({ '.kubeconfig': kubeconfigText({ ...site.access, server: proxy.url }) });
      await site.time({ ...lockstepPlan(copy, 'No changes.'), env: { KUBECONFIG: copy.folder.file('.kubeconfig') } });
      return proxy.calls.length;
    }

    const [few, many] = [await callsFor(100), await callsFor(1000)];
    const work = 'Calls to plan an unchanged stack of 8 kinds, after its Deployments were scaled and rolled out';
    return [{ work, measured: `${many} for 1,000 objects, ${few} for 100`, target: 'as many', met: many === few }];
  });
}
