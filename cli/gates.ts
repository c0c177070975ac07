import type { Freeze } from '../functions/config/freezes.ts';
import type { Stack } from '../functions/config/stacks.ts';
import { withHolds } from '../functions/controller/stack/forecast.ts';
import { hasChanges, type StackPlan } from '../functions/model/plan.ts';
import type { Reason } from '../functions/model/run.ts';
import { whyHeld } from '../functions/report/holds.ts';
import { freezesOf } from '../functions/stacks/freezes.ts';
import { pinOn } from '../functions/stacks/pauses.ts';
import type { Workspace } from '../functions/stacks/workspace.ts';
import type { Branch } from '../functions/store/branch.ts';

/** The freezes of the service's branch count too, so that editing the folder's lockstep.yaml lifts none. */
export function freezesFor({ stacks }: Workspace, branch: Branch | undefined): Freeze[] {
  return [...freezesOf(stacks), ...(branch?.freezes ?? [])];
}

/** Notes in each plan what would hold it. An apply from a terminal is its own approval, so fewer gates hold that. */
export async function withLocalHolds(workspace: Workspace, plans: StackPlan[], occasion: 'plan' | 'apply') {
  const { store } = workspace;
  const branch = await store.branch.tryGet();
  const changed = new Set(plans.filter(hasChanges).map(({ name }) => name));
  const factsOf = async ({ name, cluster, dependsOn }: Stack) => {
    const pin = branch && (await pinOn(store, name));
    if (occasion === 'apply') return { pin, isApproved: true };
    const approvers = branch?.approvers?.[cluster];
    return { pin, waitingFor: dependsOn.filter((other) => changed.has(other)), unapproved: approvers && { approvers } };
  };
  const forecasts = await withHolds(workspace, plans.filter(hasChanges), freezesFor(workspace, branch), factsOf);
  const byName = new Map(forecasts.plans.map((plan) => [plan.name, plan]));
  return plans.map((plan) => byName.get(plan.name) ?? plan);
}

/** Why `lockstep apply` refuses a stack, and the way past that. */
export function whyRefused(reason: Reason, stack: string): string {
  if (reason.status === 'off') return 'lockstep.yaml says apply: off for this stack. Change that to apply it.';
  if (reason.status === 'waiting')
    return `it depends on ${reason.on.join(', ')}, which must be applied and healthy first. For a hotfix, pass --override REASON.`;
  if (reason.status !== 'paused')
    return `${whyHeld(reason, stack).replace(/^It/, 'it').replace(/\.?$/, '.')} For a hotfix, pass --override REASON.`;
  const { pause, of } = reason;
  const whom = of ? `${of}, whose objects this stack would adopt` : 'this stack';
  return `${pause.by} paused ${whom} (${pause.reason}). Run \`lockstep resume ${of ?? stack}\`, or pass --ignore-pause.`;
}
