import pMap from 'p-map';
import type { Stack } from '../../config/stacks.ts';
import { describeLive, type Live } from '../../engine/health/live.ts';
import { additionsIn } from '../../engine/plan/additions.ts';
import type { StackDrift, TouchedField } from '../../model/drift.ts';
import { groupBy } from '../../model/group-by.ts';
import type { PushRef } from '../../model/run.ts';
import type { PlanOptions, Workspace } from '../../stacks/workspace.ts';
import { type Branch, targetOf } from '../../store/branch.ts';
import type { LiveStack } from '../../store/live.ts';
import type { Using } from '../context.ts';
import { planInTime } from '../planning.ts';

type Context = Using<'store' | 'revisions' | 'limit'>;

/** The branch, and the stacks at its last valid commit. */
export interface Tip {
  branch: Branch | undefined;
  workspace: Workspace;
}

/** A stack as it is declared at the commit that it last applied. */
export interface AppliedStack {
  push: PushRef;
  stack: Stack;
  workspace: Workspace;
}

export interface Observation {
  drift: StackDrift;
  /** Absent if the stack could not be planned. */
  live?: LiveStack;
}

/** Undefined if the service has never applied the stack to its present cluster, or a force-push has dropped the commit. */
export async function appliedStack(
  { store, revisions }: Using<'store' | 'revisions'>,
  tip: Tip,
  stack: Stack,
): Promise<AppliedStack | undefined> {
  const push = (await store.progress.tryGet(stack.name))?.last;
  if (!push) return undefined;
  // Most stacks are the same at the tip, which spares reading a commit for each.
  if (push.sequence === targetOf(tip.branch, stack.name)?.sequence) return { push, stack, workspace: tip.workspace };
  const workspace = (await revisions.find(push.commit))?.workspace;
  const earlier = workspace?.find(stack.name);
  return workspace && earlier?.cluster === stack.cluster ? { push, stack: earlier, workspace } : undefined;
}

/** Plans each stack at the commit that it has applied, because a commit that waits would hide drift in what it edits. */
export async function observeStacks(context: Context, tip: Tip, stacks: Stack[]): Promise<Observation[]> {
  const { workspace } = tip;
  const applied = await pMap(
    stacks,
    async (stack) => (await appliedStack(context, tip, stack)) ?? { stack, workspace },
  );
  const observations: Observation[] = [];
  for (const [at, together] of groupBy(applied, (each) => each.workspace)) {
    const declared = together.map(({ stack }) => stack);
    observations.push(...(await observeAt(context, tip, at, declared)));
  }
  return observations;
}

async function observeAt(context: Context, tip: Tip, workspace: Workspace, stacks: Stack[]): Promise<Observation[]> {
  const { clock, schedule } = context.store;
  const seenAt = new Date(clock.now()).toISOString();
  const seen = new Map<string, { live: Live; additions: TouchedField[] }>();
  const inspect: PlanOptions['inspect'] = async ({ planning, observedObjects }, rules) => {
    const objects = [...observedObjects.values()];
    const applied = objects.flatMap((each) => {
      const { entry, sensitivity } = each;
      return entry ? { entry, sensitivity, live: each.found === 'nothing' ? undefined : each.live.object } : [];
    });
    const live = await describeLive(applied, { rules, stack: planning.stack, now: clock.now() });
    seen.set(planning.stack.name, { live, additions: objects.flatMap(additionsIn) });
  };
  const plans = await planInTime(context, workspace, stacks, {
    inspect,
    baseline: async (stack) => ({ stack, manifests: (await workspace.render(stack)).manifests }),
    siblings: async () => ({ workspace: tip.workspace, outOfSync: await schedule.outOfSyncStacks() }),
  });
  return plans.map((plan) => {
    const changes = plan.changes.filter(({ cause }) => cause === 'drift');
    const { live, additions } = seen.get(plan.name) ?? {};
    return {
      drift: { ...plan, changes, additions },
      live: live && { name: plan.name, seenAt, ...live, drift: changes.length },
    };
  });
}
