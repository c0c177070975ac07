import pMap from 'p-map';
import { approversOf } from '../../config/operator.ts';
import type { Stack } from '../../config/stacks.ts';
import type { StackPlan } from '../../model/plan.ts';
import { oldOwnersIn } from '../../model/plan.ts';
import { freezesOf } from '../../stacks/freezes.ts';
import { pinOn } from '../../stacks/pauses.ts';
import type { Workspace } from '../../stacks/workspace.ts';
import type { Using } from '../context.ts';
import { withHolds } from '../stack/forecast.ts';
import { unreached } from '../stack/observe.ts';
import { isAsRolledBack } from '../stack/rollback.ts';

const appliesAgain = 'applies again what was rolled back, unless the branch has undone it.';

/** Notes in a pull request's plans what would hold each stack after the merge. */
export async function withHoldsAfterMerge(
  context: Using<'store' | 'settings' | 'revisions'>,
  workspace: Workspace,
  plans: StackPlan[],
) {
  const { store, settings } = context;
  const touched = new Set(plans.map(({ name }) => name));
  const branch = workspace.stacks.some(({ dependsOn }) => dependsOn.length > 0) ? await store.branch.read() : undefined;
  const unpinned = new Map<string, string>();
  const factsOf = async (stack: Stack) => {
    const untouched = stack.dependsOn.filter((name) => !touched.has(name));
    const [behind, pin] = await Promise.all([
      unreached(store, branch, untouched, Number.POSITIVE_INFINITY),
      pinOn(store, stack.name),
    ]);
    const isPinned = pin && (await isAsRolledBack(context, pin, { workspace, stack }));
    if (pin && !isPinned) unpinned.set(stack.name, pin.commit.slice(0, 7));
    const approvers = approversOf(settings, stack.cluster);
    return {
      pin: isPinned ? pin : undefined,
      waitingFor: stack.dependsOn.filter((name) => touched.has(name) || behind.includes(name)),
      unapproved: approvers && { approvers },
    };
  };
  const forecast = await withHolds(workspace, plans, freezesOf(workspace.stacks), factsOf);
  const warn = async (plan: StackPlan) => {
    const commit = unpinned.get(plan.name);
    const warnings = commit ? [`It is rolled back to ${commit}. Merging ends that, and also ${appliesAgain}`] : [];
    for (const owner of oldOwnersIn(plan)) {
      const to = (await pinOn(store, owner))?.commit.slice(0, 7);
      if (to) warnings.push(`It adopts objects from ${owner}, which is rolled back to ${to}. Merging ${appliesAgain}`);
    }
    return { ...plan, warnings: [...plan.warnings, ...warnings] };
  };
  return { plans: await pMap(forecast.plans, warn, { concurrency: 16 }), holdsChangeAt: forecast.changeAt };
}
