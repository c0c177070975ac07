import { timings } from '../../config/timings.ts';
import { showableCause, TransientError } from '../../model/errors.ts';
import type { NewCheck } from '../../ports/forge.ts';
import { checkName, delayedCheck } from '../../report/check.ts';
import type { JobContext, Next, Using } from '../context.ts';
import { attemptsBeforeNotice } from '../context.ts';

/** Starts this deployment's check on a commit, and gives its id. */
export function beginCheck(
  { repo, store, config }: Using<'repo' | 'store' | 'config'>,
  check: Omit<NewCheck, 'name'>,
): Promise<number> {
  // A request that failed or was repeated may still land, and start a check that nobody concludes. A later check takes its place.
  const rerunLater = async () => {
    const at = store.clock.now() + timings.landing;
    await store.schedule.makeDue({ kind: 'suite', commit: check.commit }, at);
  };
  return repo.startCheck({ ...check, name: checkName(config.name) }, rerunLater).catch(async (error) => {
    // A request that met a rate limit was refused, so it cannot land.
    if (!(error instanceof TransientError && error.retryAt)) await rerunLater();
    throw error;
  });
}

/** The unfinished check to go on with. GitHub shows only the newest, which an attempt that failed may have started. */
export async function unfinishedCheck(
  { repo, config, attempt }: Using<'repo' | 'config' | 'attempt'>,
  commit: string,
  recordedId: number | undefined,
): Promise<number | undefined> {
  if (!attempt.isRepeat) return recordedId;
  const [newest] = await repo.checksOn(commit, checkName(config.name));
  return newest?.completed ? undefined : newest?.id;
}

/** Makes a plan. If that fails, the check stays in progress and says why, because the failure is not the commit's. */
export async function showingDelay<Plan>(
  { repo, attempt }: Using<'repo' | 'attempt'>,
  checkId: number,
  plan: () => Promise<Plan>,
): Promise<Plan> {
  const showDelay = (cause?: string) => repo.updateCheck(checkId, delayedCheck(cause, attempt.retryAt));
  // A worker that dies cannot say so itself.
  if (attempt.failures === attemptsBeforeNotice) await showDelay();
  return plan().catch(async (error) => {
    await showDelay(showableCause(error)).catch(() => {});
    throw error;
  });
}

export async function rerunSuite({ repo, config, requeue }: JobContext, commit: string): Promise<Next> {
  await requeue((await repo.checksOn(commit, checkName(config.name))).flatMap(({ rerun }) => rerun ?? []));
  return undefined;
}
