import { TransientError } from '../../model/errors.ts';
import { plannedStacks } from '../../model/pull-request-plan.ts';
import { checkName } from '../../report/check.ts';
import { needsRetry } from '../../report/markdown/plan.ts';
import { pushWith } from '../../store/branch.ts';
import type { Versioned } from '../../store/collection.ts';
import type { CommitRecord } from '../../store/reports.ts';
import type { JobContext, Next } from '../context.ts';
import { beginCheck, showingDelay } from '../publish/check.ts';
import { reserveWrites } from '../publish/pace.ts';
import { checkOf, planMerge } from './plan.ts';

/** A merge queue waits for the required check on its own commit. Nothing of it is applied or approved. */
export async function planMergeGroup(
  context: JobContext,
  { commit, base }: { commit: string; base: string },
): Promise<Next> {
  const { repo, store } = context;
  const record = await store.commits.edit(commit, {});
  // The queue's commit becomes the branch's, and its check then belongs to the apply.
  if (pushWith(await store.branch.read(), commit))
    return record.content.lastPublished ? undefined : cancelPlan(context, commit, record);
  const later = await reserveWrites(context, 2, 'check');
  if (later) return later;
  const start = {
    commit,
    rerun: { kind: 'merge-group', commit, base } as const,
    title: 'Planning',
  };
  const { check } = record.content;
  const id = check && !check.concluded ? check.id : await beginCheck(context, start);
  await record.save({ check: { id, concluded: false } });

  const plan = await showingDelay(context, id, async () => {
    const made = await planMerge(context, { base, head: commit });
    // A failed check takes the pull request out of the queue, which a transient error must not do.
    const transient = plannedStacks(made).find(needsRetry)?.errors.at(-1);
    if (transient) throw new TransientError(transient.message);
    return made;
  });
  await repo.updateCheck(id, await checkOf(context, plan, commit));
  await record.save({ plan, check: { id, concluded: true } });
  return undefined;
}

/** A commit that touches no stack gets no report of an apply, which would have taken the place of an unfinished plan. */
async function cancelPlan(
  { repo, config }: JobContext,
  commit: string,
  record: Versioned<CommitRecord>,
): Promise<Next> {
  const [newest] = await repo.checksOn(commit, checkName(config.name));
  if (!newest || newest.completed || newest.rerun?.kind !== 'merge-group') return undefined;
  await record.save({ check: undefined });
  const summary = 'The commit was merged before this plan was finished.';
  await repo.updateCheck(newest.id, { conclusion: 'cancelled', title: 'Not planned', summary });
  return undefined;
}
