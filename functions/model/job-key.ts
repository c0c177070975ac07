import * as z from 'zod';

/** What a job looks at. It names no action: the worker asks what is true now, so repeats and reordering are harmless. */
export const jobKey = z.discriminatedUnion('kind', [
  /** `replan`: a person asked for a new plan although nothing was pushed. */
  z.object({ kind: z.literal('pull'), number: z.number(), replan: z.literal(true).optional() }),
  z.object({
    kind: z.literal('comment'),
    number: z.number(),
    commentId: z.number(),
    onIssue: z.literal(true).optional(),
  }),
  z.object({ kind: z.literal('merge-group'), commit: z.string(), base: z.string() }),
  /** A commit of the branch, whose check and deployments report its apply. `rerun`: a person asked to retry. */
  z.object({ kind: z.literal('commit'), commit: z.string(), rerun: z.literal(true).optional() }),
  /** Someone asked to run all checks of a commit again. */
  z.object({ kind: z.literal('suite'), commit: z.string() }),
  z.object({ kind: z.literal('button'), commit: z.string(), checkRunId: z.number(), login: z.string() }),
  z.object({ kind: z.literal('dashboard') }),
  z.object({ kind: z.literal('branch') }),
  /** A push to the branch whose commits GitHub may have linked to their pull request late. */
  z.object({ kind: z.literal('push'), sequence: z.number() }),
  z.object({ kind: z.literal('stack'), stack: z.string() }),
  z.object({ kind: z.literal('correction'), stack: z.string() }),
  z.object({ kind: z.literal('drift'), cluster: z.string() }),
  z.object({ kind: z.literal('notify'), receiver: z.string() }),
]);
export type JobKey = z.infer<typeof jobKey>;

/** Drops a person's request to run again, which is carried out once and not at each later requeue. */
export function withoutRerun(key: JobKey): JobKey {
  if (key.kind === 'pull') return { kind: 'pull', number: key.number };
  return key.kind === 'commit' ? { kind: 'commit', commit: key.commit } : key;
}

export function stackKeys(stacks: string[]): JobKey[] {
  return stacks.map((stack) => ({ kind: 'stack', stack }));
}
