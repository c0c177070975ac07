import { timings } from '../../config/timings.ts';
import type { JobKey } from '../../model/job-key.ts';
import type { PullRequest } from '../../ports/forge.ts';
import { namesIn, type Push } from '../../store/branch.ts';
import { enqueue, type JobContext, type Next, requeue, requeueStacks } from '../context.ts';
import { reportsOf } from '../stack/status.ts';
import { attribute } from './pushes.ts';

const askEveryMs = 15_000;
const askForMs = 30 * 60_000;
const mostPushes = 3;

/**
 * For a merged pull request that no batch names. GitHub may not have tied the commit to it when the branch was looked
 * at, so that it passed for a direct push. This has the batches that it may be in looked at again.
 */
export async function findLateMerge(context: JobContext, { baseBranch, mergedAt }: PullRequest): Promise<Next> {
  const { store, settings } = context;
  if (!mergedAt || baseBranch !== settings.branch) return undefined;
  const isDoubtful = ({ sequence, merges }: Push) =>
    sequence >= Date.parse(mergedAt) - timings.clockSkew && merges.some(({ pull }) => !pull);
  const doubtful = (await store.branch.read())?.pushes.filter(isDoubtful).slice(0, mostPushes) ?? [];
  await enqueue(
    context,
    doubtful.map(({ sequence }): JobKey => ({ kind: 'push', sequence })),
  );
  return store.clock.now() < Date.parse(mergedAt) + askForMs ? { at: store.clock.now() + askEveryMs } : undefined;
}

/** Asks GitHub again, and gives the batch the pull requests that it lacks. */
export async function relinkPush(context: JobContext, sequence: number): Promise<Next> {
  const { repo, store, settings } = context;
  const branch = await store.branch.edit({ tip: '', pushes: [], dispatched: 0 });
  const { pushes } = branch.content;
  const push = pushes.find((each) => each.sequence === sequence);
  if (!push) return undefined;

  const known = new Set(push.merges.map(({ pull }) => pull?.number));
  const merges = await repo.mergesBetween(settings.branch, push.from, push.commit);
  const late = (await attribute(context, merges, namesIn(push))).filter(({ pull }) => pull && !known.has(pull.number));
  if (late.length === 0 && !context.isRepeat) return undefined;
  // What passed for a push keeps its entry if only that gets it a check, which would otherwise be left open.
  const kept = push.merges.filter(
    ({ commit }) => commit !== push.commit || late.every((merge) => merge.commit !== commit),
  );
  const relinked = { ...push, merges: [...kept, ...late] };
  await branch.save({ pushes: pushes.map((each) => (each === push ? relinked : each)) });
  await requeueStacks(context, namesIn(relinked));
  await requeue(context, reportsOf(relinked));
  return undefined;
}
