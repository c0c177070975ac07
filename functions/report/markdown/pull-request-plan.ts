import type { PullRequestPlan } from '../../model/pull-request-plan.ts';
import { causedBy, countsOf, isDangerous, type StackChange, stacksOf, tally, visibleChanges } from '../outline.ts';
import { outOf } from '../status.ts';
import { count, number } from '../text.ts';
import { controlList } from './controls.ts';
import { list, type Section, share } from './fit.ts';
import { hasFailed, isExcused, needsRetry, planSection } from './plan.ts';
import { code, command, commit } from './syntax.ts';

type Planned = Extract<PullRequestPlan, { outcome: 'planned' }>;

export interface PlanConclusion {
  conclusion: 'success' | 'failure' | 'action_required';
  /** Holds only our own words and numbers. */
  title: string;
}

export function conclusionOf(plan: PullRequestPlan): PlanConclusion {
  if (plan.outcome === 'fork') return { conclusion: 'action_required', title: 'Not planned yet' };
  if (plan.outcome === 'conflict') return { conclusion: 'failure', title: 'Merge conflict' };
  const { stacks, errors, warnings, outOfDate } = plan;
  if (outOfDate) return { conclusion: 'action_required', title: 'The plan is out of date' };
  const failed = stacks.filter(hasFailed).length;
  if (failed > 0) return { conclusion: 'failure', title: `Plan failed in ${outOf(failed, stacks.length)}` };
  if (errors.length > 0) return { conclusion: 'failure', title: 'Plan failed' };
  if (stacks.length === 0) {
    const title =
      warnings.length > 0 ? `Nothing to apply; ${count(warnings.length, 'warning')}` : 'No stack is touched';
    return { conclusion: 'success', title };
  }

  const changes = visibleChanges(stacks);
  const excused = stacks.filter(isExcused).length;
  const fitsHeading = Object.keys(countsOf(changes)).length <= 3;
  const found = [
    changes.length > 0 &&
      `${fitsHeading ? tally(changes) : count(changes.length, 'change')} in ${count(stacksOf(changes).length, 'stack')}`,
    changes.length === 0 && excused < stacks.length && `No changes in ${count(stacks.length - excused, 'stack')}`,
    excused > 0 && `${count(excused, 'optional stack')} not reached`,
  ];
  return { conclusion: 'success', title: found.filter(Boolean).join('; ') };
}

/** Everything below the verdict. */
export function pullRequestPlanSection(plan: PullRequestPlan): Section {
  const head = commit(plan.head);
  if (plan.outcome === 'fork') {
    return share([
      'This pull request comes from a fork. A plan sends its manifests to the cluster and shows live objects, so Lockstep waits to be asked.',
      `Someone with write access can read commit ${head} and then comment ${command('plan')}. That plans this commit and no later one.`,
    ]);
  }
  if (plan.outcome === 'conflict') {
    const paths = list(
      'Both changed:',
      plan.paths,
      (path) => ({ text: `- ${code(path)}` }),
      (rest) => `Not shown here: ${count(rest.length, 'more file')}.`,
    );
    return share([
      `Commit ${head} conflicts with the base branch at ${commit(plan.base)}, so there is nothing to plan. Merge or rebase, and push again.`,
      { section: paths, rank: 0, floor: 0 },
    ]);
  }
  return share([
    { section: controlList(plan.controls ?? []), rank: 1, floor: 8000 },
    { section: planSection(plan, 'pull request', introOf(plan)), rank: 0, floor: 0 },
    `<sub>Planned commit ${head} on top of the base branch at ${commit(plan.base)}.</sub>`,
  ]);
}

function introOf({ stacks, errors, warnings, outOfDate }: Planned): string {
  if (outOfDate) {
    return `A later merge changed these stacks, so the plan below may no longer hold. Comment ${command('plan')} or re-run the check to refresh it now. Otherwise Lockstep refreshes it within an hour.`;
  }
  if (stacks.some(needsRetry)) {
    return `The plan is incomplete until the errors are gone. Lockstep plans it again by itself, or at once if you comment ${command('plan')}.`;
  }
  if (errors.length > 0 || stacks.some(hasFailed)) {
    return `The plan is incomplete until the errors are gone. Push a fix, or comment ${command('plan')} to try again.`;
  }
  if (stacks.length === 0 && warnings.length > 0) return 'Merging changes nothing in any cluster.';
  if (stacks.length === 0) return 'This change touches no stack, so there is nothing to apply.';
  const changes = visibleChanges(stacks);
  if (changes.length === 0) return stacks.some(isExcused) ? '' : 'The cluster already matches.';

  const dangerous = changes.filter(({ change }) => isDangerous(change));
  const restarts = changes.filter(({ change }) => change.restartsPods).length;
  const [drift, backlog] = [causedBy('drift', changes).length, causedBy('backlog', changes).length];
  const sentences = [
    dangerous.length > 0 && `**${describeDanger(dangerous)}**`,
    !changes.some(({ change }) => ['delete', 'replace'].includes(change.action)) && 'Nothing is deleted or replaced.',
    restarts > 0 && `Pods restart in ${count(restarts, 'workload')}.`,
    drift > 0 && `${count(drift, 'change reverts', 'changes revert')} drift.`,
    backlog > 0 && `${count(backlog, 'change comes', 'changes come')} from earlier merges.`,
  ];
  return sentences.filter(Boolean).join(' ');
}

function describeDanger(dangerous: readonly StackChange[]): string {
  const { delete: deleted = 0, replace: replaced = 0 } = countsOf(dangerous);
  if (deleted === 0) return `Replaces ${count(replaced, 'object')}.`;
  return `Deletes ${count(deleted, 'object')}${replaced > 0 ? ` and replaces ${number(replaced)}` : ''}.`;
}
