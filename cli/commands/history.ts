import { describeProblem, InputError } from '../../functions/model/errors.ts';
import { nameOf } from '../../functions/model/object.ts';
import type { Audit } from '../../functions/model/run.ts';
import { describeTouched } from '../../functions/report/drift.ts';
import { jsonText } from '../../functions/report/json.ts';
import { pathText } from '../../functions/report/summary.ts';
import { count, harmless, time } from '../../functions/report/text.ts';
import { latestRuns } from '../../functions/stacks/history.ts';
import type { HistoryEntry } from '../../functions/store/progress.ts';
import { type FolderOptions, openStore } from '../../functions/wiring/local.ts';
import { knownStacks } from '../known-stacks.ts';
import { describeSource, indented, runDocument } from '../run-output.ts';
import { type Output, print } from '../terminal.ts';

const mostChanges = 10;

type StackRun = HistoryEntry & { stack: string };

export async function history(folder: string, options: FolderOptions & Output & { limit: string }): Promise<number> {
  if (!/^[1-9]\d*$/.test(options.limit)) throw new InputError(`--limit ${options.limit}: give a number from 1 up.`);
  const store = await openStore(folder, options);
  const runs = await latestRuns(store, await knownStacks(store, folder, options.stack), Number(options.limit));
  if (options.json) print(jsonText({ runs: runs.map(toDocument) }));
  else print(runs.map(describe).join('\n\n') || `No apply is recorded in ${store.url}.`);
  return 0;
}

function toDocument(run: StackRun) {
  const changes = run.changes.map(({ group, kind, namespace, name, action, result }) => ({
    group,
    kind,
    namespace,
    name,
    action,
    result,
  }));
  return {
    stack: run.stack,
    ...runDocument(run),
    ...auditDocument(run),
    correction: run.correction ? correctionDocument(run.correction) : null,
    health: run.health,
    changes,
    errors: run.errors,
  };
}

function correctionDocument({ isAutomatic, reverted }: NonNullable<StackRun['correction']>) {
  return {
    automatic: isAutomatic === true,
    reverted: reverted.map(({ group, kind, namespace, name, path, manager }) => ({
      group,
      kind,
      namespace,
      name,
      field: path ? pathText(path) : null,
      manager: manager ?? null,
    })),
  };
}

function auditDocument({ mergedBy = [], approvedBy = [], resumedBy, override, rollback }: Audit) {
  return {
    mergedBy,
    approvedBy,
    resumedBy: resumedBy ?? null,
    override: override ? { by: override.by, reason: override.reason, passed: override.passed } : null,
    rollback: rollback ? { by: rollback.by, from: rollback.from } : null,
  };
}

function auditLines({ mergedBy, approvedBy, resumedBy, override, rollback }: Audit): string[] {
  return [
    mergedBy && `Merged by ${mergedBy.join(', ')}`,
    approvedBy && `Approved by ${approvedBy.join(', ')}`,
    resumedBy && `Resumed by ${resumedBy}`,
    override && `${override.by} overrode ${override.passed.join(' and ')}: ${override.reason}`,
    rollback && `Rolled back from ${rollback.from.slice(0, 7)} by ${rollback.by}`,
  ].flatMap((line) => (line ? `  ${line}` : []));
}

function describe(run: StackRun): string {
  const { stack, status, health, changes, errors, startedAt } = run;
  const outcome = health === 'unknown' ? status : `${status}, ${health}`;
  const lines = changes
    .slice(0, mostChanges)
    .map(
      (change) =>
        `  ${change.action.padEnd(7)}  ${nameOf(change)}${change.result === 'applied' ? '' : ` (${change.result})`}`,
    );
  if (changes.length > mostChanges)
    lines.push(`  ${count(changes.length - mostChanges, 'more change')}, which --json lists`);
  for (const field of run.correction?.reverted.slice(0, mostChanges) ?? [])
    lines.push(`  Reverted drift: ${describeTouched(field)}`);
  if (errors[0]) lines.push(...indented(`Error: ${describeProblem(errors[0])}`));
  return [`${time(startedAt)}  ${stack}  ${describeSource(run)}: ${outcome}`, ...auditLines(run), ...lines]
    .map(harmless)
    .join('\n');
}
