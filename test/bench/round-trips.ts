import type { Row } from './row.ts';
import { changeAtADistance, type Step, type WorkerKind } from './service/round-trips.ts';
import { withServers, withSite } from './service/site.ts';
import { median } from './timing.ts';

/** One kustomize stack of 20 objects, with GitHub, AWS and the cluster as far away as in life. */
export async function roundTrips(runs: number): Promise<Row[]> {
  const changes = await withServers((servers) => withSite(servers, (site) => changeAtADistance(site, runs)));
  const steps = (workers: WorkerKind, step: 'plan' | 'merge'): Step[] => changes[workers].map((each) => each[step]);
  return [
    wait('Webhook to comment, warm workers', steps('warm', 'plan'), 20),
    wait('Webhook to comment, cold workers', steps('cold', 'plan'), 30),
    wait('Merge to the first write in the cluster, warm workers', steps('warm', 'merge'), 15),
    wait('Merge to the first write in the cluster, cold workers', steps('cold', 'merge'), 15),
    calls('GitHub calls to plan, warm workers', steps('warm', 'plan'), 12),
    calls('GitHub calls to plan, cold workers', steps('cold', 'plan'), 12),
    calls('GitHub calls to apply and report, warm workers', steps('warm', 'merge'), 25),
    calls('GitHub calls to apply and report, cold workers', steps('cold', 'merge'), 25),
    calls('GitHub calls to apply and report, a new worker for each job', steps('single', 'merge'), 25),
  ];
}

function wait(work: string, steps: Step[], most: number): Row {
  const [count, seconds] = [
    median(steps.map(({ roundTrips }) => roundTrips)),
    median(steps.map(({ seconds }) => seconds)),
  ];
  const measured = `${count.toFixed(1)} round trips' time, and ${seconds.toFixed(1)} s with the processor's`;
  return { work, measured, target: `at most ${most}`, met: count <= most };
}

function calls(work: string, steps: Step[], most: number): Row {
  const count = median(steps.map(({ calls }) => calls));
  return { work, measured: String(count), target: `at most ${most}`, met: count <= most };
}
