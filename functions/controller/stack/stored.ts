import pMap from 'p-map';
import type { PushRef } from '../../model/run.ts';
import type { Repository } from '../../ports/forge.ts';
import type { Branch, Merge, Push } from '../../store/branch.ts';
import { dashboardKeys, namesIn, pushesOf } from '../../store/branch.ts';
import type { Approval, Interventions } from '../../store/progress.ts';
import type { Using } from '../context.ts';
import { ProgressRecord } from './progress.ts';

// Each costs a call to GitHub, and a manual stack can be far behind.
const mostPushesChecked = 50;

/** What the store says about one stack. */
export interface StoredStack {
  name: string;
  branch: Branch | undefined;
  progress: ProgressRecord;
  approval: Approval | undefined;
  interventions: Interventions | undefined;
}

export async function readStack({ store, requeue }: Using<'store' | 'requeue'>, name: string): Promise<StoredStack> {
  // Progress is read before the branch, so a worker that froze with an old commit cannot record it as started.
  const document = await store.progress.edit(name, {});
  const [branch, approval, interventions] = await Promise.all([
    store.branch.read(),
    store.approvals.read(name),
    store.interventions.read(name),
  ]);
  const report: typeof requeue = (keys) => requeue([...keys, ...dashboardKeys(branch)]);
  const readPushes = async () => pushesOf(await store.branch.read(), name);
  const progress = new ProgressRecord(name, document, readPushes, report);
  return { name, branch, approval, interventions, progress };
}

/** The merges up to a push that the stack has not finished. */
export function openMerges({ name, branch, progress }: StoredStack, upTo: PushRef): Merge[] {
  return pushesOf(branch, name)
    .filter(({ sequence }) => sequence > (progress.current.finished?.sequence ?? 0) && sequence <= upTo.sequence)
    .flatMap(({ merges }) => merges.filter(({ stacks }) => stacks.includes(name)));
}

/** Whether `to` is `from` or comes after it. GitHub is asked only if the pushes do not show it. */
export async function descends(
  repo: Repository,
  branch: Branch | undefined,
  range: { from: string; to: string },
): Promise<boolean> {
  let reached = range.to;
  for (const { commit, from, isFastForward } of branch?.pushes.toReversed() ?? [])
    if (reached !== range.from && reached === commit && from && isFastForward) reached = from;
  return reached === range.from || repo.descends(range);
}

/** The stack's latest pushes before a commit that it never started, and that a force-push or its removal has dropped. */
export async function droppedPushes(repo: Repository, stored: StoredStack, target: PushRef): Promise<PushRef[]> {
  const { name, branch, progress } = stored;
  const startedUpTo = progress.current.last?.sequence ?? 0;
  const skipped = (branch?.pushes ?? [])
    .filter(({ stacks }) => stacks.some((stack) => stack.name === name))
    .filter(({ sequence }) => startedUpTo < sequence && sequence < target.sequence)
    .slice(-mostPushesChecked);
  const isKept = (push: Push) =>
    namesIn(push).includes(name) && descends(repo, branch, { from: push.commit, to: target.commit });
  const kept = await pMap(skipped, isKept, { concurrency: 8 });
  return skipped.filter((_, index) => !kept[index]);
}
