import * as z from 'zod';
import { correctionResult } from '../model/drift.ts';
import { Codec } from './codec.ts';

/** A request to revert a stack's drift, under `STACK/COMMENT` or `STACK/drift-check`. It is deleted once it is answered. */
const correctionRequest = z.object({
  /** Absent if the drift check asks. */
  by: z.string().optional(),
  /** The reason that the person gave for passing a freeze. */
  override: z.string().optional(),
  /** The issue or pull request that gets the answer. */
  number: z.number().optional(),
  /** Stored before anyone is told, so that a failure to tell them repeats no write. */
  result: correctionResult.optional(),
});
export type CorrectionRequest = z.infer<typeof correctionRequest>;

export const correctionCodec = new Codec({ schema: correctionRequest, remedy: 'Delete it, and ask again.' });
