import * as z from 'zod';
import { problem } from './errors.ts';
import { objectId } from './object.ts';
import { type Change, pathStep, stackPlan } from './plan.ts';

/** A field of a managed object that someone outside Git has set. Without a `path`, it is the whole object. */
export const touchedField = z.object({
  ...objectId.shape,
  path: z.array(pathStep).optional(),
  /** Absent if the field or the object was removed, which leaves no trace of who did it. */
  manager: z.string().optional(),
});
export type TouchedField = z.infer<typeof touchedField>;

/** What the drift check found in one stack. Its changes are only those that revert drift. */
export const stackDrift = stackPlan.extend({
  /** What a person has added to objects and Git does not declare. No apply removes it. */
  additions: z.array(touchedField).optional(),
  /** With `drift: correct`: the keys of the objects that are to be reverted, or else why none is. */
  correcting: z.array(z.string()).optional(),
  hold: z.string().optional(),
  /** The fields that keep coming back. Their objects are no longer reverted. */
  fights: z.array(touchedField).optional(),
});
export type StackDrift = z.infer<typeof stackDrift>;

/** What came of one request to revert a stack's drift. */
export const correctionResult = z.object({
  startedAt: z.string(),
  /** Why the correction was not tried. The result then has no commit and no cluster. */
  hold: z.string().optional(),
  commit: z.string().optional(),
  cluster: z.string().optional(),
  reverted: z.array(touchedField),
  errors: z.array(problem),
  /** How many drifted objects the correction did not revert. */
  left: z.number(),
  /** The gates that an override took it past. */
  passed: z.array(z.string()).optional(),
});
export type CorrectionResult = z.infer<typeof correctionResult>;

/** What a change that reverts drift puts back. */
export function touchedFields({ group, kind, namespace, name, action, fields }: Change): TouchedField[] {
  const id = { group, kind, namespace, name };
  if (action === 'create' || fields.length === 0) return [id];
  return fields.map(({ path, takenFrom }) => ({ ...id, path, manager: takenFrom?.manager }));
}
