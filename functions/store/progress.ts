import * as z from 'zod';
import { touchedField } from '../model/drift.ts';
import { objectId } from '../model/object.ts';
import { action, pause } from '../model/plan.ts';
import type { Pin } from '../model/run.ts';
import { destructiveChange, hold, type PushRef, pin, pushRef, run } from '../model/run.ts';
import { Codec, recomputable } from './codec.ts';

const heldPush = pushRef.extend({ hold });
export type HeldPush = z.infer<typeof heldPush>;

/** How far the service has brought one stack along the branch. */
const stackProgress = z.object({
  /** The newest commit that was started. Its run covers every push since the sequence `after`. */
  last: pushRef
    .extend({
      after: z.number(),
      run,
      retryAt: z.string().optional(),
      /** The start of the run under which history has the latest attempt. */
      recordedAs: recomputable(z.string()),
      /** A rollback has undone it, so it counts as started again only once it has passed the gates again. */
      isUndone: z.literal(true).optional(),
    })
    .optional(),
  /** The rollback that the stack's pin asked for. It stands in for `last` until the pin ends. */
  rollback: z.object({ pin, run, retryAt: z.string().optional(), recordedAs: recomputable(z.string()) }).optional(),
  /** The time of the last resume that a run has followed. */
  resumedAt: recomputable(z.string()),
  /** The newest commit that was applied whole, with every object healthy or of unknown health. */
  finished: pushRef.extend({ run }).optional(),
  next: recomputable(heldPush),
  /** The older commit that a manual stack was asked to apply, while a gate holds that too. */
  beforeNext: recomputable(heldPush),
  /** Runs that were not finished when a newer commit took over. */
  superseded: recomputable(z.array(z.object({ after: z.number(), upTo: z.number(), by: z.string() }))),
  /** The finished runs before the last, so that a report which is written late tells of its own. */
  earlier: recomputable(z.array(z.object({ after: z.number(), upTo: z.number(), run }))),
});
export type StackProgress = z.infer<typeof stackProgress>;

/** The push whose commit the service has last brought the stack to, wholly or in part. */
export function appliedPush({ rollback, last, finished }: StackProgress): PushRef | undefined {
  return rollback?.pin ?? (last?.isUndone ? finished : last);
}

export const progressCodec = new Codec({
  schema: stackProgress,
  storedAs: { 'last.sequence': 'serial', 'finished.sequence': 'serial', 'next.sequence': 'serial' },
  remedy: 'Delete it. The next apply writes it again.',
});

/** A person's approval of a commit for a stack, with the deletes and replaces that they were shown. */
export const approval = pushRef.extend({
  destructiveChanges: z.array(destructiveChange),
  by: z.string().optional(),
  /** It also lets this commit pass a freeze and `dependsOn`. */
  override: z.object({ by: z.string(), reason: z.string(), at: z.string().optional() }).optional(),
});
export type Approval = z.infer<typeof approval>;

export const approvalCodec = new Codec({
  schema: approval,
  storedAs: { sequence: 'serial', destructiveChanges: 'destructions' },
  remedy: 'Delete it, and give the command again.',
});

/** What people and `onFailure` have done to a stack outside Git, apart from pausing it. */
const interventions = z.object({
  pin: pin.optional(),
  resumed: z.object({ by: z.string(), at: z.string() }).optional(),
  /** The sequence of the last commit that `onFailure` rolled back. It never rolls one back twice. */
  lastFailed: z.number().optional(),
});
export type Interventions = z.infer<typeof interventions>;

export const interventionsCodec = new Codec({
  schema: interventions,
  remedy: 'Delete it. A stack that was rolled back then returns to the branch.',
});

/** A pin ends for good once a newer commit has started. */
export function pinInForce({ pin }: Interventions = {}, { last }: StackProgress = {}): Pin | undefined {
  return pin && (last?.sequence ?? 0) <= pin.over.sequence ? pin : undefined;
}

export const pauseCodec = new Codec({ schema: pause, remedy: 'Run `lockstep pause` again, or delete it to resume.' });

const historyEntry = run.extend({
  /** Present if the run only reverted drift. It then says nothing of how its commit was rolled out. */
  correction: z.object({ reverted: z.array(touchedField), isAutomatic: z.literal(true).optional() }).optional(),
  changes: z.array(
    z.object({ ...objectId.shape, action, result: z.enum(['applied', 'failed', 'held', 'skipped', 'unknown']) }),
  ),
});
export type HistoryEntry = z.infer<typeof historyEntry>;

export const historyCodec = new Codec({
  schema: historyEntry,
  remedy: 'Restore an earlier version of it, or delete it.',
});
