import { timings } from '../../config/timings.ts';
import type { JobKey } from '../../model/job-key.ts';
import { stackKeys } from '../../model/job-key.ts';
import type { PullRequest } from '../../ports/forge.ts';
import { namesIn, type Push } from '../../store/branch.ts';
import type { JobContext, Next, Using } from '../context.ts';
import { reportsOf } from '../stack/status.ts';
import { attribute } from './pushes.ts';

const askEveryMs = 15_000;
const askForMs = 30 * 60_000;
const mostPushes = 3;

/**
 * GitHub can be slow to link a commit to its pull request, and the merge then passes for a direct push. For a merged pull
 * request that no push names, this requeues the pushes that it may be in.
 */
export async function findLateMerge(
  { store, settings, requeue }: Using<'store' | 'settings' | 'requeue'>,
  { baseBranch, mergedAt }: PullRequest,
): Promise<Next> {
  if (!mergedAt || baseBranch !== settings.branch) return undefined;
  const isDoubtful = ({ sequence, merges }: Push) =>
    sequence >= Date.parse(mergedAt) - timings.clockSkew && merges.some(({ pull }) => !pull);
  const doubtful = (await store.branch.read())?.pushes.filter(isDoubtful).slice(0, mostPushes) ?? [];
  await requeue(doubtful.map(({ sequence }): JobKey => ({ kind: 'push', sequence })));
  return store.clock.now() < Date.parse(mergedAt) + askForMs
    ? { requeueAt: store.clock.now() + askEveryMs }
    : undefined;
}

/** Asks GitHub again, and gives the push the pull requests that it lacks. */
export async function relinkPush(
  { repo, store, settings, attempt, requeue }: JobContext,
  sequence: number,
): Promise<Next> {
  const branch = await store.branch.edit({ tip: '', pushes: [], dispatched: 0 });
  const { pushes } = branch.content;
  const push = pushes.find((each) => each.sequence === sequence);
  if (!push) return undefined;

  const known = new Set(push.merges.map(({ pull }) => pull?.number));
  const merges = await repo.mergesBetween(settings.branch, push.from, push.commit);
  const attributed = await attribute(store, merges, namesIn(push));
  const late = attributed.filter(({ pull }) => pull && !known.has(pull.number));
  if (late.length === 0 && !attempt.isRepeat) return undefined;
  // A commit that passed for a direct push may have an open check, which only its entry here gets concluded.
  const kept = push.merges.filter(
    ({ commit }) => commit !== push.commit || late.every((merge) => merge.commit !== commit),
  );
  // The entry that goes may also have stood for commits that really were pushed directly, and approvers must see those.
  const direct = attributed.filter(({ pull, commit }) => !pull && kept.every((merge) => merge.commit !== commit));
  const relinked = { ...push, merges: [...kept, ...direct, ...late] };
  await branch.save({ pushes: pushes.map((each) => (each === push ? relinked : each)) });
  await requeue([...stackKeys(namesIn(relinked)), ...reportsOf(relinked)]);
  return undefined;
}
