import pMap from 'p-map';
import type { Stack } from '../../config/stacks.ts';
import { isCorrectable } from '../../engine/apply/correction.ts';
import { describeLive, type Live } from '../../engine/health/live.ts';
import { additionsIn } from '../../engine/plan/additions.ts';
import { isDeclaration } from '../../engine/task.ts';
import type { StackDrift, TouchedField } from '../../model/drift.ts';
import { InputError } from '../../model/errors.ts';
import { groupBy } from '../../model/group-by.ts';
import { keyOf } from '../../model/object.ts';
import type { Change } from '../../model/plan.ts';
import type { PushRef } from '../../model/run.ts';
import { latestRuns } from '../../stacks/history.ts';
import type { PlanOptions, Workspace } from '../../stacks/workspace.ts';
import { type Branch, targetOf } from '../../store/branch.ts';
import type { LiveStack } from '../../store/live.ts';
import { appliedPush } from '../../store/progress.ts';
import type { Using } from '../context.ts';
import { planInTime } from '../planning.ts';
import { seenAtFor } from '../stack/current.ts';
import { fightsIn } from './fights.ts';
import { askGates } from './holds.ts';

type Context = Using<'config' | 'store' | 'revisions' | 'limit'>;

const mostRunsRead = 30;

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
  const push = appliedPush((await store.progress.tryGet(stack.name)) ?? {});
  if (!push) return undefined;
  // Most stacks are the same at the tip, which spares reading a commit for each.
  if (push.sequence === targetOf(tip.branch, stack.name)?.sequence) return { push, stack, workspace: tip.workspace };
  const workspace = (await revisions.find(push.commit))?.workspace;
  const earlier = workspace?.find(stack.name);
  return workspace && earlier?.cluster === stack.cluster ? { push, stack: earlier, workspace } : undefined;
}

/** A commit that waits at a gate can turn corrections off, and cannot turn them on. */
export function correctsItself(atTip: Stack, applied: AppliedStack): boolean {
  return atTip.drift === 'correct' && applied.stack.drift === 'correct';
}

export async function findFights({ store, config }: Using<'store' | 'config'>, stack: string, drifted: Change[]) {
  return fightsIn(drifted, await latestRuns(store, [stack], mostRunsRead), config.driftMinutes);
}

/** Plans each stack at the commit that it has applied, because a commit that waits would hide drift in what it edits. */
export async function observeStacks(context: Context, tip: Tip, stacks: Stack[]): Promise<Observation[]> {
  const subjects = await pMap(stacks, async (atTip) => ({ atTip, applied: await appliedStack(context, tip, atTip) }));
  const observations: Observation[] = [];
  for (const [workspace, together] of groupBy(subjects, ({ applied }) => (applied ?? tip).workspace)) {
    const declared = together.map(({ atTip, applied }) => applied?.stack ?? atTip);
    for (const { drift, live, correctable } of await observeAt(context, tip, workspace, declared)) {
      const { atTip, applied } = together.find(({ atTip }) => atTip.name === drift.name) ?? {};
      const isDue = correctable.length > 0 && atTip && applied && correctsItself(atTip, applied);
      observations.push({
        live,
        drift: { ...drift, ...(isDue && (await chooseCorrections(context, tip, atTip, correctable))) },
      });
    }
  }
  return observations;
}

/** What `drift: correct` is to revert now. */
async function chooseCorrections(
  context: Context,
  { branch }: Tip,
  stack: Stack,
  correctable: Change[],
): Promise<Pick<StackDrift, 'correcting' | 'hold' | 'fights'>> {
  try {
    const { hold } = await askGates(context.store, branch, stack);
    if (hold) return { hold };
    const fights = await findFights(context, stack.name, correctable);
    return { fights, correcting: correctable.map(keyOf).filter((key) => !fights.map(keyOf).includes(key)) };
  } catch (error) {
    // One stack's damaged document must not end the check of all.
    if (error instanceof InputError) return { hold: error.message };
    throw error;
  }
}

async function observeAt(context: Context, tip: Tip, workspace: Workspace, stacks: Stack[]) {
  const { clock, schedule } = context.store;
  const seenAt = seenAtFor(clock.now());
  const seen = new Map<string, { live: Live; additions: TouchedField[]; correctable: Change[] }>();
  const inspect: PlanOptions['inspect'] = async (work, rules) => {
    const { stack } = work.planning;
    const objects = [...work.observedObjects.values()];
    const inState = objects.flatMap((each) => {
      const { entry, sensitivity } = each;
      return entry ? { entry, sensitivity, live: each.found === 'nothing' ? undefined : each.live.object } : [];
    });
    seen.set(stack.name, {
      live: await describeLive(inState, { rules, stack, now: clock.now() }),
      additions: objects.flatMap(additionsIn),
      correctable: work.tasks.flatMap((task) => (isDeclaration(task) && isCorrectable(work, task) ? task.change : [])),
    });
  };
  const plans = await planInTime(context, workspace, stacks, {
    inspect,
    baseline: async (stack) => ({ stack, manifests: (await workspace.render(stack)).manifests }),
    siblings: async () => ({ workspace: tip.workspace, outOfSync: await schedule.outOfSyncStacks() }),
  });
  return plans.map((plan) => {
    const changes = plan.changes.filter(({ cause }) => cause === 'drift');
    const { live, additions, correctable = [] } = seen.get(plan.name) ?? {};
    return {
      drift: { ...plan, changes, additions },
      live: live && { name: plan.name, seenAt, ...live, drift: changes.length },
      correctable,
    };
  });
}
