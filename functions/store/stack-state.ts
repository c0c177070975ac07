import * as z from 'zod';
import { objectId } from '../model/object.ts';
import { Codec, recomputable } from './codec.ts';

const entry = z.object({
  ...objectId.shape,
  uid: z.string(),
  /** As last applied. It must outlast the manifest that said it. */
  prune: z.enum(['keep', 'allow']).optional(),
  /** Of the manifest as sent, and of the live fields that Lockstep manages. Both leave out secret values. */
  digests: recomputable(z.object({ manifest: z.string(), live: z.string() })),
  generatedFrom: recomputable(z.string()),
  /** Patterns of the fields that were decrypted. They stay masked in the plan that drops them. */
  decrypted: recomputable(z.array(z.array(z.string()))),
  /** For a hook: the round and phase in which it was written. */
  hookRun: recomputable(z.string()),
  /** Present from a write until the object is seen healthy. */
  rollout: recomputable(z.object({ since: z.number(), failed: z.literal(true).optional() })),
});
export type InventoryEntry = z.infer<typeof entry>;

const pending = z.object({
  ...objectId.shape,
  /** When the last request for this object must have landed. Only a read begun after it clears the entry. */
  horizon: z.number(),
});
export type Pending = z.infer<typeof pending>;

/** The hooks' run for one output of the stack, with their manifests' digests and the phases that are done. */
const hookRound = z.object({
  id: z.string(),
  output: z.string(),
  manifests: z.array(z.string()),
  install: z.boolean(),
  done: z.array(z.string()),
});
export type HookRound = z.infer<typeof hookRound>;

const stackState = z.object({
  /** Together these tell a writer whether a write that lost its answer went through. */
  serial: z.number().catch(0),
  writer: z.string().catch(''),
  /** The value of the owner label on this stack's objects. */
  owner: z.string(),
  /** Set once the service manages the stack. */
  repository: z.string().optional(),
  cluster: z.object({ server: z.string(), uid: z.string().optional() }).optional(),
  objects: z.array(entry),
  pending: z.array(pending),
  hooks: recomputable(hookRound),
});
export type StackState = z.infer<typeof stackState>;

export const stateCodec = new Codec({
  schema: stackState,
  remedy: 'Restore an earlier version of it, or run `lockstep state rebuild`.',
});
