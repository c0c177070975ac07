import { isDeepStrictEqual } from 'node:util';
import type { Stack } from '../../config/stacks.ts';
import { touchedStacks } from '../../manifests/touched.ts';
import { LockstepError, type Problem } from '../../model/errors.ts';
import type { Review } from '../../model/pull-request-plan.ts';
import { type Check, planCheck } from '../../report/check.ts';
import { stateOption, warnOfRetired } from '../../stacks/retired.ts';
import { landmarkOn } from '../branch/input-index.ts';
import { patience, type Visit } from '../context.ts';
import { planningSignal, type Revision, revisionAt, revisionOf, withUnsettled, workspaceOf } from '../revisions.ts';
import { errorsInDependsOn, warningsOfDependsOn } from '../stack/depends-on.ts';

/** Plans what merging `head` into `base` would give. */
export async function reviewMerge(visit: Visit, commits: { base: string; head: string }): Promise<Review> {
  const failed = (errors: Problem[]): Review => ({ outcome: 'planned', ...commits, stacks: [], errors, warnings: [] });
  if (visit.failures >= patience) {
    return failed([
      {
        message:
          'Lockstep could not finish this plan in several tries. Its logs say why. Run the check again once that is mended.',
      },
    ]);
  }
  try {
    const merge = await visit.source.merge(commits);
    if ('conflicts' in merge) return { outcome: 'conflict', ...commits, paths: merge.conflicts };
    const [before, after] = await Promise.all([soundRevisionAt(visit, commits.base), revisionOf(visit, merge.merged)]);
    if (after.errors.length > 0) return failed(after.errors);
    return { outcome: 'planned', ...commits, errors: [], ...(await planBetween(visit, before, after)) };
  } catch (error) {
    if (error instanceof LockstepError) return failed(error.problems);
    throw error;
  }
}

/** A fork that nobody has asked to plan reaches neither the renderer nor a cluster. It passes if it touches no stack. */
export async function reviewFork(visit: Visit, commits: { base: string; head: string }): Promise<Review> {
  const unplanned: Review = { outcome: 'fork', head: commits.head };
  if (visit.failures >= patience) return unplanned;
  try {
    const merge = await visit.source.merge(commits);
    if ('conflicts' in merge) return unplanned;
    const [before, after] = await Promise.all([revisionAt(visit, commits.base), revisionOf(visit, merge.merged)]);
    const keepsEntries = after.errors.length === 0 && isDeepStrictEqual(before.stacks, after.stacks);
    if (!keepsEntries || (await touchedBetween(visit, before, after)).length > 0) return unplanned;
    return { outcome: 'planned', ...commits, stacks: [], errors: [], warnings: [] };
  } catch (error) {
    if (error instanceof LockstepError) return unplanned;
    throw error;
  }
}

/** While lockstep.yaml is broken on the branch, the stacks are still those of its last sound commit. */
async function soundRevisionAt(visit: Visit, commit: string): Promise<Revision> {
  const revision = await revisionAt(visit, commit);
  const soundTip = revision.errors.length > 0 && (await visit.store.branch.read())?.soundTip;
  return soundTip ? revisionAt(visit, soundTip) : revision;
}

async function touchedBetween(visit: Visit, before: Revision, after: Revision): Promise<Stack[]> {
  return touchedStacks(before, after, await landmarkOn(visit, await visit.store.branch.read()));
}

async function planBetween(visit: Visit, before: Revision, after: Revision) {
  const touched = await touchedBetween(visit, before, after);
  const [base, workspace] = [workspaceOf(visit, before), workspaceOf(visit, after)];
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

  const changing = withUnsettled(visit, workspace, touched);
  const plans = await workspace.plan(touched.map(guarded), { baseline, changing, signal: planningSignal(visit) });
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
        visit.store,
        retired.map(({ name }) => name),
        plans,
      )),
    ],
  };
}

/** The check names the touched stacks that no plan of this deployment covers, so that a mistyped cluster is seen. */
export async function checkOf(visit: Visit, review: Review, pullOrCommit: number | string): Promise<Required<Check>> {
  const isShared = visit.services.config.name && review.outcome === 'planned' && review.errors.length === 0;
  const foreign = isShared ? await touchedForeignStacks(visit, review) : [];
  return planCheck({ review, foreign, showCommand: showCommandFor(visit, pullOrCommit) });
}

async function touchedForeignStacks(visit: Visit, commits: { base: string; head: string }): Promise<Stack[]> {
  const merge = await visit.source.merge(commits);
  if ('conflicts' in merge) return [];
  const [before, after] = await Promise.all([revisionAt(visit, commits.base), revisionOf(visit, merge.merged)]);
  return touchedBetween(visit, { ...before, stacks: before.foreign }, { ...after, stacks: after.foreign });
}

/** The command that prints a stored plan whole. */
export function showCommandFor({ store }: Visit, pullOrCommit: number | string): string {
  return `lockstep show ${pullOrCommit} ${stateOption(store)}`;
}
