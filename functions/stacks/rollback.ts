import { holdsData } from '../engine/prerequisites.ts';
import { InputError } from '../model/errors.ts';
import { keyOf } from '../model/object.ts';
import type { Change } from '../model/plan.ts';
import { isFinished, type Pin } from '../model/run.ts';
import { type Branch, pushesOf, wasPushedBy } from '../store/branch.ts';
import { type HistoryEntry, pinInForce, type StackProgress } from '../store/progress.ts';
import type { Store } from '../store/store.ts';
import { latestRuns } from './history.ts';

const mostRunsSearched = 200;

interface RollbackRequest extends Pick<Pin, 'by' | 'at' | 'runsHooks' | 'isAutomatic'> {
  /** The start of a commit's id. Left out, Lockstep takes the last healthy commit. */
  to?: string;
}

/** The pin that would roll a stack back. Throws an InputError if there is no commit to go back to. */
export async function preparePin(
  store: Store,
  branch: Branch | undefined,
  stack: string,
  { to, ...request }: RollbackRequest,
): Promise<Pin> {
  const [progress = {}, interventions, history] = await Promise.all([
    store.progress.read(stack),
    store.interventions.read(stack),
    rolloutsOf(store, stack),
  ]);
  const [pushes, { last }] = [pushesOf(branch, stack), progress];
  if (!last || pushes.length === 0)
    throw new InputError(`The service has applied no commit of the branch to ${stack}.`);

  // Two people who ask at once must not take the stack two steps back.
  const wanted = to ?? pinInForce(interventions, progress)?.commit;
  const entry = wanted ? appliedAt(wanted, history, stack) : lastHealthy(history, progress);
  if (!entry?.commit)
    throw new InputError(`${stack} has no earlier healthy commit. Name a commit that it has applied.`);
  const { commit } = entry;
  if (commit === last.commit)
    throw new InputError(`${commit.slice(0, 7)} is the newest commit that ${stack} has applied. Name an earlier one.`);

  // The push may be from before the stack was removed and added again.
  const push = branch?.pushes.findLast((each) => each.commit === commit && each.sequence < last.sequence);
  // The branch forgets old pushes. A sequence is a time, so the start of the commit's first run then stands in for it.
  const { startedAt } = history.findLast((run) => run.commit === commit) ?? entry;
  const sequence = push?.sequence ?? Math.min(Date.parse(startedAt), last.sequence - 1);
  // A commit that was merged after a failed rollout, or after the command, may be the fix. So the pin does not hold it back.
  const known = pushes.findLast((each) => each.sequence > last.sequence && wasPushedBy(each, request.at));
  const over = (!request.isAutomatic && known) || last;
  return { ...request, sequence, commit, over: { sequence: over.sequence, commit: over.commit } };
}

/** Stores the pin, and makes the stack due. */
export async function pinStack(store: Store, stack: string, pin: Pin): Promise<void> {
  const interventions = await store.interventions.edit(stack, {});
  // The first entry counts if this process dies, and the second if a worker ran before the pin was there.
  await store.schedule.makeDue({ kind: 'stack', stack });
  await interventions.save(pin.isAutomatic ? { pin, lastFailed: pin.over.sequence } : { pin });
  await store.schedule.makeDue({ kind: 'stack', stack });
}

/** Leaves out corrections of drift. They apply no new commit, so a rollback neither returns to one nor undoes one. */
async function rolloutsOf(store: Store, stack: string): Promise<HistoryEntry[]> {
  return (await latestRuns(store, [stack], mostRunsSearched)).filter(({ correction }) => !correction);
}

/** The history comes newest first. */
function lastHealthy(history: HistoryEntry[], { last, finished }: StackProgress): HistoryEntry | undefined {
  const runs = history.filter(({ commit }) => commit);
  // Where the last commit went well, the fault came with the last one that changed anything.
  const isWell = last?.sequence === finished?.sequence;
  const culprit = isWell ? runs.findIndex(({ changes }) => changes.length > 0) : 0;
  const rejected = new Set([last?.commit, isWell && runs[culprit]?.commit]);
  for (const [index, run] of runs.entries()) {
    if (index >= culprit && isFinished(run) && !rejected.has(run.commit)) return run;
    // Only a commit's latest run counts, and a commit that was rolled back is never returned to unasked.
    rejected.add(run.commit).add(run.rollback?.from);
  }
  return undefined;
}

function appliedAt(start: string, history: HistoryEntry[], stack: string): HistoryEntry {
  const applied = history.filter(({ commit, status }) => commit && status === 'applied');
  const matches = applied.filter(({ commit }) => start.length >= 7 && commit?.startsWith(start.toLowerCase()));
  // The earliest is the run that first brought the commit, and no rollback to it.
  const found = new Set(matches.map(({ commit }) => commit)).size === 1 && matches.at(-1);
  if (found) return found;
  const known = [...new Set(applied.map(({ commit }) => commit?.slice(0, 7)))].slice(0, 10).join(', ') || 'none';
  throw new InputError(`${stack} has not applied that commit. The latest that it has applied are: ${known}.`);
}

/**
 * Which deletes and replaces a rollback approves: those that undo what Lockstep has done since the commit. So it deletes
 * nothing that was only adopted, and nothing that holds data.
 */
export async function undoneBy(store: Store, stack: string, pin: Pin): Promise<(change: Change) => boolean> {
  const history = await rolloutsOf(store, stack);
  const reached = history.findIndex((run) => run.commit === pin.commit && run.status === 'applied' && !run.rollback);
  const since = history.slice(0, Math.max(reached, 0)).flatMap(({ changes }) => changes);
  const done = new Set(
    since.flatMap((change) => (change.result === 'skipped' ? [] : `${change.action} ${keyOf(change)}`)),
  );
  return (change) => {
    const undoes = change.action === 'delete' ? ['create'] : ['create', 'replace', 'update'];
    const takesData = change.takesAlong?.some(({ kind }) => kind.startsWith('PersistentVolume'));
    return !holdsData(change) && !takesData && undoes.some((action) => done.has(`${action} ${keyOf(change)}`));
  };
}
