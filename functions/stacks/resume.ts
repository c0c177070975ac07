import pMap from 'p-map';
import type { Store } from '../store/store.ts';

/** Ends the pauses, and makes the stacks due, so that the service applies the branch again. */
export async function resumeStacks(store: Store, stacks: string[]): Promise<void> {
  const makeDue = (stack: string) => store.schedule.makeDue({ kind: 'stack', stack });
  const resume = async (stack: string) => {
    // The first entry counts if this process dies, and the second if a worker ran while the pause was still there.
    await makeDue(stack);
    await store.pauses.delete(stack);
    await makeDue(stack);
  };
  await pMap(stacks, resume, { concurrency: 16 });
}
