import * as z from 'zod';
import { controlChange } from './control-change.ts';
import { problem } from './errors.ts';
import { stackPlan } from './plan.ts';

/** What Lockstep found on one commit of a pull request or of a merge queue. */
export const pullRequestPlan = z.discriminatedUnion('outcome', [
  z.object({
    outcome: z.literal('planned'),
    head: z.string(),
    /** The tip of the base branch that the head was merged into. */
    base: z.string(),
    /** The stacks that it touches. An error in an `optional` one that is `unreachable` does not fail the check. */
    stacks: z.array(
      stackPlan.extend({ optional: z.literal(true).optional(), apply: z.enum(['auto', 'manual', 'off']).optional() }),
    ),
    /** Those of no single stack, such as a mistake in lockstep.yaml. */
    errors: z.array(problem),
    warnings: z.array(z.string()),
    controls: z.array(controlChange).optional(),
    /** A later merge changed the inputs of these stacks, and this plan has not been made again yet. */
    outOfDate: z.literal(true).optional(),
    /** When a freeze or a pause of these stacks next begins or ends. */
    holdsChangeAt: z.number().optional(),
  }),
  z.object({ outcome: z.literal('conflict'), head: z.string(), base: z.string(), paths: z.array(z.string()) }),
  /** From a fork, and no writer has asked for a plan of this commit. */
  z.object({ outcome: z.literal('fork'), head: z.string() }),
]);
export type PullRequestPlan = z.infer<typeof pullRequestPlan>;

export function plannedStacks(plan: PullRequestPlan | undefined) {
  return plan?.outcome === 'planned' ? plan.stacks : [];
}
