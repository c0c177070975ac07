import * as z from 'zod';
import { objectId } from '../model/object.ts';
import { Codec, recomputable } from './codec.ts';

const secretFields = recomputable(z.array(z.array(z.string())));

const entry = z.object({
  ...objectId.shape,
  uid: z.string(),
  /** As last applied. It must outlast the manifest that said it. */
  prune: z.enum(['keep', 'allow']).optional(),
  /** Of the manifest as sent, and of the live fields that Lockstep manages. Both leave out secret values. */
  digests: recomputable(z.object({ manifest: z.string(), live: z.string() })),
  generatedFrom: recomputable(z.string()),
  /** Patterns of the fields in which the live object holds a secret value. Every plan masks them. */
  secretFields,
  /** The stack that declares it now. The entry stays until that stack has adopted it. */
  movingTo: recomputable(z.string()),
  /** For a hook: the round and phase in which it was written. */
  hookRun: recomputable(z.string()),
  /** Present from a write until the object is seen healthy. After `suspended`, its time starts again. */
  rollout: recomputable(
    z.object({ since: z.number(), failed: z.literal(true).optional(), suspended: z.literal(true).optional() }),
  ),
});
export type InventoryEntry = z.infer<typeof entry>;

const pending = z.object({
  ...objectId.shape,
  /** When the last request for this object must have landed. Only a read begun after it clears the entry. */
  horizon: z.number(),
  /** Where the write may have put a secret value. */
  secretFields,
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
  /** Without this, `secretFields` holds only what was decrypted, and not what a `sensitive` rule named. */
  tracksRules: recomputable(z.literal(true)),
});
export type StackState = z.infer<typeof stackState>;

export const stateCodec = new Codec({
  schema: stackState,
  storedAs: { 'objects.secretFields': 'decrypted' },
  remedy: 'Restore an earlier version of it, or run `lockstep state rebuild`.',
});

export function newOwnersIn(state: StackState | undefined): string[] {
  return [...new Set(state?.objects.flatMap(({ movingTo }) => movingTo ?? []))].sort();
}

/** The stacks that have yet to adopt an object of one stack. It is an index, so that nobody reads every state to find them. */
export const handoverCodec = new Codec({
  schema: z.object({ to: z.array(z.string()) }),
  remedy: "Delete it. The stack's next apply writes it again.",
});
