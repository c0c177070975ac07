import { updateCheck } from '../../adapters/github/checks.ts';
import { mergeGroupCheckId } from '../../adapters/github/events.ts';
import { batchWith } from '../../store/branch.ts';
import type { Next, Visit } from '../context.ts';
import { beginCheck } from '../publish/check.ts';
import { checkOf, reviewMerge } from './plan.ts';

/** A merge queue waits for the required check on its own commit. Nothing of it is applied or approved. */
export async function reviewMergeGroup(
  visit: Visit,
  { commit, base }: { commit: string; base: string },
): Promise<Next> {
  const { repo, store } = visit;
  // The queue's commit becomes the branch's, and its check then belongs to the apply.
  if (batchWith(await store.branch.read(), commit)) return undefined;
  const record = await store.commits.edit(commit, {});
  const start = {
    commit,
    externalId: mergeGroupCheckId(base),
    title: 'Planning',
  };
  const { check } = record.content;
  const id = check && !check.concluded ? check.id : await beginCheck(visit, start);
  await record.save({ check: { id, concluded: false } });

  const review = await reviewMerge(visit, { base, head: commit });
  await updateCheck(repo, id, await checkOf(visit, review, commit));
  await record.save({ review, check: { id, concluded: true } });
  return undefined;
}
