import * as z from 'zod';

/** A change to what lockstep.yaml holds back, forbids or grants. */
export const controlChange = z.object({
  of: z.enum(['stack', 'freeze', 'policy']),
  /** For a freeze, its reason. */
  name: z.string(),
  event: z.enum(['added', 'changed', 'removed', 'retired']),
  /** The stack whose place this one takes, as in a rename. */
  replaces: z.string().optional(),
  /** A value is absent where the key is not set. */
  keys: z.array(z.object({ key: z.string(), before: z.string().optional(), after: z.string().optional() })),
});
export type ControlChange = z.infer<typeof controlChange>;
