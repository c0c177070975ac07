import * as z from 'zod';
import { objectId } from '../model/object.ts';
import { action, pause } from '../model/plan.ts';
import { destructiveChange, hold, pushRef, run } from '../model/run.ts';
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
    })
    .optional(),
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

export const progressCodec = new Codec({
  schema: stackProgress,
  storedAs: { 'last.sequence': 'serial', 'finished.sequence': 'serial', 'next.sequence': 'serial' },
  remedy: 'Delete it. The next apply writes it again.',
});

/** A person's approval of a commit for a stack, with the deletes and replaces that they were shown. */
export const approval = pushRef.extend({ destructiveChanges: z.array(destructiveChange) });
export type Approval = z.infer<typeof approval>;

export const approvalCodec = new Codec({
  schema: approval,
  storedAs: { sequence: 'serial', destructiveChanges: 'destructions' },
  remedy: 'Delete it, and give the command again.',
});

export const pauseCodec = new Codec({ schema: pause, remedy: 'Run `lockstep pause` again, or delete it to resume.' });

const historyEntry = run.extend({
  changes: z.array(
    z.object({ ...objectId.shape, action, result: z.enum(['applied', 'failed', 'held', 'skipped', 'unknown']) }),
  ),
});
export type HistoryEntry = z.infer<typeof historyEntry>;

export const historyCodec = new Codec({
  schema: historyEntry,
  remedy: 'Restore an earlier version of it, or delete it.',
});
