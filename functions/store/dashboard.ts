import * as z from 'zod';
import { Codec, recomputable } from './codec.ts';
import { liveStack } from './live.ts';
import { pendingApproval } from './reports.ts';

const reading = liveStack.omit({ drift: true });
export type Reading = z.infer<typeof reading>;

const dashboardRecord = z.object({
  issue: recomputable(z.number()),
  /** Of the issue's body as it was last written. */
  digest: recomputable(z.string()),
  /** Each update moves this on, and the next one waits while it lies too far ahead. */
  throttledUntil: recomputable(z.number()),
  pendingApprovals: z.array(pendingApproval).optional(),
  /** What the cluster held of the stacks that were applied after their last drift check. */
  readings: recomputable(z.array(reading)),
});
export type DashboardRecord = z.infer<typeof dashboardRecord>;

export const dashboardCodec = new Codec({ schema: dashboardRecord, remedy: 'Delete it. It is written again.' });
