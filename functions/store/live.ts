import * as z from 'zod';
import { health } from '../model/run.ts';
import { Codec } from './codec.ts';

/** What the cluster held of one stack when the drift check last read it. */
export const liveStack = z.object({
  name: z.string(),
  /** A stack that cannot be read keeps its last entry, so this can be older than the last check. */
  seenAt: z.string(),
  health,
  /** Names the first object that is not healthy, and says why. */
  reason: z.string().optional(),
  /** The images of its workloads, sorted. */
  images: z.array(z.string()),
  /** How many of its objects have drifted. */
  drift: z.number(),
});
export type LiveStack = z.infer<typeof liveStack>;

/** One document for each cluster, under `encodeURIComponent(cluster)`, so that a report of all stacks takes few reads. */
export const liveCodec = new Codec({
  schema: z.object({ stacks: z.array(liveStack) }),
  remedy: 'Delete it. The next drift check writes it again.',
});
