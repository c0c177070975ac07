import * as z from 'zod';
import { stackEvent } from '../model/notification.ts';
import { Codec } from './codec.ts';

/** What the receivers have been told of one stack, so that they are told only what is new. */
const notified = z.object({
  /** How many events there have been. Each takes its id from its number. */
  count: z.number(),
  /** Identifies the last run that was looked at. */
  run: z.string().optional(),
  /** One key for each event of the commits that the stack is at or waits for. */
  keys: z.array(z.string()),
  /** The failure that no `recovered` has ended yet. `degraded` is what the drift check found, after a run that went well. */
  trouble: z.enum(['failed', 'unhealthy', 'degraded']).optional(),
  /** The keys of the objects that had drifted at the last check, apart from those that were to be corrected. */
  drifted: z.array(z.string()).optional(),
  /** When the last correction that was looked at began, and whether it failed. */
  correction: z.string().optional(),
  isUncorrected: z.literal(true).optional(),
});
export type Notified = z.infer<typeof notified>;

export const notifiedCodec = new Codec({ schema: notified, remedy: 'Delete it.' });

export const outboxCodec = new Codec({ schema: stackEvent, remedy: 'Delete it.' });
