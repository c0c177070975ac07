import type { Place, Problem } from '../model/errors.ts';
import { groupsOf } from '../model/group-by.ts';
import type { PullRequestPlan } from '../model/pull-request-plan.ts';
import type { StackStatus } from '../model/run.ts';
import type { DeploymentStatus } from '../ports/forge.ts';
import { page, share } from './markdown/fit.ts';
import { hasFailed } from './markdown/plan.ts';
import { progressSection } from './markdown/progress.ts';
import { conclusionOf, type PlanConclusion, pullRequestPlanSection } from './markdown/pull-request-plan.ts';
import { code, prose } from './markdown/syntax.ts';
import { anyIs, byUrgency, progressTitle } from './status.ts';
import { clip, few, productName, time } from './text.ts';
import { headlineOf, wordingOf } from './wording.ts';

type Annotation = Place & Problem;

export interface Check {
  /** Absent while the work goes on. */
  conclusion?: PlanConclusion['conclusion'] | 'neutral';
  title: string;
  summary: string;
  annotations: Annotation[];
}

/** Fixed, so that branch protection can require it. */
export function checkName(deployment?: string): string {
  return productName(deployment);
}

/** The summary holds the plan too, because a merge queue's commit has no comment. */
export function planCheck(input: {
  plan: PullRequestPlan;
  /** Touched stacks on clusters that this deployment does not serve. */
  foreign?: readonly { name: string; cluster: string }[];
  /** Why the pull request's comment does not show this plan. */
  commentRefusal?: string;
  showCommand: string;
}): Required<Check> {
  const { plan, foreign = [], commentRefusal, showCommand } = input;
  // By cluster, so that a mistyped one is not lost among many stacks.
  const clusters = groupsOf(foreign, ({ cluster }) => cluster);
  const left = few(
    clusters,
    20,
    (stacks) => `${few(stacks, 5, ({ name }) => code(name))} on ${code(stacks[0].cluster)}`,
  );
  const body = share([
    commentRefusal
      ? `**Lockstep could not comment, so merging approves no delete or replace that only this check shows.** If the conversation is locked, unlock it and run this check again. ${prose(commentRefusal)}`
      : '',
    { section: pullRequestPlanSection(plan), rank: 0, floor: 0 },
    foreign.length > 0 ? `Left to other deployments, as this one does not serve their clusters: ${left}.` : '',
  ]);
  const errors =
    plan.outcome === 'planned' ? [plan, ...plan.stacks.filter(hasFailed)].flatMap(({ errors }) => errors) : [];
  return {
    ...conclusionOf(plan),
    summary: page(body, showCommand).text,
    annotations: annotate(errors),
  };
}

export function delayedCheck(cause: string | undefined, retryAt: number): Pick<Check, 'title' | 'summary'> {
  const why = prose(cause ?? "The cause is in Lockstep's logs.");
  const next = `Lockstep tries again at ${time(new Date(retryAt).toISOString())}.`;
  return { title: 'Planning is delayed', summary: `Lockstep could not finish this plan. ${why}\n\n${next}` };
}

/** `named` holds the held deletes and replaces that the summary names, which is all that its button may approve. */
export function applyCheck({ statuses }: { statuses: readonly StackStatus[] }): Check & { named: readonly object[] } {
  const { text, named = [] } = page(progressSection(statuses, 'button'), 'lockstep plan');
  return {
    named,
    ...conclude(statuses),
    title: progressTitle(statuses),
    summary: text || 'This commit touches no stack.',
    annotations: annotate(statuses.flatMap((one) => ('run' in one ? one.run.errors : []))),
  };
}

/** For the stacks of one cluster at one commit. */
export function deploymentStatus(statuses: readonly StackStatus[]): DeploymentStatus {
  const [worst] = byUrgency(statuses).map(headlineOf);
  const names = statuses.flatMap((status) => (headlineOf(status) === worst ? status.stack : []));
  const description = [progressTitle(statuses), few(names, 3, String)].filter(Boolean).join(': ');
  return { state: deploymentState(statuses), description: clip(description, 140) };
}

function conclude(statuses: readonly StackStatus[]): Pick<Check, 'conclusion'> {
  const stages = new Set(statuses.map((status) => wordingOf(status).stage));
  if (stages.has('running')) return {};
  // GitHub shows buttons only on a finished check, so stacks that wait must not keep one open that needs a person.
  if (stages.has('failed')) return { conclusion: 'failure' };
  if (stages.has('needs a person')) return { conclusion: 'action_required' };
  if (stages.has('waiting')) return {};
  return { conclusion: stages.has('done') ? 'success' : 'neutral' };
}

function deploymentState(statuses: readonly StackStatus[]): DeploymentStatus['state'] {
  const stages = new Set(statuses.map((status) => wordingOf(status).stage));
  if (stages.has('failed')) return 'failure';
  if (anyIs(statuses, 'applying')) return 'in_progress';
  if (stages.has('running') || stages.has('needs a person') || stages.has('waiting')) return 'queued';
  return stages.has('done') ? 'success' : 'inactive';
}

/** An annotation is plain text of at most 64 KB. An error in a shared base is annotated once. */
function annotate(errors: readonly Problem[]): Annotation[] {
  return groupsOf(errors, ({ file, line, message }) => JSON.stringify([file, line, message])).flatMap(
    ([{ file, line, message }]) => (file === undefined ? [] : { file, line, message: clip(message, 20_000) }),
  );
}
