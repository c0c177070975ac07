import type { Stack } from '../config/stacks.ts';
import { timings } from '../config/timings.ts';
import { ClusterError } from '../kubernetes/failures.ts';
import type { StackPlan } from '../model/plan.ts';
import type { PlanOptions, Workspace } from '../stacks/workspace.ts';
import type { Next, Using } from './context.ts';
import { withTimeout } from './timeout.ts';

export function planningTooLong(): ClusterError {
  return new ClusterError('Planning took longer than a job may. Split the change, or the stack.');
}

/** Plans stacks, and stops while the job still has the time to say so. */
export async function planInTime(
  { store, limit }: Using<'store' | 'limit'>,
  workspace: Workspace,
  stacks: Stack[],
  options: Pick<PlanOptions, 'baseline' | 'siblings' | 'inspect' | 'skipsHooks'> = {},
): Promise<StackPlan[]> {
  const siblings = async () => {
    const outOfSync = new Set([...(await store.schedule.outOfSyncStacks()), ...stacks.map(({ name }) => name)]);
    return { workspace, outOfSync };
  };
  const timeout = { ms: limit.deadline - timings.windDown - store.clock.now(), reason: planningTooLong() };
  return withTimeout(store.clock, timeout, (signal) => workspace.plan(stacks, { siblings, ...options, signal }));
}

/** Asks for a retry if a plan failed for a transient cause. */
export function retryIfTransient(plans: StackPlan[]): Next {
  const cause = plans.find(({ retryable }) => retryable)?.errors.at(-1);
  return cause && { retry: true, transient: cause.message };
}
