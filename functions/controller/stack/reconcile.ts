import { showableCause } from '../../model/errors.ts';
import { repeat } from '../../ports/retry.ts';
import { targetOf } from '../../store/branch.ts';
import { catchUp } from '../branch/reconcile.ts';
import type { JobContext, Next } from '../context.ts';
import { attemptsBeforeNotice } from '../context.ts';
import { act } from './act.ts';
import { decide } from './decide.ts';
import { observe } from './observe.ts';
import { readStack } from './stored.ts';

const catchUpEveryMs = 15_000;

/** Brings one stack to the newest commit that touches it, or records why not. */
export async function reconcileStack(context: JobContext, name: string): Promise<Next> {
  const { store, attempt } = context;
  await catchUp(context);
  const stored = await readStack(context, name);
  const newest = targetOf(stored.branch, name);
  if (attempt.isRepeat) await stored.progress.reportAgain();
  if (!newest) return undefined;

  const reportFailures = async (cause?: string) => {
    if (attempt.failures < attemptsBeforeNotice) return;
    const retryAt = new Date(attempt.retryAt).toISOString();
    await stored.progress.keepsFailing(newest, { cause, now: store.clock.now(), retryAt });
  };
  await reportFailures();
  const stopCatchingUp = repeat(store.clock, catchUpEveryMs, () => catchUp(context));
  try {
    return await act(context, stored, decide(await observe(context, stored, newest)));
  } catch (error) {
    await reportFailures(showableCause(error)).catch(() => {});
    throw error;
  } finally {
    await stopCatchingUp();
  }
}
