import type { PullRequestPlan } from '../../model/pull-request-plan.ts';
import { plannedStacks } from '../../model/pull-request-plan.ts';
import { needsRetry } from '../../report/markdown/plan.ts';
import { causedBy, visibleChanges } from '../../report/outline.ts';
import type { Push } from '../../store/branch.ts';
import type { PullRecord } from '../../store/reports.ts';

const replanAfterMs = { backlog: 2 * 60_000, outOfDate: 60 * 60_000 };

/** `new`: it was pushed to or asked for. `stale`: a merge has changed its inputs. `retry`: it met a transient error. */
export type PlanReason = 'new' | 'stale' | 'expired' | 'retry';

/** Why an open pull request must be planned now, if it must. */
export function whyPlan(
  record: PullRecord,
  facts: { head: string; pushes: Push[]; now: number },
): PlanReason | undefined {
  const { plan, openCheck, replanAt } = record;
  if (openCheck || plan?.head !== facts.head) return 'new';
  if (isStale(record, facts.pushes)) return 'stale';
  if (replanAt && replanAt <= facts.now) return 'expired';
  return plannedStacks(plan).some(needsRetry) && !isOutOfDate(plan) ? 'retry' : undefined;
}

/** Whether a merge has changed the inputs of the plan's stacks, or let a stack use more files, since it was made. */
export function isStale({ plan, sequence = 0 }: PullRecord, pushes: Push[]): boolean {
  if (plan?.outcome !== 'planned' || plan.outOfDate) return false;
  const base = pushes.findLast(({ commit }) => commit === plan.base);
  const later = pushes.filter((push) => push.sequence > (base?.sequence ?? sequence));
  // It failed on the branch's own broken lockstep.yaml, so it waits for the merge that fixes that.
  if (base?.errors.length && plan.errors.length > 0) return later.some(({ errors }) => errors.length === 0);
  const names = new Set(plan.stacks.map(({ name }) => name));
  return later.some(({ stacks, reachesFurther }) => reachesFurther || stacks.some(({ name }) => names.has(name)));
}

/** How long until a plan expires. One that shows earlier merges is made once more, since they are being applied just then. */
export function lifetimeOf(plan: PullRequestPlan, reason: PlanReason, now: number): number | undefined {
  if (isOutOfDate(plan)) return replanAfterMs.outOfDate;
  const showsBacklog = causedBy('backlog', visibleChanges(plannedStacks(plan))).length > 0;
  if (showsBacklog && reason !== 'expired') return replanAfterMs.backlog;
  return plan.outcome === 'planned' && plan.holdsChangeAt ? Math.max(1, plan.holdsChangeAt - now) : undefined;
}

export function isOutOfDate(plan: PullRequestPlan): boolean {
  return plan.outcome === 'planned' && plan.outOfDate === true;
}
