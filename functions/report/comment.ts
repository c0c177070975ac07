import type { PullRequestPlan } from '../model/pull-request-plan.ts';
import { plannedStacks } from '../model/pull-request-plan.ts';
import type { DestructiveChange, StackStatus } from '../model/run.ts';
import { type Block, fold, frameBytes, page, type Section, share } from './markdown/fit.ts';
import { progressSection } from './markdown/progress.ts';
import { conclusionOf, pullRequestPlanSection } from './markdown/pull-request-plan.ts';
import { marker } from './markdown/syntax.ts';
import { type StackChange, visibleChanges } from './outline.ts';
import { progressTitle } from './status.ts';
import { productName } from './text.ts';

interface CommentInput {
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

interface Comment {
  body: string;
  /** What merging approves: the deletes and replaces that the pull request causes, and that the body names. */
  destructiveChanges: StackChange[];
  /** What `/lockstep apply` may approve: the held deletes and replaces that the body names. */
  holds: DestructiveChange[];
}

export function pullRequestComment(input: CommentInput): Comment {
  const block = compose(input);
  const named = new Set(block.named);
  const stacks = plannedStacks(input.plan);
  const held = input.statuses?.flatMap((status) => ('run' in status ? status.run.held : [])) ?? [];
  return {
    body: block.text,
    destructiveChanges: visibleChanges(stacks).filter(({ change }) => change.cause === 'edit' && named.has(change)),
    holds: held.filter((each) => named.has(each)),
  };
}

/** For a merged pull request whose commit Lockstep has not seen on the branch. */
export function unseenMergeComment({ plan, deployment, showCommand }: CommentInput): string {
  const parts = [
    headingOf('Merge not found on the branch', deployment),
    "Lockstep cannot tell what was applied of this pull request. A force-push may have dropped or rewritten its commit. The checks on the branch's newest commits say what is applied.",
    ...(plan ? ['---', { section: folded(plan), rank: 0, floor: 0 }] : []),
  ];
  return page(share(parts), showCommand).text;
}

function compose({ plan, statuses, deployment, showCommand }: CommentInput): Block {
  if (plan && !statuses) {
    const body = { section: pullRequestPlanSection(plan), rank: 0, floor: 0 };
    return page(share([headingOf(conclusionOf(plan).title, deployment), body]), showCommand);
  }
  const parts = [
    headingOf(progressTitle(statuses ?? []), deployment),
    { section: progressSection(statuses ?? [], 'comment'), rank: 0, floor: 0 },
    '---',
    plan?.outcome === 'planned'
      ? { section: folded(plan), rank: 1, floor: 8000 }
      : 'This pull request was merged before its last commit was planned, so it approved no delete or replace.',
  ];
  return page(share(parts), showCommand);
}

function headingOf(title: string, deployment: string | undefined): string {
  return `${commentMarker(deployment)}\n### ${productName(deployment)}: ${title}`;
}

function folded(plan: PullRequestPlan): Section {
  const section = pullRequestPlanSection(plan);
  return (room) => fold(`<b>The plan as it was reviewed:</b> ${conclusionOf(plan).title}`, section(room - frameBytes));
}
