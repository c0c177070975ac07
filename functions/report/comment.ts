import type { Review } from '../model/pull-request-plan.ts';
import type { Destruction, Progress } from '../model/run.ts';
import { type Block, fold, frameBytes, page, type Section, share } from './markdown/fit.ts';
import { progressSection } from './markdown/progress.ts';
import { reviewSection, verdictOf } from './markdown/pull-request-plan.ts';
import { marker } from './markdown/syntax.ts';
import { type StackChange, visibleChanges } from './outline.ts';
import { progressTitle } from './status.ts';
import { productName } from './text.ts';

export interface CommentInput {
  /** Absent when the pull request was merged before its last commit was planned. */
  review?: Review;
  /** Given once the pull request is merged. */
  progress?: readonly Progress[];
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
export function shownDestructions(input: CommentInput): StackChange[] {
  const named = new Set(compose(input).named);
  const stacks = input.review?.outcome === 'planned' ? input.review.stacks : [];
  return visibleChanges(stacks).filter(({ change }) => change.cause === 'edit' && named.has(change));
}

/** What `/lockstep apply` may release: the held deletes and replaces that the comment names. */
export function shownHolds(input: CommentInput): { stack: string; held: Destruction }[] {
  const named = new Set(compose(input).named);
  return (input.progress ?? []).flatMap((one) =>
    'run' in one ? one.run.held.filter((held) => named.has(held)).map((held) => ({ stack: one.stack, held })) : [],
  );
}

function compose({ review, progress, deployment, showCommand }: CommentInput): Block {
  const heading = (title: string) => `${commentMarker(deployment)}\n### ${productName(deployment)}: ${title}`;
  if (review && !progress) {
    const body = { section: reviewSection(review), rank: 0, floor: 0 };
    return page(share([heading(verdictOf(review).title), body]), showCommand);
  }
  const parts = [
    heading(progressTitle(progress ?? [])),
    { section: progressSection(progress ?? [], 'comment'), rank: 0, floor: 0 },
    '---',
    review?.outcome === 'planned'
      ? { section: folded(review), rank: 1, floor: 8000 }
      : 'This pull request was merged before its last commit was planned, so it approved no delete or replace.',
  ];
  return page(share(parts), showCommand);
}

function folded(review: Review): Section {
  const section = reviewSection(review);
  return (room) => fold(`<b>The plan as it was reviewed:</b> ${verdictOf(review).title}`, section(room - frameBytes));
}
