import pMap from 'p-map';
import { keyOf } from '../model/object.ts';
import { combineRuns, type StackResult } from '../model/run.ts';
import type { HistoryEntry } from '../store/progress.ts';
import type { Store } from '../store/store.ts';

/** Gives the entry's start time. A run that resumes an interrupted one is added to the entry that `continues` names. */
export async function recordHistory(
  store: Store,
  result: StackResult,
  run: Omit<HistoryEntry, 'changes'>,
  continues?: string,
): Promise<string> {
  const nameAt = (startedAt: string) => `${result.name}/${startedAt.replaceAll(':', '')}`;
  const first = continues ? await store.history.tryGet(nameAt(continues)) : undefined;
  const whole = first ? combineRuns(first, run) : run;
  const changed = result.changes
    .filter(({ action }) => action !== 'unchanged')
    .map(({ group, kind, namespace, name, action, result }) => ({ group, kind, namespace, name, action, result }));
  const changes = new Map([...(first?.changes ?? []), ...changed].map((change) => [keyOf(change), change]));
  await store.history.write(nameAt(whole.startedAt), { ...whole, changes: [...changes.values()] });
  return whole.startedAt;
}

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
