import pMap from 'p-map';
import type { HistoryEntry } from '../../functions/store/progress.ts';
import type { Store } from '../../functions/store/store.ts';

/** Newest first. An entry is named by its stack and its start, so only those that are wanted are read. */
export async function latestRuns(
  store: Store,
  stacks: string[],
  limit: number,
): Promise<(HistoryEntry & { stack: string })[]> {
  const list = async (stack: string) =>
    (await store.history.names(`${stack}/`)).map((name) => ({ stack, name, start: name.slice(stack.length) }));
  const entries = (await pMap(stacks, list, { concurrency: 16 })).flat();
  const newest = entries.sort((a, b) => (a.start < b.start ? 1 : -1)).slice(0, limit);
  const read = async ({ stack, name }: (typeof entries)[number]) => {
    const entry = await store.history.read(name);
    return entry ? [{ ...entry, stack }] : [];
  };
  return (await pMap(newest, read, { concurrency: 16 })).flat();
}
