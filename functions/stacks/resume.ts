import pMap from 'p-map';
import type { Store } from '../store/store.ts';

/** Ends the pauses, and makes the stacks due, so that the service applies the branch again. */
export async function resumeStacks(store: Store, stacks: string[]): Promise<void> {
  const wake = (stack: string) => store.schedule.makeDue({ kind: 'stack', stack });
  const resume = async (stack: string) => {
    // Woken before, in case this process dies, and after, in case a worker looked in between.
    await wake(stack);
    await store.pauses.delete(stack);
    await wake(stack);
  };
  await pMap(stacks, resume, { concurrency: 16 });
}
