import type { PushRef } from '../../store/branch.ts';
import { failedRun } from '../../store/progress.ts';
import { attemptsBeforeNotice, type JobContext } from '../context.ts';
import type { StackJob } from './reconcile.ts';

const errors = [{ message: 'Lockstep could not finish this apply in several tries. Its logs say why.' }];

/** A job that dies or throws leaves no word, so a later one says that the apply is failing before it tries again. */
export async function noteRepeatedFailure(
  context: JobContext,
  job: StackJob,
  { sequence, commit }: PushRef,
): Promise<void> {
  if (context.failures < attemptsBeforeNotice) return;
  const { last, next } = job.progress;
  const retryAt = new Date(context.retryAt).toISOString();
  if (last?.run.status === 'applying' || last?.run.status === 'interrupted') {
    await job.note({ last: { ...last, run: { ...last.run, status: 'failed', errors }, retryAt } });
  } else if (last?.retryAt) {
    await job.note({ last: { ...last, retryAt } });
  }
  const isQueued = last?.sequence !== sequence && (next?.sequence !== sequence || next.hold.status === 'failed');
  if (!isQueued) return;
  const run = failedRun(commit, context.store.clock.now(), errors);
  await job.note({ next: { sequence, commit, hold: { status: 'failed', run, retryAt } } });
}
