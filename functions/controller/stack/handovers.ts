import pMap from 'p-map';
import type { Stack } from '../../config/stacks.ts';
import { stackKeys } from '../../model/job-key.ts';
import type { Run } from '../../model/run.ts';
import { isFinished } from '../../model/run.ts';
import type { Store } from '../../store/store.ts';
import type { Using } from '../context.ts';

// A stack keeps an object that has moved until its new owner has adopted it. Until then, a change to the new owner also
// touches the old one, which must delete the object if nobody declares it any more.

/** Keeps the index true after a run, and requeues the other side of each of the stack's handovers. */
export async function followHandovers(
  { store, attempt, requeue }: Using<'store' | 'attempt' | 'requeue'>,
  stack: string,
  { before, after, run, needsRetry }: { before: string[]; after: string[]; run: Run; needsRetry: boolean },
): Promise<void> {
  if (after.length > 0) await store.handovers.write(stack, { to: after });
  else if (before.length > 0 || attempt.isRepeat) await store.handovers.delete(stack);
  // A late write of this stack may have taken the object back, so the new owner must look again.
  const mayHaveTakenBack = run.applied.forget || attempt.isRepeat;
  // A new owner requeues this stack in turn. If each failed run asked it again, the two would never rest.
  const newOwners = after.filter((name) => (needsRetry ? !before.includes(name) : mayHaveTakenBack));
  const oldOwners = isFinished(run) ? await oldOwnersOf(store, (name) => name === stack) : [];
  await requeue(stackKeys([...newOwners, ...oldOwners]));
}

/** The touched stacks, and those that still keep an object for one of them or for a stack that is gone. */
export async function withOldOwners(store: Store, stacks: Stack[], touched: Stack[]): Promise<Stack[]> {
  const names = new Set(touched.map(({ name }) => name));
  const isChanged = (owner: string) => names.has(owner) || !stacks.some(({ name }) => name === owner);
  const oldOwners = await oldOwnersOf(store, isChanged);
  return stacks.filter(({ name }) => names.has(name) || oldOwners.includes(name));
}

async function oldOwnersOf({ handovers }: Store, isNewOwner: (stack: string) => boolean): Promise<string[]> {
  const check = async (name: string) => ((await handovers.tryGet(name))?.to.some(isNewOwner) ? [name] : []);
  return (await pMap(await handovers.names(), check, { concurrency: 16 })).flat();
}
