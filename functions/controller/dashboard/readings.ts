import pMap from 'p-map';
import type { Stack } from '../../config/stacks.ts';
import { ClusterError } from '../../kubernetes/failures.ts';
import { messageOf } from '../../model/errors.ts';
import { groupsOf } from '../../model/group-by.ts';
import type { Workspace } from '../../stacks/workspace.ts';
import type { Reading } from '../../store/dashboard.ts';
import type { StackProgress } from '../../store/progress.ts';
import type { Using } from '../context.ts';
import { latestRun, seenAtFor } from '../stack/current.ts';
import { withTimeout } from '../timeout.ts';

/** The dashboard matters most when a cluster is down, so it does not wait long for one. */
const mostMs = 15_000;

interface Outdated {
  stack: Stack;
  progress?: StackProgress;
}

/** Reads as many of the stacks as time allows. One that cannot be read is left out, and tried again at the next update. */
export async function readClusters(
  { store: { clock }, log }: Using<'store' | 'log'>,
  workspace: Workspace,
  stacks: Outdated[],
): Promise<{ readings: Reading[]; isCutShort: boolean }> {
  const readings: Reading[] = [];

  async function read({ stack, progress }: Outdated, signal: AbortSignal): Promise<void> {
    if (signal.aborted) return;
    const seenAt = seenAtFor(clock.now(), latestRun(progress));
    try {
      const live = (await workspace.live(stack, { signal })) ?? { health: 'unknown', images: [] };
      readings.push({ name: stack.name, seenAt, ...live });
    } catch (error) {
      log.info('The dashboard could not read a stack', { stack: stack.name, cause: messageOf(error) });
    }
  }
  const timeout = { ms: mostMs, reason: new ClusterError('The cluster did not answer in time.') };
  return withTimeout(clock, timeout, async (signal) => {
    // The clusters are read side by side, so that one which is down takes no time from the others.
    const readCluster = (alike: Outdated[]) => pMap(alike, (one) => read(one, signal), { concurrency: 8 });
    await pMap(
      groupsOf(stacks, ({ stack }) => stack.cluster),
      readCluster,
    );
    return { readings, isCutShort: signal.aborted };
  });
}
