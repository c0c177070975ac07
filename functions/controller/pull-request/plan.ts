import { isDeepStrictEqual } from 'node:util';
import type { Stack } from '../../config/stacks.ts';
import { touchedStacks } from '../../manifests/touched.ts';
import { LockstepError, type Problem } from '../../model/errors.ts';
import type { PullRequestPlan } from '../../model/pull-request-plan.ts';
import { type Check, planCheck } from '../../report/check.ts';
import { stateOption, warnOfRetired } from '../../stacks/retired.ts';
import { inputIndexOf } from '../branch/input-index.ts';
import { attemptsBeforeNotice, type JobContext } from '../context.ts';
import { planningSignal, type Revision, revisionAt, revisionOf, withOutOfSync, workspaceOf } from '../revisions.ts';
import { errorsInDependsOn, warningsOfDependsOn } from '../stack/depends-on.ts';

/** Plans what merging `head` into `base` would give. */
export async function planMerge(
  context: JobContext,
  commits: { base: string; head: string },
): Promise<PullRequestPlan> {
  const failed = (errors: Problem[]): PullRequestPlan => ({
    outcome: 'planned',
    ...commits,
    stacks: [],
    errors,
    warnings: [],
  });
  if (context.failures >= attemptsBeforeNotice) {
    return failed([
      {
        message:
          'Lockstep could not finish this plan in several tries. Its logs say why. Run the check again once that is mended.',
      },
    ]);
  }
  try {
    const merge = await context.source.merge(commits);
    if ('conflicts' in merge) return { outcome: 'conflict', ...commits, paths: merge.conflicts };
    const [before, after] = await Promise.all([
      validRevisionAt(context, commits.base),
      revisionOf(context, merge.merged),
    ]);
    if (after.errors.length > 0) return failed(after.errors);
    return { outcome: 'planned', ...commits, errors: [], ...(await planBetween(context, before, after)) };
  } catch (error) {
    if (error instanceof LockstepError) return failed(error.problems);
    throw error;
  }
}

/** A fork that nobody has asked to plan reaches neither the renderer nor a cluster. It passes if it touches no stack. */
export async function planFork(context: JobContext, commits: { base: string; head: string }): Promise<PullRequestPlan> {
  const unplanned: PullRequestPlan = { outcome: 'fork', head: commits.head };
  if (context.failures >= attemptsBeforeNotice) return unplanned;
  try {
    const merge = await context.source.merge(commits);
    if ('conflicts' in merge) return unplanned;
    const [before, after] = await Promise.all([revisionAt(context, commits.base), revisionOf(context, merge.merged)]);
    const keepsEntries = after.errors.length === 0 && isDeepStrictEqual(before.stacks, after.stacks);
    if (!keepsEntries || (await touchedBetween(context, before, after)).length > 0) return unplanned;
    return { outcome: 'planned', ...commits, stacks: [], errors: [], warnings: [] };
  } catch (error) {
    if (error instanceof LockstepError) return unplanned;
    throw error;
  }
}

/** While lockstep.yaml is broken on the branch, the stacks are still those of its last sound commit. */
async function validRevisionAt(context: JobContext, commit: string): Promise<Revision> {
  const revision = await revisionAt(context, commit);
  const lastValidCommit = revision.errors.length > 0 && (await context.store.branch.read())?.lastValidCommit;
  return lastValidCommit ? revisionAt(context, lastValidCommit) : revision;
}

async function touchedBetween(context: JobContext, before: Revision, after: Revision): Promise<Stack[]> {
  return touchedStacks(before, after, await inputIndexOf(context, await context.store.branch.read()));
}

async function planBetween(context: JobContext, before: Revision, after: Revision) {
  const touched = await touchedBetween(context, before, after);
  const [base, workspace] = [workspaceOf(context, before), workspaceOf(context, after)];
  const retired = before.stacks.filter(({ name }) => !workspace.find(name));

  // A pull request must not unmask a value by editing lockstep.yaml, or by moving the object to another stack.
  const earlier = [...retired, ...touched.flatMap(({ name }) => base.find(name) ?? [])].filter(
    ({ sensitive }) => sensitive.length > 0,
  );
  const guarded = (stack: Stack): Stack => {
    const rules = earlier.filter(({ cluster }) => cluster === stack.cluster).flatMap(({ sensitive }) => sensitive);
    const distinct = new Map([...stack.sensitive, ...rules].map((rule) => [JSON.stringify(rule), rule]));
    return { ...stack, sensitive: [...distinct.values()] };
  };
  const baseline = async (stack: Stack) => {
    const was = base.find(stack.name);
    if (was?.cluster !== stack.cluster) return { stack, manifests: [] };
    return { stack: { ...was, sensitive: stack.sensitive }, manifests: (await base.render(was)).manifests };
  };

  const outOfSync = withOutOfSync(context, workspace, touched);
  const plans = await workspace.plan(touched.map(guarded), { baseline, outOfSync, signal: planningSignal(context) });
  // The base decides what is optional too, or a pull request could excuse itself. A new stack is the head's alone.
  const isOptional = (name: string) => [workspace, base].every((side) => !side.find(name)?.required);
  return {
    stacks: plans.map((plan) => ({
      ...plan,
      errors: [...plan.errors, ...errorsInDependsOn(workspace, plan.name)],
      optional: isOptional(plan.name) || undefined,
      apply: workspace.find(plan.name)?.apply,
    })),
    warnings: [
      ...warningsOfDependsOn(workspace, touched),
      ...(await warnOfRetired(
        context.store,
        retired.map(({ name }) => name),
        plans,
      )),
    ],
  };
}

/** The check names the touched stacks that no plan of this deployment covers, so that a mistyped cluster is seen. */
export async function checkOf(
  context: JobContext,
  plan: PullRequestPlan,
  pullOrCommit: number | string,
): Promise<Required<Check>> {
  const isShared = context.services.config.name && plan.outcome === 'planned' && plan.errors.length === 0;
  const foreign = isShared ? await touchedForeignStacks(context, plan) : [];
  return planCheck({ plan, foreign, showCommand: showCommandFor(context, pullOrCommit) });
}

async function touchedForeignStacks(context: JobContext, commits: { base: string; head: string }): Promise<Stack[]> {
  const merge = await context.source.merge(commits);
  if ('conflicts' in merge) return [];
  const [before, after] = await Promise.all([revisionAt(context, commits.base), revisionOf(context, merge.merged)]);
  return touchedBetween(context, { ...before, stacks: before.foreign }, { ...after, stacks: after.foreign });
}

/** The command that prints a stored plan whole. */
export function showCommandFor({ store }: JobContext, pullOrCommit: number | string): string {
  return `lockstep show ${pullOrCommit} ${stateOption(store)}`;
}
