import { approversOf } from '../../config/operator.ts';
import type { Stack } from '../../config/stacks.ts';
import type { StackPlan } from '../../model/plan.ts';
import { freezesOf } from '../../stacks/freezes.ts';
import { pinOn } from '../../stacks/pauses.ts';
import type { Workspace } from '../../stacks/workspace.ts';
import type { Using } from '../context.ts';
import { withHolds } from '../stack/forecast.ts';
import { unreached } from '../stack/observe.ts';
import { isAsRolledBack } from '../stack/rollback.ts';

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
  const warn = (plan: StackPlan) => {
    const commit = unpinned.get(plan.name);
    const warning = `It is rolled back to ${commit}. Merging ends that, and also applies again what was rolled back, unless the branch has undone it.`;
    return commit ? { ...plan, warnings: [...plan.warnings, warning] } : plan;
  };
  return { plans: forecast.plans.map(warn), holdsChangeAt: forecast.changeAt };
}
