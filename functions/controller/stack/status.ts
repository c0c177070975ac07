import { hash } from 'node:crypto';
import pMap from 'p-map';
import { stacksFileName } from '../../config/stacks.ts';
import type { Progress } from '../../model/run.ts';
import { anyIs, outcomeOf } from '../../report/status.ts';
import type { Batch } from '../../store/branch.ts';
import type { Subject } from '../../store/job.ts';
import { failedRun, type Position, positionOf } from '../../store/progress.ts';
import type { Edition, Offer } from '../../store/reports.ts';
import { type Next, type Visit, wakeStacks } from '../context.ts';

// GitHub rations writes, and every start, end and retry of every stack changes a report. After the first few editions
// it is therefore written ever more rarely, save for how the apply ended.
const freeEditions = 4;
const editionGap = { stepMs: 30_000, longestMs: 120_000 };
const fewStacks = 4;

/** What one report is about. */
export interface Scope {
  batch: Batch;
  stacks: Batch['stacks'];
}

/** Everything on GitHub that reports a batch, or one stack of it. */
export function reportsOf({ commit, merges }: Batch): Subject[] {
  const commits = new Set([commit, ...merges.flatMap((merge) => (merge.pull ? [] : merge.commit))]);
  return [
    ...merges.flatMap(({ pull }): Subject[] => (pull ? [{ kind: 'pull', number: pull.number }] : [])),
    ...[...commits].map((each): Subject => ({ kind: 'commit', commit: each })),
  ];
}

/** Where a batch stands for each of these stacks. One that the batch did not touch was changed back within it. */
export function positionsOf({ store }: Visit, { batch, stacks }: Scope): Promise<Position[]> {
  if (batch.errors.length > 0) {
    const run = failedRun(batch.commit, batch.serial, batch.errors);
    return Promise.resolve([{ progress: { stack: stacksFileName, cluster: '', status: 'failed', run } }]);
  }
  const touched = new Set(batch.stacks.map(({ name }) => name));
  const position = async ({ name: stack, cluster, removedBy }: Batch['stacks'][number]): Promise<Position> => {
    const supersededBy = (commit: string): Position => ({ progress: { stack, cluster, status: 'superseded', commit } });
    if (!touched.has(stack)) return supersededBy(batch.commit);
    const reached = positionOf((await store.progress.read(stack)) ?? {}, batch.serial, { stack, cluster });
    return removedBy && !anyIs([reached.progress], 'healthy', 'superseded', 'off') ? supersededBy(removedBy) : reached;
  };
  return pMap(stacks, position, { concurrency: 16 });
}

/** The edition to write now, the time at which to come back for it, or nothing if the report would not change. */
export function nextEdition(
  last: Edition | undefined,
  text: string,
  progress: Progress[],
  now: number,
): Edition | number | undefined {
  const digest = hash('sha256', text, 'base64url');
  if (digest === last?.digest) return undefined;
  const edition = { digest, count: (last?.count ?? 0) + 1, at: now, outcome: outcomeOf(progress) };
  const isNews = edition.outcome && (edition.outcome !== last?.outcome || progress.length <= fewStacks);
  if (!last || isNews) return edition;
  return dueAfter(last) > now ? dueAfter(last) : edition;
}

function dueAfter({ at, count }: Edition): number {
  return at + Math.min(editionGap.stepMs * (count + 1 - freeEditions), editionGap.longestMs);
}

/** Puts a large report off without reading every stack, if it is not due and the stack queued last is on its way. */
export async function putOff(visit: Visit, { batch, stacks }: Scope, last: Edition | undefined): Promise<Next> {
  if (!last || stacks.length <= fewStacks || dueAfter(last) <= visit.store.clock()) return undefined;
  const sample = await positionsOf(visit, { batch, stacks: stacks.slice(-1) });
  return outcomeOf(sample.map(({ progress }) => progress)) ? undefined : { at: dueAfter(last) };
}

/** What a report offers to release. An offer that stood already keeps its time. */
export function offersIn(
  positions: Position[],
  named: ReadonlySet<object>,
  at: string,
  earlier: Offer[] = [],
): Offer[] {
  return positions.flatMap(({ progress, target }) => {
    const destructions = 'run' in progress ? progress.run.held.filter((held) => named.has(held)) : [];
    const needsPerson = destructions.length > 0 || progress.status === 'manual' || progress.status === 'rewritten';
    if (!target || !needsPerson) return [];
    const offer = { stack: progress.stack, serial: target.serial, commit: target.commit, destructions };
    const identity = (each: typeof offer) =>
      JSON.stringify([each.stack, each.serial, each.destructions.map(({ uid, action }) => [uid, action])]);
    return { ...offer, at: earlier.find((each) => identity(each) === identity(offer))?.at ?? at };
  });
}

/** Records a person's word, and has the stacks looked at. */
export async function release(visit: Visit, offers: Offer[]): Promise<void> {
  const { releases, progress } = visit.store;
  for (const { stack, serial, commit, destructions } of offers) {
    const [draft, reached] = await Promise.all([
      releases.edit(stack, { serial: 0, commit, destructions: [] }),
      progress.read(stack),
    ]);
    // An offer can still be on show after its stack has moved on.
    if (serial < Math.max(draft.content.serial, reached?.last?.serial ?? 0)) continue;
    await draft.save({
      serial,
      commit,
      destructions: [...(serial === draft.content.serial ? draft.content.destructions : []), ...destructions],
    });
  }
  await wakeStacks(
    visit,
    offers.map(({ stack }) => stack),
  );
}

export function retriable(positions: Position[]): string[] {
  return positions.flatMap(({ progress, target }) =>
    target && 'retryAt' in progress && progress.retryAt ? progress.stack : [],
  );
}
