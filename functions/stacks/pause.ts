import pMap from 'p-map';
import type { Pause } from '../model/plan.ts';
import { dashboardKeys } from '../store/branch.ts';
import type { Store } from '../store/store.ts';

/** For a pause from a terminal, which no job of the service follows. */
export async function pauseStacks(store: Store, stacks: string[], pause: Pause): Promise<void> {
  await pMap(stacks, (stack) => store.pauses.write(stack, pause), { concurrency: 16 });
  const tellDashboard = async () =>
    pMap(dashboardKeys(await store.branch.read()), (key) => store.schedule.makeDue(key));
  // The pause holds all the same, and the dashboard catches up within the hour.
  await tellDashboard().catch(() => {});
}
