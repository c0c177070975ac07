import { Store } from '../../../functions/store/store.ts';
import { openStorage } from '../../../functions/wiring/storage.ts';

/** A store in a folder, with a clock that only the test moves. */
export async function storeIn(path: string) {
  const { storage } = await openStorage(path);
  const time = { now: 1_800_000_000_000 };
  return { storage, time, store: new Store({ ...storage, clock: { ...storage.clock, now: () => time.now } }, '') };
}
