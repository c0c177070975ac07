import { timings } from '../../config/timings.ts';
import type { Pause } from '../../model/plan.ts';
import type { PushRef, Run, SeenHealth, StackStatus } from '../../model/run.ts';
import type { StackProgress } from '../../store/progress.ts';
import { statusAt } from './status.ts';

/** Where a stack stands with its newest push. Its job notices a pause, or the end of one, only when it next runs. */
export function currentStatus(
  subject: Pick<StackStatus, 'stack' | 'cluster'>,
  { progress = {}, pause, newest }: { progress?: StackProgress; pause?: Pause; newest?: PushRef },
): StackStatus {
  if (pause) return { ...subject, status: 'paused', pause };
  const recorded = newest && statusAt(progress, newest.sequence, subject);
  return !recorded || (recorded.status === 'paused' && !recorded.of) ? { ...subject, status: 'queued' } : recorded;
}

/** The run that last wrote to the cluster, which may be a rollback's. */
export function latestRun({ last, rollback, finished }: StackProgress = {}): Run | undefined {
  return (rollback ?? (last?.isUndone ? finished : undefined) ?? last)?.run;
}

/** The later of what the last run saw and what was seen since. A run that is under way has seen nothing yet. */
export function latestHealth(run: Run | undefined, live: SeenHealth | undefined): SeenHealth | undefined {
  const ranAt = run?.finishedAt ?? run?.startedAt ?? '';
  if (live && live.seenAt >= ranAt) return { health: live.health, seenAt: live.seenAt, reason: live.reason };
  return run && { health: run.health, seenAt: ranAt };
}

/**
 * The time to record for a read of the cluster that starts now. Workers' clocks differ, and the read must not pass for
 * newer than a run that ends after it. `known` is a run that has ended before it.
 */
export function seenAtFor(now: number, known?: Run): string {
  const endedAt = known?.finishedAt ? Date.parse(known.finishedAt) : 0;
  return new Date(Math.max(now - timings.clockSkew, endedAt)).toISOString();
}
