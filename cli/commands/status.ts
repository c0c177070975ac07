import pMap from 'p-map';
import { describeProblem, InputError } from '../../functions/model/errors.ts';
import { jsonText } from '../../functions/report/json.ts';
import { ago, count, harmless, time } from '../../functions/report/text.ts';
import { namesIn } from '../../functions/store/branch.ts';
import { type FolderOptions, openStore } from '../../functions/wiring/local.ts';
import { type LiveSummary, withLive } from '../admin/live.ts';
import { checkedStacks, statusOf } from '../admin/status.ts';
import { knownStacks, nameTheState } from '../known-stacks.ts';
import { describeSource, indented, runDocument } from '../run-output.ts';
import { type Output, print, progressLog } from '../terminal.ts';

const mostErrors = 3;

export async function status(folder: string, options: FolderOptions & Output & { live?: boolean }): Promise<number> {
  const store = await openStore(folder, options);
  const [branch, stored, checked] = await Promise.all([
    store.branch.read(),
    store.states.names(),
    checkedStacks(store),
  ]);
  if (!branch && stored.length === 0)
    throw new InputError(`${store.url} holds no state yet. If that is the wrong place, ${nameTheState}`);
  // A stack that waits for its first apply has no state.
  const merged = branch?.pushes.flatMap(namesIn);
  const names = (await knownStacks(store, folder, options.stack, merged)).sort();
  const all = await pMap(names, (name) => statusOf(store, branch, name, checked.get(name)), { concurrency: 8 });
  const recorded = all.filter(({ isRemoved, isRetired }) => !(isRemoved || isRetired) || options.stack !== undefined);
  const stacks = options.live ? await withLive(folder, options, recorded) : recorded;
  print(options.json ? jsonText({ stacks: stacks.map(toDocument) }) : describe(stacks, store.clock.now()));

  const newest = branch?.pushes.at(-1);
  for (const problem of newest?.errors ?? [])
    progressLog.error(`Nothing is applied at ${newest?.commit.slice(0, 7)}: ${describeProblem(problem)}`);
  return stacks.every(({ isReadable }) => isReadable) ? 0 : 1;
}

function toDocument({
  name,
  status,
  commit,
  seen,
  live,
  pause,
  pin,
  lease,
  pending,
  waitsFor,
  lastRun,
  errors,
}: LiveSummary) {
  return {
    name,
    status,
    commit: commit ?? null,
    health: seen?.health ?? 'unknown',
    healthSeenAt: seen?.seenAt ?? null,
    live: live && { health: live.health, images: live.images, reason: live.reason },
    pause: pause ? { by: pause.by, reason: pause.reason, at: pause.at, until: pause.until } : null,
    pin: pin && { commit: pin.commit, by: pin.by, at: pin.at },
    lease: lease ? { holder: lease.holderName, expiresAt: new Date(lease.expiresAt).toISOString() } : null,
    pending,
    waitsFor: waitsFor ?? null,
    lastRun: lastRun ? { ...runDocument(lastRun), health: lastRun.health } : null,
    errors,
  };
}

function describe(stacks: LiveSummary[], now: number): string {
  const heading = { cells: ['STACK', 'STATUS', 'COMMIT', 'HEALTH', 'LAST RUN'], notes: [] };
  const rows = [heading, ...stacks.map((stack) => ({ cells: cellsOf(stack, now), notes: notesOn(stack) }))];
  const widths = heading.cells.map((_, column) => Math.max(...rows.map(({ cells }) => cells[column]?.length ?? 0)));
  const align = (cells: string[]) => cells.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join('  ');
  const lines = rows.flatMap(({ cells, notes }) => [align(cells).trimEnd(), ...notes.flatMap(indented)]);
  return lines.map(harmless).join('\n');
}

/** The commit is that of the last run. */
function cellsOf(stack: LiveSummary, now: number): string[] {
  const { name, status, lastRun } = stack;
  const run = lastRun ? `${time(lastRun.finishedAt ?? lastRun.startedAt)}, ${describeSource(lastRun)}` : '-';
  return [name, status, lastRun?.commit?.slice(0, 7) ?? '-', describeHealth(stack, now), run];
}

function describeHealth({ live, seen }: LiveSummary, now: number): string {
  if (live) return `${live.health} (now)`;
  return seen ? `${seen.health} (${ago(seen.seenAt, now)})` : '-';
}

function notesOn(stack: LiveSummary): string[] {
  const { commit, live, seen, lastRun, pause, lease, pending, waitsFor, errors, isRemoved } = stack;
  const { reason } = live ?? seen ?? {};
  return [
    isRemoved && 'It is no longer in lockstep.yaml, so the service leaves it as it is.',
    reason && `Health: ${reason}`,
    live?.images[0] && `Images: ${live.images.join(', ')}`,
    pause && `Paused by ${pause.by} at ${time(pause.at)}: ${pause.reason}`,
    lease && `Lease: ${lease.holderName}`,
    pending > 0 && `Pending: ${count(pending, 'object')}, which lockstep state show lists`,
    waitsFor && `Waits for: ${waitsFor}`,
    commit && commit !== lastRun?.commit && `Last healthy commit: ${commit.slice(0, 7)}`,
    ...errors.slice(0, mostErrors).map((problem) => `Error: ${describeProblem(problem)}`),
    errors.length > mostErrors && `${count(errors.length - mostErrors, 'more error')}, which --json lists`,
  ].filter((note) => typeof note === 'string');
}
