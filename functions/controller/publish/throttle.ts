import { hash } from 'node:crypto';
import type { StackStatus } from '../../model/run.ts';
import { outcomeOf } from '../../report/status.ts';
import type { Publication } from '../../store/reports.ts';
import type { Store } from '../../store/store.ts';
import type { Scope } from '../stack/status.ts';
import { statusesOf } from '../stack/status.ts';

// GitHub rations writes, and every start, end and retry of every stack changes a report. After the first few writes, a
// report is therefore written less and less often, except to say how the apply ended.
const freePublications = 4;
const gap = { stepMs: 30_000, longestMs: 120_000 };
const fewStacks = 4;

/** Gives the publication to write now, or when to come back for it. Undefined if the report would not change. */
export function nextPublication(
  last: Publication | undefined,
  text: string,
  statuses: StackStatus[],
  now: number,
): Publication | { requeueAt: number } | undefined {
  // An approval names a uid. If a held object is recreated, the same text must be published again to approve the new one.
  const heldUids = statuses.flatMap((status) => ('run' in status ? status.run.held.map(({ uid }) => uid) : []));
  const digest = hash('sha256', text + heldUids.join(), 'base64url');
  if (digest === last?.digest) return undefined;
  const next = { digest, count: (last?.count ?? 0) + 1, at: now, outcome: outcomeOf(statuses) };
  const isNews = next.outcome && (next.outcome !== last?.outcome || statuses.length <= fewStacks);
  return !last || isNews || dueAfter(last) <= now ? next : { requeueAt: dueAfter(last) };
}

/** Delays a large report without reading every stack, if it is not due and the stack queued last is not done. */
export async function throttle(
  store: Store,
  { push, stacks }: Scope,
  last: Publication | undefined,
): Promise<{ requeueAt: number } | undefined> {
  if (!last || stacks.length <= fewStacks || dueAfter(last) <= store.clock.now()) return undefined;
  const sample = await statusesOf(store, { push, stacks: stacks.slice(-1) });
  return outcomeOf(sample) ? undefined : { requeueAt: dueAfter(last) };
}

function dueAfter({ at, count }: Publication): number {
  return at + Math.min(gap.stepMs * (count + 1 - freePublications), gap.longestMs);
}
