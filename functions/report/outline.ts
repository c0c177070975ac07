import { type Group, groupsOf } from '../model/group-by.ts';
import { formatJson } from '../model/json.ts';
import { keyOf } from '../model/object.ts';
import { type Action, type Change, countActions, type StackPlan } from '../model/plan.ts';
import { number } from './text.ts';

export type Cause = NonNullable<Change['cause']>;

export interface StackChange {
  stack: string;
  change: Change;
}

/** In the order in which they are counted and listed. */
const actions = ['create', 'update', 'adopt', 'forget', 'replace', 'delete'] as const satisfies Action[];
export const causes = ['edit', 'drift', 'backlog'] as const satisfies Cause[];

const pastTense = {
  create: 'created',
  update: 'updated',
  adopt: 'adopted',
  forget: 'forgotten',
  replace: 'replaced',
  delete: 'deleted',
};

/** A hook, or a generated object with a successor, is deleted as a matter of course. */
export function isDangerous({ needsApproval }: Change): boolean {
  return needsApproval === true;
}

/** What a reader is shown: nothing unchanged, and a generated object's old and new name as one update. */
export function visibleChanges(stacks: readonly StackPlan[]): StackChange[] {
  return stacks.flatMap(({ name: stack, changes }) => {
    const creates = new Map(changes.filter(({ action }) => action === 'create').map((c) => [keyOf(c), c]));
    const shownAs = new Map<Change, Change | undefined>();
    for (const old of changes) {
      if (old.action !== 'delete' || !old.successor || isDangerous(old)) continue;
      const next = creates.get(keyOf({ ...old, name: old.successor }));
      if (next?.predecessor === old.name) shownAs.set(old, undefined).set(next, { ...next, action: 'update' });
    }
    return changes.flatMap((planned) => {
      const change = shownAs.has(planned) ? shownAs.get(planned) : planned;
      return change && change.action !== 'unchanged' ? [{ stack, change }] : [];
    });
  });
}

/** An object whose fields change for several causes is listed under each, with the fields of that cause. */
export function causedBy(cause: Cause, changes: readonly StackChange[]): StackChange[] {
  return changes.flatMap((one) => {
    const { stack, change } = one;
    const isMain = (change.cause ?? 'edit') === cause;
    if (!change.fields.some((field) => field.cause)) return isMain ? one : [];
    const fields = change.fields.filter((field) => (field.cause ? field.cause === cause : isMain));
    if (fields.length === 0 && (!isMain || change.action === 'update')) return [];
    const restartsPods = fields.some(({ path }) => path[1] === 'template') ? change.restartsPods : undefined;
    const part = { ...change, fields, restartsPods };
    return { stack, change: isMain ? part : { ...part, cause, action: 'update', notes: [] } };
  });
}

/** Changes with the same risks, to objects that differ only in their stack and namespace. */
export type RiskGroup = Group<StackChange>;

export function groupRisks(changes: readonly StackChange[]): RiskGroup[] {
  return groupsOf(
    changes.filter(({ change }) => change.risks),
    ({ change: { group, kind, name, cause, risks } }) => formatJson([group, kind, name, cause, risks]),
  );
}

const readingOrder: Action[] = ['replace', 'update', 'adopt', 'create', 'forget', 'delete'];

/** Up to this many differently named objects with one update are still listed each by its own name. */
const mostNamedApart = 3;

/**
 * Gathers changes that differ only in their stack and namespace, and an update that many objects of one kind share.
 * Deletes come last: they are named elsewhere, so their diffs are the first to go when room is short.
 */
export function groupAlike(changes: readonly StackChange[]): Group<StackChange>[] {
  const likeness = ({ change: { name, namespace, uid, source, warnings, risks, ...rest } }: StackChange) =>
    formatJson(rest);
  const rank = ([{ change }]: Group<StackChange>) => readingOrder.indexOf(change.action);
  const groups = groupsOf(changes, likeness).flatMap((alike) => {
    const byName = groupsOf(alike, ({ change }) => change.name);
    return alike[0].change.action === 'update' && byName.length > mostNamedApart ? [alike] : byName;
  });
  return groups.sort((a, b) => rank(a) - rank(b));
}

export function countsOf(changes: readonly StackChange[]): Partial<Record<Action, number>> {
  return countActions(changes.map(({ change }) => change));
}

/** `1 to create, 2 to update` */
export function tally(changes: readonly StackChange[]): string {
  const counts = countsOf(changes);
  return actions.flatMap((action) => (counts[action] ? `${number(counts[action])} to ${action}` : [])).join(', ');
}

/** `1 created, 2 updated` */
export function tallyDone(counts: Partial<Record<Action, number>>): string {
  return actions
    .flatMap((action) => (counts[action] ? `${number(counts[action])} ${pastTense[action]}` : []))
    .join(', ');
}

export function stacksOf(items: readonly { stack: string }[]): string[] {
  return [...new Set(items.map(({ stack }) => stack))];
}
