import pMap from 'p-map';
import type { Freeze } from '../../config/freezes.ts';
import type { Stack } from '../../config/stacks.ts';
import { oldOwnersIn, type StackPlan } from '../../model/plan.ts';
import { describeHold } from '../../report/holds.ts';
import { nextFreezeChange } from '../../stacks/freezes.ts';
import type { Workspace } from '../../stacks/workspace.ts';
import { shutGates } from './decide.ts';
import { type GateFacts, unheld } from './gates/gate.ts';
import { opensAt, stopsOn, stopsOnOldOwners } from './stops.ts';

/**
 * Asks the gates about plans that are not merged yet, and notes in each what would hold it. `changeAt` is when the
 * passing of time alone next changes that.
 */
export async function withHolds<Plan extends StackPlan>(
  workspace: Workspace,
  plans: Plan[],
  freezes: Freeze[],
  moreFacts: (stack: Stack) => Promise<Partial<GateFacts>>,
): Promise<{ plans: Plan[]; changeAt?: number }> {
  const { store } = workspace;
  let changeAt = Number.POSITIVE_INFINITY;
  const forecast = async (plan: Plan): Promise<Plan> => {
    const stack = workspace.find(plan.name);
    if (!stack || plan.errors.length > 0) return plan;
    const [stops, oldOwners, more] = await Promise.all([
      stopsOn(store, stack, freezes),
      stopsOnOldOwners(store, stack, oldOwnersIn(plan), freezes),
      moreFacts(stack),
    ]);
    const reasons = shutGates({ ...unheld, mode: stack.apply, ...stops, oldOwners, ...more }).map(
      ({ reason }) => reason,
    );
    changeAt = Math.min(changeAt, nextFreezeChange(stack, freezes, store.clock.now()), ...reasons.map(opensAt));
    const holds = (stack.apply === 'off' ? reasons.slice(0, 1) : reasons).map((each) => describeHold(each, stack.name));
    return holds.length > 0 ? { ...plan, holds } : plan;
  };
  const forecasts = await pMap(plans, forecast, { concurrency: 16 });
  return { plans: forecasts, changeAt: Number.isFinite(changeAt) ? changeAt : undefined };
}
