import * as z from 'zod';
import { problem } from '../model/errors.ts';
import type { JobKey } from '../model/job-key.ts';
import { pushRef } from '../model/run.ts';
import { Codec, recomputable } from './codec.ts';

const merge = z.object({
  commit: z.string(),
  author: z.string(),
  at: z.string(),
  pull: z
    .object({
      number: z.number(),
      head: z.string(),
      mergedAt: z.string(),
      mergedBy: z.string().optional(),
      /** If auto-merge or a merge queue merged it: when a person last decided that it should be merged. */
      decidedAt: z.string().optional(),
    })
    .optional(),
  /** The names of the stacks that it touched, as far as that is known. */
  stacks: z.array(z.string()),
});
export type Merge = z.infer<typeof merge>;

const [text, patterns] = [z.string().optional(), z.array(z.string()).optional()];
const storedFreeze = z.object({
  clusters: patterns,
  stacks: patterns,
  from: text,
  until: text,
  cron: text,
  duration: text,
  timeZone: text,
  reason: z.string(),
});

/** All that came onto the branch between two of Lockstep's reads of it. */
const push = pushRef.extend({
  /** The commit that it was compared with. */
  from: z.string().optional(),
  /** It is known to descend from that commit. */
  isFastForward: z.literal(true).optional(),
  /** `removedBy` is the later commit that took the stack out of lockstep.yaml. */
  stacks: z.array(
    z.object({
      name: z.string(),
      cluster: z.string(),
      removedBy: z.string().optional(),
      isRetired: z.literal(true).optional(),
    }),
  ),
  /** The freezes that it removed or changed. They go on holding older commits until approvers have agreed to that. */
  lifted: z.array(storedFreeze).optional(),
  /** A stack is new or has come to use more files, or the freezes have changed. So any earlier plan may be wrong. */
  reachesFurther: z.literal(true).optional(),
  merges: z.array(merge),
  /** What is wrong with lockstep.yaml at this commit. No stack is applied at it. */
  errors: z.array(problem),
});
export type Push = z.infer<typeof push>;

const branch = z.object({
  /** The tip when it was last looked at, and the last one whose lockstep.yaml could be read. */
  tip: z.string(),
  lastValidCommit: z.string().optional(),
  /** The digest of the input paths at `lastValidCommit`. */
  inputPaths: recomputable(z.string()),
  /** Whether lockstep.yaml asks for a dashboard. It is false only until the job that closes one is in the schedule. */
  dashboard: z.boolean().optional(),
  /** Those at `lastValidCommit`. They hold for every commit, and for the CLI too. */
  freezes: z.array(storedFreeze).optional(),
  /** By cluster, as of the last push. It only lets a plan in a terminal name them. */
  approvers: recomputable(z.record(z.string(), z.array(z.string()))),
  /** Oldest first. A stack belongs at the commit of the last push that touched it. */
  pushes: z.array(push),
  /** The sequence up to which the pushes' jobs are in the schedule. */
  dispatched: z.number(),
});
export type Branch = z.infer<typeof branch>;

export const branchCodec = new Codec({
  schema: branch,
  storedAs: {
    lastValidCommit: 'soundTip',
    inputPaths: 'footprints',
    pushes: 'batches',
    'pushes.sequence': 'serial',
    dispatched: 'announced',
  },
  parsesOnce: true,
  remedy: 'Delete it. Every stack is then applied at the tip.',
});

/** By stack, the paths outside which no change can touch it. Apart from the branch, as few merges change them. */
export const inputPathsCodec = new Codec({
  schema: z.object({ stacks: z.record(z.string(), z.array(z.string())) }),
  remedy: 'Delete it. The next merge writes it again.',
});

/** The stacks that it touched, and that are still declared. */
export function namesIn({ stacks }: Push): string[] {
  return stacks.flatMap(({ name, removedBy }) => (removedBy ? [] : name));
}

/** The push that brought a commit onto the branch. */
export function pushWith(branch: Branch | undefined, commit: string): Push | undefined {
  return branch?.pushes.findLast((push) => [push, ...push.merges].some((each) => each.commit === commit));
}

export function pushesOf(branch: Branch | undefined, stack: string): Push[] {
  return branch?.pushes.filter((push) => namesIn(push).includes(stack)) ?? [];
}

export function targetOf(branch: Branch | undefined, stack: string): Push | undefined {
  return pushesOf(branch, stack).at(-1);
}

export function isRetiredIn(push: Push | undefined, stack: string): boolean {
  return push?.stacks.some(({ name, isRetired }) => name === stack && isRetired) ?? false;
}

/** The target of every stack that is still declared, by its name. */
export function newestPushes(branch: Pick<Branch, 'pushes'> | undefined): Map<string, Push> {
  return new Map(branch?.pushes.flatMap((push) => namesIn(push).map((name) => [name, push])));
}

/** Whether a push was whole when a person wrote a command. Anyone can date a commit, so only GitHub's times count. */
export function wasPushedBy({ sequence, merges }: Push, time: string): boolean {
  // GitHub counts whole seconds.
  const isEarlier = (at: number) => at < Date.parse(time) + 1000;
  return (
    isEarlier(sequence) ||
    (merges.length > 0 && merges.every(({ pull }) => pull && isEarlier(Date.parse(pull.mergedAt))))
  );
}

/** The job that updates the dashboard, if there is one. */
export function dashboardKeys(branch: Branch | undefined): JobKey[] {
  return branch?.dashboard === undefined ? [] : [{ kind: 'dashboard' }];
}

/** Every cluster that a stack has been on, as far back as the pushes go. */
export function clustersOf(branch: Branch | undefined, stack: string): string[] {
  const entries = branch?.pushes.flatMap(({ stacks }) => stacks.filter(({ name }) => name === stack)) ?? [];
  return [...new Set(entries.map(({ cluster }) => cluster))];
}
