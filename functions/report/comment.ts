import type { PullRequestPlan } from '../model/pull-request-plan.ts';
import type { DestructiveChange, StackStatus } from '../model/run.ts';
import { type Block, fold, frameBytes, page, type Section, share } from './markdown/fit.ts';
import { progressSection } from './markdown/progress.ts';
import { conclusionOf, pullRequestPlanSection } from './markdown/pull-request-plan.ts';
import { marker } from './markdown/syntax.ts';
import { type StackChange, visibleChanges } from './outline.ts';
import { progressTitle } from './status.ts';
import { productName } from './text.ts';

export interface CommentInput {
  /** Absent when the pull request was merged before its last commit was planned. */
  plan?: PullRequestPlan;
  /** Given once the pull request is merged. */
  statuses?: readonly StackStatus[];
  deployment?: string;
  /** The `lockstep show` command line that prints the stored plan whole. */
  showCommand: string;
}

/** What the comment's body starts with. */
export function commentMarker(deployment?: string): string {
  return marker('comment', [deployment]);
}

export function pullRequestComment(input: CommentInput): string {
  return compose(input).text;
}

/** What merging approves: the deletes and replaces that the pull request causes, and that its comment names. */
export function shownDestructiveChanges(input: CommentInput): StackChange[] {
  const named = new Set(compose(input).named);
  const stacks = input.plan?.outcome === 'planned' ? input.plan.stacks : [];
  return visibleChanges(stacks).filter(({ change }) => change.cause === 'edit' && named.has(change));
}

/** What `/lockstep apply` may approve: the held deletes and replaces that the comment names. */
export function shownHolds(input: CommentInput): { stack: string; held: DestructiveChange }[] {
  const named = new Set(compose(input).named);
  return (input.statuses ?? []).flatMap((one) =>
    'run' in one ? one.run.held.filter((held) => named.has(held)).map((held) => ({ stack: one.stack, held })) : [],
  );
}

function compose({ plan, statuses, deployment, showCommand }: CommentInput): Block {
  const heading = (title: string) => `${commentMarker(deployment)}\n### ${productName(deployment)}: ${title}`;
  if (plan && !statuses) {
    const body = { section: pullRequestPlanSection(plan), rank: 0, floor: 0 };
    return page(share([heading(conclusionOf(plan).title), body]), showCommand);
  }
  const parts = [
    heading(progressTitle(statuses ?? [])),
    { section: progressSection(statuses ?? [], 'comment'), rank: 0, floor: 0 },
    '---',
    plan?.outcome === 'planned'
      ? { section: folded(plan), rank: 1, floor: 8000 }
      : 'This pull request was merged before its last commit was planned, so it approved no delete or replace.',
  ];
  return page(share(parts), showCommand);
}

function folded(plan: PullRequestPlan): Section {
  const section = pullRequestPlanSection(plan);
  return (room) => fold(`<b>The plan as it was reviewed:</b> ${conclusionOf(plan).title}`, section(room - frameBytes));
}
