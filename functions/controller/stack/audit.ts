import { type Audit, audit, type RunStart } from '../../model/run.ts';
import { withoutUndefined } from '../../model/without-undefined.ts';
import { describeGate } from '../../report/holds.ts';
import { overridden } from './decide.ts';
import type { Candidate } from './observe.ts';
import type { StoredStack } from './stored.ts';
import { openMerges } from './stored.ts';

/** Who is behind a run, for history. */
export function startOf(stored: StoredStack, target: Candidate, now: number): RunStart {
  const { progress, interventions, approval } = stored;
  const { last, resumedAt } = progress.current;
  const { commit, rollback } = target;
  const start = { commit, startedAt: new Date(now).toISOString() };
  const resumed = interventions?.resumed;
  const resumedBy = resumed && resumed.at !== resumedAt ? resumed.by : target.resumedBy;
  if (rollback) {
    const { by } = rollback;
    return {
      ...start,
      ...withoutUndefined({ resumedBy }),
      by,
      rollback: { by, from: last?.commit ?? rollback.over.commit },
    };
  }

  const merges = openMerges(stored, target);
  const authors = merges.map(({ pull, author }) => (pull ? `${pull.mergedBy ?? author} (#${pull.number})` : author));
  // A further attempt has passed the gates already, so only the first knows who opened them.
  const earlier = target.isStarted && last ? audit.parse(last.run) : {};
  const commander = target.isApproved ? approval?.by : undefined;
  // Runs are merged, and an absent field must not overwrite an earlier run's.
  const people = withoutUndefined({
    mergedBy: distinct(merges.map(({ pull }) => pull?.mergedBy)) ?? earlier.mergedBy,
    approvedBy: distinct([...(earlier.approvedBy ?? []), ...target.approvedBy, commander]),
    override: overrideOf(stored, target) ?? (target.isOverridden ? earlier.override : undefined),
    resumedBy,
  });
  return { ...start, ...people, by: distinct(authors)?.join(', ') ?? 'Lockstep' };
}

/** An override that passes nothing is only an approval. */
export function overrideOf({ approval }: StoredStack, target: Candidate): Audit['override'] {
  const passed = overridden(target).map(describeGate);
  const { override } = approval ?? {};
  return override && passed.length > 0 ? { by: override.by, reason: override.reason, passed } : undefined;
}

function distinct(names: (string | undefined)[]): string[] | undefined {
  const found = new Set(names.filter((name) => name !== undefined));
  return found.size > 0 ? [...found] : undefined;
}
