import type { Target } from '../../store/branch.ts';
import { failedRun } from '../../store/progress.ts';
import { patience, type Visit } from '../context.ts';
import type { StackJob } from './reconcile.ts';

const errors = [{ message: 'Lockstep could not finish this apply in several tries. Its logs say why.' }];

/** A job that dies or throws leaves no word, so a later one says that the apply is failing before it tries again. */
export async function noteRepeatedFailure(visit: Visit, job: StackJob, { serial, commit }: Target): Promise<void> {
  if (visit.failures < patience) return;
  const { last, next } = job.progress;
  const retryAt = new Date(visit.retryAt).toISOString();
  if (last?.run.status === 'applying' || last?.run.status === 'interrupted') {
    await job.note({ last: { ...last, run: { ...last.run, status: 'failed', errors }, retryAt } });
  } else if (last?.retryAt) {
    await job.note({ last: { ...last, retryAt } });
  }
  const isQueued = last?.serial !== serial && (next?.serial !== serial || next.hold.status === 'failed');
  if (!isQueued) return;
  const run = failedRun(commit, visit.store.clock(), errors);
  await job.note({ next: { serial, commit, hold: { status: 'failed', run, retryAt } } });
}
