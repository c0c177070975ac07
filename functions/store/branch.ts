import * as z from 'zod';
import { problem } from '../model/errors.ts';
import { Format, recomputable } from './codec.ts';

const merge = z.object({
  commit: z.string(),
  author: z.string(),
  at: z.string(),
  pull: z
    .object({ number: z.number(), head: z.string(), mergedAt: z.string(), mergedBy: z.string().optional() })
    .optional(),
  /** The names of the stacks that it touched, as far as that is known. */
  stacks: z.array(z.string()),
});
export type Merge = z.infer<typeof merge>;

/** One commit of the branch, and its place in the order in which Lockstep saw them. */
export const target = z.object({ serial: z.number(), commit: z.string() });
export type Target = z.infer<typeof target>;

/** All that came onto the branch between two looks at it. */
const batch = target.extend({
  /** The commit that it was compared with. */
  from: z.string().optional(),
  /** `removedBy` is the later commit that took the stack out of lockstep.yaml. */
  stacks: z.array(z.object({ name: z.string(), cluster: z.string(), removedBy: z.string().optional() })),
  /** A stack is new, or has come to use more files, so no earlier plan says whether it touches that stack. */
  reachesFurther: z.literal(true).optional(),
  merges: z.array(merge),
  /** What is wrong with lockstep.yaml at this commit. No stack is applied at it. */
  errors: z.array(problem),
});
export type Batch = z.infer<typeof batch>;

const branch = z.object({
  /** The tip when it was last looked at, and the last one whose lockstep.yaml could be read. */
  tip: z.string(),
  soundTip: z.string().optional(),
  /** The digest of the footprints that hold at `soundTip`. */
  footprints: recomputable(z.string()),
  /** Oldest first. A stack belongs at the commit of the last batch that touched it. */
  batches: z.array(batch),
  /** The serial up to which the batches' jobs are enqueued. */
  announced: z.number(),
});
export type Branch = z.infer<typeof branch>;

export const branchFormat = new Format({
  schema: branch,
  wayOut: 'Delete it. Every stack is then applied at the tip.',
});

/** By stack, the paths outside which no change can touch it. Apart from the branch, as few merges change them. */
export const footprintsFormat = new Format({
  schema: z.object({ stacks: z.record(z.string(), z.array(z.string())) }),
  wayOut: 'Delete it. The next merge writes it again.',
});

/** The stacks that it touched, and that are still declared. */
export function namesIn({ stacks }: Batch): string[] {
  return stacks.flatMap(({ name, removedBy }) => (removedBy ? [] : name));
}

/** The batch that brought a commit onto the branch. */
export function batchWith(branch: Branch | undefined, commit: string): Batch | undefined {
  return branch?.batches.findLast((batch) => [batch, ...batch.merges].some((each) => each.commit === commit));
}

export function batchesOf(branch: Branch | undefined, stack: string): Batch[] {
  return branch?.batches.filter((batch) => namesIn(batch).includes(stack)) ?? [];
}

export function targetOf(branch: Branch | undefined, stack: string): Batch | undefined {
  return batchesOf(branch, stack).at(-1);
}
