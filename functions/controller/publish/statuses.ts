import { stackKeys } from '../../model/job-key.ts';
import type { StackStatus } from '../../model/run.ts';
import type { Versioned } from '../../store/collection.ts';
import type { Publication } from '../../store/reports.ts';
import type { Using } from '../context.ts';
import type { Scope } from '../stack/status.ts';
import { retriable, statusesOf } from '../stack/status.ts';
import { throttle } from './throttle.ts';

const startsWithinMs = 10_000;

/**
 * What the report of an apply should show, and what it is known to show already. If the report is throttled, it
 * gives when to come back. With `rerun`, a person has asked to retry what failed.
 */
export async function statusesToPublish(
  { store, attempt, requeue }: Using<'store' | 'attempt' | 'requeue'>,
  { scope, record }: { scope: Scope; record: Versioned<{ lastPublished?: Publication }> },
  rerun?: true,
): Promise<{ statuses: StackStatus[]; last?: Publication } | { requeueAt: number }> {
  const { lastPublished } = record.content;
  // A write of the attempt that failed may have landed without being recorded.
  if (!rerun && attempt.isRepeat && lastPublished?.digest)
    await record.save({ lastPublished: { ...lastPublished, digest: '' } });
  const last = rerun ? undefined : record.content.lastPublished;
  const later = await throttle(store, scope, last);
  if (later) return later;
  const statuses = await statusesOf(store, scope);
  // A stack usually starts within a second, and that brings this job back, so "Queued" is not worth a write yet.
  const queuedUntil = scope.push.sequence + startsWithinMs;
  const isAboutToStart = statuses.length > 0 && statuses.every(({ status }) => status === 'queued');
  if (isAboutToStart && !last && !rerun && !attempt.isRepeat && store.clock.now() < queuedUntil)
    return { requeueAt: queuedUntil };
  if (rerun) await requeue(stackKeys(retriable(statuses)));
  return { statuses, last };
}
