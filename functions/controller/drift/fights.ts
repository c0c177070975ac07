import { type TouchedField, touchedFields } from '../../model/drift.ts';
import { keyOf } from '../../model/object.ts';
import type { Change } from '../../model/plan.ts';
import type { HistoryEntry } from '../../store/progress.ts';

const mostReverts = 3;
const day = 24 * 3600_000;

/**
 * The drifted fields that Lockstep has reverted three times in a day, or in as many checks if those are rarer. The
 * history comes newest first. An apply, or a correction that a person asked for, starts the count again.
 */
export function fightsIn(changes: Change[], history: HistoryEntry[], driftMinutes: number): TouchedField[] {
  const end = history.findIndex(({ correction }) => !correction?.isAutomatic);
  const corrections = end === -1 ? history : history.slice(0, end);
  const windowMs = Math.max(day, mostReverts * driftMinutes * 60_000);
  return changes.flatMap(touchedFields).filter((field) => {
    const times = corrections
      .filter(({ correction }) => correction?.reverted.some((other) => identityOf(other) === identityOf(field)))
      .map(({ startedAt }) => Date.parse(startedAt));
    const [latest, earliest] = [times[0], times[mostReverts - 1]];
    return latest !== undefined && earliest !== undefined && latest - earliest <= windowMs;
  });
}

function identityOf(field: TouchedField): string {
  return JSON.stringify([keyOf(field), field.path]);
}
