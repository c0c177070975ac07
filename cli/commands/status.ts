import pMap from 'p-map';
import { describeProblem, InputError } from '../../functions/model/errors.ts';
import { jsonText } from '../../functions/report/json.ts';
import { count, harmless, time } from '../../functions/report/text.ts';
import { namesIn } from '../../functions/store/branch.ts';
import { type FolderOptions, openStore } from '../../functions/wiring/local.ts';
import { type StackSummary, statusOf } from '../admin/status.ts';
import { knownStacks } from '../known-stacks.ts';
import { describeSource, indented, runDocument } from '../run-output.ts';
import { type Output, print, progressLog } from '../terminal.ts';

const mostErrors = 3;

export async function status(folder: string, options: FolderOptions & Output): Promise<number> {
  const store = await openStore(folder, options);
  const [branch, stored] = await Promise.all([store.branch.read(), store.states.names()]);
  if (!branch && stored.length === 0)
    throw new InputError(`${store.url} holds no state yet. If that is the wrong place, pass --deployment or --state.`);
  // A stack that waits for its first apply has no state.
  const merged = branch?.pushes.flatMap(namesIn);
  const names = (await knownStacks(store, folder, options.stack, merged)).sort();
  const all = await pMap(names, (name) => statusOf(store, branch, name), { concurrency: 8 });
  const stacks = all.filter(({ isRemoved }) => !isRemoved || options.stack !== undefined);
  print(options.json ? jsonText({ stacks: stacks.map(toDocument) }) : describe(stacks));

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
    lastRun: lastRun ? { ...runDocument(lastRun), health: lastRun.health } : null,
    errors,
  };
}

function describe(stacks: StackSummary[]): string {
  const heading = { cells: ['STACK', 'STATUS', 'COMMIT', 'HEALTH', 'LAST RUN'], notes: [] };
  const rows = [heading, ...stacks.map((stack) => ({ cells: cellsOf(stack), notes: notesOn(stack) }))];
  const widths = heading.cells.map((_, column) => Math.max(...rows.map(({ cells }) => cells[column]?.length ?? 0)));
  const align = (cells: string[]) => cells.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join('  ');
  const lines = rows.flatMap(({ cells, notes }) => [align(cells).trimEnd(), ...notes.flatMap(indented)]);
  return lines.map(harmless).join('\n');
}

/** The commit and the health are both of the last run. */
function cellsOf({ name, status, lastRun }: StackSummary): string[] {
  const run = lastRun ? `${time(lastRun.finishedAt ?? lastRun.startedAt)}, ${describeSource(lastRun)}` : '-';
  return [name, status, lastRun?.commit?.slice(0, 7) ?? '-', lastRun?.health ?? '-', run];
}

function notesOn({ commit, lastRun, pause, lease, pending, waitsFor, errors, isRemoved }: StackSummary): string[] {
  return [
    isRemoved && 'It is no longer in lockstep.yaml, so the service leaves it as it is.',
    pause && `Paused by ${pause.by} at ${time(pause.at)}: ${pause.reason}`,
    lease && `Lease: ${lease.holderName}`,
    pending > 0 && `Pending: ${count(pending, 'object')}, which lockstep state show lists`,
    waitsFor && `Waits for: ${waitsFor}`,
    commit && commit !== lastRun?.commit && `Last healthy commit: ${commit.slice(0, 7)}`,
    ...errors.slice(0, mostErrors).map((problem) => `Error: ${describeProblem(problem)}`),
    errors.length > mostErrors && `${count(errors.length - mostErrors, 'more error')}, which --json lists`,
  ].filter((note) => typeof note === 'string');
}
