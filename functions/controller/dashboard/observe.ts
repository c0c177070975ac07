import pMap from 'p-map';
import type { Stack } from '../../config/stacks.ts';
import { InputError } from '../../model/errors.ts';
import type { Pause } from '../../model/plan.ts';
import { failedRun } from '../../model/run.ts';
import type { DashboardView, Merged, StackRow } from '../../report/dashboard/view.ts';
import { type Branch, newestPushes, type Push } from '../../store/branch.ts';
import type { Reading } from '../../store/dashboard.ts';
import type { LiveStack } from '../../store/live.ts';
import type { StackProgress } from '../../store/progress.ts';
import type { Store } from '../../store/store.ts';
import type { Using } from '../context.ts';
import { currentStatus, latestHealth, latestRun } from '../stack/current.ts';
import { readClusters } from './readings.ts';

/** What the store says about one stack. */
interface Recorded {
  stack: Stack;
  newest: Push;
  progress?: StackProgress;
  pause?: Pause;
  /** One of its documents does not open. */
  error?: InputError;
  /** By the last drift check. */
  checked?: LiveStack;
}

/** Gathers what the dashboard shows. The cluster is asked only about stacks that were applied since it last was. */
export async function observeDashboard(
  context: Using<'store' | 'revisions' | 'log'>,
  branch: Branch,
  commit: string,
  earlier: Reading[] = [],
): Promise<{ view: DashboardView; readings: Reading[]; hasMoreToRead: boolean }> {
  const { store, revisions } = context;
  const [{ workspace }, paused] = await Promise.all([revisions.at(commit), store.pauses.names()]);
  const clusters = await pMap(new Set(workspace.stacks.map(({ cluster }) => cluster)), (name) =>
    readChecks(store, name),
  );
  const checks = new Map(clusters.flatMap(({ stacks }) => stacks.map((stack) => [stack.name, stack])));
  const newest = newestPushes(branch);
  const read = async (stack: Stack): Promise<Recorded[]> => {
    const push = newest.get(stack.name);
    const documents = await readDocuments(store, stack.name, paused.includes(stack.name));
    // A retired stack may stay in lockstep.yaml for good, and has nothing to show once its deletes are done.
    if (stack.retired && push?.sequence === documents.progress?.finished?.sequence) return [];
    return push ? [{ stack, newest: push, checked: checks.get(stack.name), ...documents }] : [];
  };
  const recorded = (await pMap(workspace.stacks, read, { concurrency: 32 })).flat();

  const own = new Map(earlier.map((reading) => [reading.name, reading]));
  const readingOf = ({ stack, checked }: Recorded) => {
    const reading = own.get(stack.name);
    return reading && reading.seenAt > (checked?.seenAt ?? '') ? reading : checked;
  };
  const outdated = recorded.filter(
    (one) => (latestRun(one.progress)?.finishedAt ?? '') > (readingOf(one)?.seenAt ?? ''),
  );
  const { readings, isCutShort } = await readClusters(context, workspace, outdated);
  for (const reading of readings) own.set(reading.name, reading);

  const tip = branch.pushes.at(-1);
  const pushes = new Map(branch.pushes.map((push) => [push.commit, push]));
  const view = {
    stacks: recorded.map((one) => rowOf(one, readingOf(one), pushes)),
    driftIssues: new Map(clusters.flatMap(({ name, issue }) => (issue ? [[name, issue]] : []))),
    invalid: tip?.errors.length ? tip : undefined,
  };
  const stillNewest = recorded.flatMap((one) => (readingOf(one) === one.checked ? [] : (readingOf(one) ?? [])));
  return { view, readings: stillNewest, hasMoreToRead: isCutShort && readings.length > 0 };
}

async function readChecks(store: Store, name: string) {
  const key = encodeURIComponent(name);
  const [live, drift] = await Promise.all([store.live.tryGet(key), store.drift.tryGet(key)]);
  return { name, stacks: live?.stacks ?? [], issue: drift?.issue };
}

/** A document that does not open must not hide the other stacks. */
async function readDocuments(store: Store, name: string, isPaused: boolean) {
  try {
    const [progress, pause] = await Promise.all([
      store.progress.read(name),
      isPaused ? store.pauseOn(name) : undefined,
    ]);
    return { progress, pause };
  } catch (error) {
    if (error instanceof InputError) return { error };
    throw error;
  }
}

function rowOf(recorded: Recorded, reading: Reading | undefined, pushes: Map<string, Push>): StackRow {
  const { stack, newest, progress, checked, error } = recorded;
  const [run, finished] = [latestRun(progress), progress?.finished];
  const subject = { stack: stack.name, cluster: stack.cluster };
  const merged = (commit: string): Merged => {
    const merges = pushes.get(commit)?.merges.filter(({ stacks }) => stacks.includes(stack.name));
    return { commit, pull: merges?.findLast(({ pull }) => pull)?.pull?.number };
  };
  const commit = run?.commit;
  const ranAt = run?.finishedAt ?? run?.startedAt ?? '';
  return {
    status: error
      ? { ...subject, status: 'failed', run: failedRun(newest.commit, newest.sequence, error.problems) }
      : currentStatus(subject, recorded),
    applied: commit ? merged(commit) : undefined,
    lastHealthy: finished?.commit === commit ? undefined : finished?.commit,
    waiting: newest.commit === commit ? undefined : merged(newest.commit),
    seen: latestHealth(run, reading),
    images: reading && { names: reading.images, outdatedSince: reading.seenAt < ranAt ? reading.seenAt : undefined },
    // An apply reverts drift, so a count from before it says nothing.
    drift: checked && checked.seenAt >= (finished?.run.finishedAt ?? '') ? checked.drift : undefined,
  };
}
