import * as z from 'zod';
import { place, problem } from './errors.ts';
import type { Json } from './json.ts';
import { objectId } from './object.ts';

/** Stands in a plan for a secret value. */
export const hiddenValue = '(sensitive)';
/** Stands in a plan for what the server picks only on a real write, such as a node port. */
export const unknownValue = '(known after apply)';

const json = z.custom<Json>();

/** A map's key, or a list's item: by what it is matched on (`web`, `80/TCP`), else by position. */
export const pathStep = z.union([z.string(), z.number(), z.object({ item: z.string() })]);
export type PathStep = z.infer<typeof pathStep>;

/**
 * `edit`: the change that is being planned. `drift`: the cluster moved away from what was applied.
 * `backlog`: an earlier merge that is not applied yet.
 */
const cause = z.enum(['edit', 'drift', 'backlog']);

const fieldChange = z.object({
  path: z.array(pathStep),
  /** Absent when the field is added. */
  before: json.optional(),
  /** Absent when the field is removed. */
  after: json.optional(),
  /** The list's items change places. `before` and `after` then hold their names, in order. */
  reordered: z.literal(true).optional(),
  /** Another field manager set the value that is now overwritten or removed. */
  takenFrom: z.object({ manager: z.string(), at: z.string().optional() }).optional(),
  /** Present where a pull request edits the object, and this field would change without it. */
  cause: cause.optional(),
});
export type FieldChange = z.infer<typeof fieldChange>;

export const action = z.enum(['create', 'update', 'replace', 'delete', 'adopt', 'forget', 'unchanged']);
export type Action = z.infer<typeof action>;

/** What a plan does to one object. It is masked as it is built, so all of it may be shown and stored. */
export const change = z.object({
  ...objectId.shape,
  action,
  /** Of the live object, if there is one. */
  uid: z.string().optional(),
  /** Absent when unchanged. */
  cause: cause.optional(),
  /** A create holds the new object's top-level fields, and a delete the old one's. */
  fields: z.array(fieldChange),
  source: place.optional(),
  /** Sentences for the reviewer: why it is forgotten, why it could not be checked yet. */
  notes: z.array(z.string()),
  /** Sentences that deserve attention: a deprecation, another tool's claim. */
  warnings: z.array(z.string()),
  /** Sentences that say why it deserves a second look. Absent for a routine change. */
  risks: z.array(z.string()).optional(),
  restartsPods: z.literal(true).optional(),
  /** The stack that owns the object until this change is applied. */
  movesFrom: z.string().optional(),
  /** A delete or replace that is held unless someone saw it. */
  needsApproval: z.literal(true).optional(),
  /** The dependents or contents that are deleted with it. */
  takesAlong: z.array(z.object({ kind: z.string(), count: z.number() })).optional(),
  /** On the create of a generated ConfigMap or Secret: the name it takes over from. `fields` compares the two. */
  predecessor: z.string().optional(),
  /** On the delete of that older object: the new name. Reports show the pair as one diff. */
  successor: z.string().optional(),
});
export type Change = z.infer<typeof change>;

export const pause = z.object({
  by: z.string(),
  reason: z.string(),
  at: z.string(),
  /** When it ends by itself. */
  until: z.string().optional(),
  /** Made by a CLI apply, to keep the service from undoing it. It does not stop the next CLI apply. */
  hotfix: z.literal(true).optional(),
});
export type Pause = z.infer<typeof pause>;

export const stackPlan = z.object({
  name: z.string(),
  cluster: z.string(),
  changes: z.array(change),
  errors: z.array(problem),
  warnings: z.array(z.string()),
  pause: pause.optional(),
  /** The gates that would hold the stack if this plan were merged or applied now, each with a sentence that says why. */
  holds: z.array(z.object({ gate: z.string(), reason: z.string() })).optional(),
  /** The errors are only that the cluster could not be reached or refused the credential. */
  unreachable: z.literal(true).optional(),
  /** An error is transient, so another attempt may succeed although nothing was pushed. */
  retryable: z.literal(true).optional(),
});
export type StackPlan = z.infer<typeof stackPlan>;

export function hasChanges({ changes }: Pick<StackPlan, 'changes'>): boolean {
  return changes.some(({ action }) => action !== 'unchanged');
}

/** The stacks from which a plan takes objects over. */
export function oldOwnersIn({ changes }: Pick<StackPlan, 'changes'>): string[] {
  return [...new Set(changes.flatMap(({ movesFrom }) => movesFrom ?? []))];
}

export function countActions(changes: readonly Pick<Change, 'action'>[]): Partial<Record<Action, number>> {
  const counts: Partial<Record<Action, number>> = {};
  for (const { action } of changes) counts[action] = (counts[action] ?? 0) + 1;
  return counts;
}

export function emptyPlan({ name, cluster }: Pick<StackPlan, 'name' | 'cluster'>): StackPlan {
  return { name, cluster, changes: [], errors: [], warnings: [] };
}

/** Whether a change overwrites and removes nothing, and its Namespace is created by one of the others. */
export function addsInNewNamespace(
  { namespace, fields }: Pick<Change, 'namespace' | 'fields'>,
  others: Change[],
): boolean {
  const isNew = others.some(
    ({ kind, name, action }) => kind === 'Namespace' && name === namespace && action === 'create',
  );
  return isNew && fields.every(({ before }) => before === undefined);
}
