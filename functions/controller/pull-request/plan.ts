import { isDeepStrictEqual } from 'node:util';
import type { Stack } from '../../config/stacks.ts';
import { touchedStacks } from '../../manifests/touched.ts';
import type { ControlChange } from '../../model/control-change.ts';
import { InputError, type Problem } from '../../model/errors.ts';
import type { PullRequestPlan } from '../../model/pull-request-plan.ts';
import { type Check, planCheck } from '../../report/check.ts';
import { controlChanges } from '../../stacks/control-changes.ts';
import { errorsInDependsOn, warningsOfDependsOn } from '../../stacks/depends-on.ts';
import { baseLimitsOf, warnOfOtherAccount } from '../../stacks/limits.ts';
import { warnOfRetired } from '../../stacks/retired.ts';
import { inputIndexOf } from '../branch/input-index.ts';
import type { Using } from '../context.ts';
import { planInTime } from '../planning.ts';
import { showCommand } from '../publish/comment.ts';
import type { Revision } from '../revisions.ts';
import { withOldOwners } from '../stack/handovers.ts';
import { withHoldsAfterMerge } from './holds.ts';

type Context = Using<'revisions' | 'store' | 'settings' | 'limit'>;

interface Commits {
  base: string;
  head: string;
}

/** Plans what merging `head` into `base` would give. */
export async function planMerge(context: Context, commits: Commits): Promise<PullRequestPlan> {
  const failed = (errors: Problem[]): PullRequestPlan => ({
    outcome: 'planned',
    ...commits,
    stacks: [],
    errors,
    warnings: [],
  });
  try {
    const after = await context.revisions.merge(commits);
    if ('conflicts' in after) return { outcome: 'conflict', ...commits, paths: after.conflicts };
    if (after.errors.length > 0) return failed(after.errors);
    const before = await context.revisions.lastValidAt(commits.base);
    const controls = controlsBetween(before, after);
    const planned = await planBetween(context, before, after);
    return { outcome: 'planned', ...commits, errors: [], ...planned, ...(controls.length > 0 && { controls }) };
  } catch (error) {
    if (error instanceof InputError) return failed(error.problems);
    throw error;
  }
}

/** A fork that nobody has asked to plan reaches neither the renderer nor a cluster. It passes if it touches no stack. */
export async function planFork(context: Context, commits: Commits): Promise<PullRequestPlan> {
  const unplanned: PullRequestPlan = { outcome: 'fork', head: commits.head };
  try {
    const [before, after] = await Promise.all([context.revisions.at(commits.base), context.revisions.merge(commits)]);
    if ('conflicts' in after || after.errors.length > 0 || !isDeepStrictEqual(before.stacks, after.stacks))
      return unplanned;
    if (controlsBetween(before, after).length > 0) return unplanned;
    if ((await touchedBetween(context, before, after)).length > 0) return unplanned;
    return { outcome: 'planned', ...commits, stacks: [], errors: [], warnings: [] };
  } catch (error) {
    if (error instanceof InputError) return unplanned;
    throw error;
  }
}

/** Leaves out the stacks that are another deployment's both before and after. */
function controlsBetween(before: Revision, after: Revision): ControlChange[] {
  const isServed = (name: string) => before.workspace.find(name) ?? after.workspace.find(name);
  return controlChanges(before.file, after.file).filter(({ of, name }) => of !== 'stack' || isServed(name));
}

async function touchedBetween(context: Context, before: Revision, after: Revision): Promise<Stack[]> {
  return touchedStacks(before, after, await inputIndexOf(context, await context.store.branch.read()));
}

async function planBetween(context: Context, before: Revision, after: Revision) {
  const touched = await withOldOwners(context.store, after.stacks, await touchedBetween(context, before, after));
  const [base, workspace] = [before.workspace, after.workspace];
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
    // The base has no such stack, so it asks for no namespace either.
    if (was?.cluster !== stack.cluster) return { stack: { ...stack, createNamespace: undefined }, manifests: [] };
    return { stack: { ...was, sensitive: stack.sensitive }, manifests: (await base.render(was)).manifests };
  };

  const planned = await planInTime(context, workspace, touched.map(guarded), { baseline });
  const { plans, holdsChangeAt } = await withHoldsAfterMerge(context, workspace, planned);
  // The base decides what is optional too, or a pull request could excuse itself. A new stack is the head's alone.
  const isOptional = (name: string) => [workspace, base].every((side) => !side.find(name)?.required);
  const accountWarnings = (stack?: Stack) =>
    stack ? warnOfOtherAccount(stack, baseLimitsOf(stack, before.file, after.file)) : [];
  return {
    holdsChangeAt,
    stacks: plans.map((plan) => ({
      ...plan,
      errors: [...plan.errors, ...errorsInDependsOn(workspace, plan.name)],
      warnings: [...plan.warnings, ...accountWarnings(workspace.find(plan.name))],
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
  context: Context & Using<'config'>,
  plan: PullRequestPlan,
  pullOrCommit: number | string,
  commentRefusal?: string,
): Promise<Required<Check>> {
  const isShared = context.config.name && plan.outcome === 'planned' && plan.errors.length === 0;
  const foreign = isShared ? await touchedForeignStacks(context, plan) : [];
  return planCheck({ plan, foreign, commentRefusal, showCommand: showCommand(context.store, pullOrCommit) });
}

async function touchedForeignStacks(context: Context, commits: Commits): Promise<Stack[]> {
  const [before, after] = await Promise.all([context.revisions.at(commits.base), context.revisions.merge(commits)]);
  if ('conflicts' in after) return [];
  return touchedBetween(context, { ...before, stacks: before.foreign }, { ...after, stacks: after.foreign });
}
