import { mergesBetween } from '../../adapters/github/commits.ts';
import type { PullRequest } from '../../adapters/github/pulls.ts';
import { timings } from '../../config/timings.ts';
import { type Batch, namesIn } from '../../store/branch.ts';
import type { Subject } from '../../store/job.ts';
import { enqueue, type Next, type Visit, wake, wakeStacks } from '../context.ts';
import { reportsOf } from '../stack/status.ts';
import { attribute } from './pushes.ts';

const askEveryMs = 15_000;
const askForMs = 30 * 60_000;
const mostBatches = 3;

/**
 * For a merged pull request that no batch names. GitHub may not have tied the commit to it when the branch was looked
 * at, so that it passed for a direct push. This has the batches that it may be in looked at again.
 */
export async function findLateMerge(visit: Visit, { baseBranch, mergedAt }: PullRequest): Promise<Next> {
  const { store, settings } = visit;
  if (!mergedAt || baseBranch !== settings.branch) return undefined;
  const isDoubtful = ({ serial, merges }: Batch) =>
    serial >= Date.parse(mergedAt) - timings.clockSkew && merges.some(({ pull }) => !pull);
  const doubtful = (await store.branch.read())?.batches.filter(isDoubtful).slice(0, mostBatches) ?? [];
  await enqueue(
    visit,
    doubtful.map(({ serial }): Subject => ({ kind: 'batch', serial })),
  );
  return store.clock() < Date.parse(mergedAt) + askForMs ? { at: store.clock() + askEveryMs } : undefined;
}

/** Asks GitHub again, and gives the batch the pull requests that it lacks. */
export async function mendBatch(visit: Visit, serial: number): Promise<Next> {
  const { repo, store, settings } = visit;
  const branch = await store.branch.edit({ tip: '', batches: [], announced: 0 });
  const { batches } = branch.content;
  const batch = batches.find((each) => each.serial === serial);
  if (!batch) return undefined;

  const known = new Set(batch.merges.map(({ pull }) => pull?.number));
  const merges = await mergesBetween(repo, settings.branch, batch.from, batch.commit);
  const late = (await attribute(visit, merges, namesIn(batch))).filter(({ pull }) => pull && !known.has(pull.number));
  if (late.length === 0 && !visit.isRepeat) return undefined;
  // What passed for a push keeps its entry if only that gets it a check, which would otherwise be left open.
  const kept = batch.merges.filter(
    ({ commit }) => commit !== batch.commit || late.every((merge) => merge.commit !== commit),
  );
  const mended = { ...batch, merges: [...kept, ...late] };
  await branch.save({ batches: batches.map((each) => (each === batch ? mended : each)) });
  await wakeStacks(visit, namesIn(mended));
  await wake(visit, reportsOf(mended));
  return undefined;
}
