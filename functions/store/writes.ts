import * as z from 'zod';
import { Codec } from './codec.ts';

/** The writes to GitHub that all workers have reserved for one owner's repositories. */
const recentWrites = z.object({
  /** When each of the last minute was reserved. */
  times: z.array(z.number()),
  /** Until then a required check is waiting for its turn, and reports leave it the room. */
  checksFirstUntil: z.number().optional(),
});
export type RecentWrites = z.infer<typeof recentWrites>;

export const writesCodec = new Codec({ schema: recentWrites, remedy: 'Delete it.' });
