import * as z from 'zod';
import { Codec } from './codec.ts';

const declaredObject = z.object({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: z.object({ name: z.string(), namespace: z.string().optional() }),
});

/** By stack, which objects one commit declares, and nothing of their content. */
export const declaredObjectsCodec = new Codec({
  schema: z.object({
    commit: z.string(),
    /** When the oldest of them began to be rendered. */
    at: z.number(),
    stacks: z.record(z.string(), z.array(declaredObject)),
  }),
  remedy: 'Delete it.',
});
