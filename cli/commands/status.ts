import pMap from 'p-map';
import { describeProblem, LockstepError } from '../../functions/model/errors.ts';
import { formatJson } from '../../functions/model/json.ts';
import { count, harmless, time } from '../../functions/report/text.ts';
import { type FolderOptions, openStore } from '../../functions/wiring/local.ts';
import { type StackSummary, statusOf } from '../admin/status.ts';
import { knownStacks } from '../known-stacks.ts';
import { describeSource, runDocument } from '../run-output.ts';
import { type Output, print, progressLog } from '../terminal.ts';

const mostErrors = 3;

export async function status(folder: string, options: FolderOptions & Output): Promise<number> {
  const store = await openStore(folder, options);
  const [branch, stored] = await Promise.all([store.branch.read(), store.states.names()]);
  if (!branch && stored.length === 0)
    throw new LockstepError(
      `${store.url} holds no state yet. If that is the wrong place, pass --deployment or --state.`,
    );
  // A stack that waits for its first apply has no state.
  const merged = branch?.pushes.flatMap(({ stacks }) => stacks.map(({ name }) => name));
  const names = (await knownStacks(store, folder, options.stack, merged)).sort();
  const stacks = await pMap(names, (name) => statusOf(store, branch, name), { concurrency: 8 });
  print(options.json ? formatJson({ stacks: stacks.map(toDocument) }, 2) : describe(stacks));

  const newest = branch?.pushes.at(-1);
  for (const problem of newest?.errors ?? [])
    progressLog.error(`Nothing is applied at ${newest?.commit.slice(0, 7)}: ${describeProblem(problem)}`);
  return stacks.every(({ isReadable }) => isReadable) ? 0 : 1;
}

function toDocument({ name, status, commit, pause, lease, pending, waitsFor, lastRun, errors }: StackSummary) {
  return {
    name,
    status,
    commit: commit ?? null,
    health: lastRun?.health ?? 'unknown',
    pause: pause ? { by: pause.by, reason: pause.reason, at: pause.at } : null,
    lease: lease ? { holder: lease.holderName, expiresAt: new Date(lease.expiresAt).toISOString() } : null,
    pending,
    waitsFor: waitsFor ?? null,
    lastRun: lastRun ? runDocument(lastRun) : null,
    errors,
  };
}

function describe(stacks: StackSummary[]): string {
  const heading = { cells: ['STACK', 'STATUS', 'COMMIT', 'HEALTH', 'LAST RUN'], notes: [] };
  const rows = [heading, ...stacks.map((stack) => ({ cells: cellsOf(stack), notes: notesOn(stack) }))];
  const widths = heading.cells.map((_, column) => Math.max(...rows.map(({ cells }) => cells[column]?.length ?? 0)));
  const align = (cells: string[]) => cells.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join('  ');
  const lines = rows.flatMap(({ cells, notes }) => [align(cells).trimEnd(), ...notes.map((note) => `  ${note}`)]);
  return lines.map(harmless).join('\n');
}

function cellsOf({ name, status, commit, lastRun }: StackSummary): string[] {
  const run = lastRun ? `${time(lastRun.finishedAt ?? lastRun.startedAt)}, ${describeSource(lastRun)}` : '-';
  return [name, status, commit?.slice(0, 7) ?? '-', lastRun?.health ?? '-', run];
}

function notesOn({ pause, lease, pending, waitsFor, errors }: StackSummary): string[] {
  return [
    pause && `Paused by ${pause.by} at ${time(pause.at)}: ${pause.reason}`,
    lease && `Lease: ${lease.holderName}`,
    pending > 0 && `Pending: ${count(pending, 'object')}, which lockstep state show lists`,
    waitsFor && `Waits for: ${waitsFor}`,
    ...errors.slice(0, mostErrors).map((problem) => `Error: ${describeProblem(problem)}`),
    errors.length > mostErrors && `${count(errors.length - mostErrors, 'more error')}, which --json lists`,
  ].filter((note) => typeof note === 'string');
}
