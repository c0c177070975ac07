import pMap from 'p-map';
import { mergesBetween } from '../../adapters/github/commits.ts';
import { unless } from '../../adapters/github/errors.ts';
import { reachFurther, touchedStacks } from '../../manifests/touched.ts';
import { type Batch, type Branch, type Merge, namesIn } from '../../store/branch.ts';
import type { Visit } from '../context.ts';
import { revisionAt } from '../revisions.ts';
import { landmarkOn, moveLandmark } from './input-index.ts';

const keepBatchesMs = 7 * 24 * 3600_000;

/** Adds the batch that brings the branch to a new tip. */
export async function advance(visit: Visit, branch: Branch, tip: string): Promise<Partial<Branch>> {
  const { repo, settings, store } = visit;
  const { soundTip, batches, announced } = branch;
  const [after, before, landmark, merges] = await Promise.all([
    revisionAt(visit, tip),
    // After a force-push the old commit may be gone. Every stack then counts as touched.
    soundTip === undefined ? undefined : unless([404, 422], revisionAt(visit, soundTip)),
    landmarkOn(visit, branch),
    mergesBetween(repo, settings.branch, soundTip, tip),
  ]);
  const edited = new Set(before ? await touchedStacks(before, after, landmark) : after.stacks);
  // When the operator adds a cluster, its stacks are new here although no commit touched them.
  const known = new Set(batches.flatMap(namesIn));
  const touched = after.stacks.filter((stack) => edited.has(stack) || !known.has(stack.name));
  const reachesFurther =
    touched.some(({ name }) => !known.has(name)) ||
    (await reachFurther(before ?? { ...after, stacks: [] }, { ...after, stacks: touched }));
  const batch: Batch = {
    // Time keeps serials rising even if this document is lost.
    serial: Math.max(store.clock(), announced + 1, (batches.at(-1)?.serial ?? 0) + 1),
    commit: tip,
    from: soundTip,
    stacks: touched.map(({ name, cluster }) => ({ name, cluster })),
    reachesFurther: reachesFurther || undefined,
    merges: await attribute(
      visit,
      merges,
      touched.map(({ name }) => name),
    ),
    errors: after.errors,
  };
  if (after.errors.length > 0) return { tip, batches: [...batches, batch] };

  const declared = new Set(after.stacks.map(({ name }) => name));
  const current = [...batches, batch].map((each) => ({
    ...each,
    stacks: each.stacks.map((stack) => (declared.has(stack.name) ? stack : { removedBy: tip, ...stack })),
  }));
  const footprints = await moveLandmark(visit, landmark, after);
  return { tip, soundTip: tip, footprints, batches: await prune(visit, current, announced) };
}

/** A pull request's plan says which stacks are its own. What no plan accounts for is put down to every merge. */
export async function attribute(
  { store }: Visit,
  merges: Omit<Merge, 'stacks'>[],
  touched: string[],
): Promise<Merge[]> {
  const plannedBy = async ({ pull }: Omit<Merge, 'stacks'>) => {
    const review = pull && (await store.pulls.read(String(pull.number)))?.review;
    return review?.outcome === 'planned' && review.head === pull?.head
      ? new Set(review.stacks.map(({ name }) => name))
      : undefined;
  };
  const plans = await pMap(merges, plannedBy, { concurrency: 8 });
  const isAccountedFor = (name: string) => plans.some((names) => !names || names.has(name));
  return merges.map((merge, index) => ({
    ...merge,
    stacks: touched.filter((name) => (plans[index]?.has(name) ?? true) || !isAccountedFor(name)),
  }));
}

/** Keeps the batches that are recent, that are some stack's newest, or whose approvals a stack may still need. */
async function prune({ store }: Visit, batches: Batch[], announced: number): Promise<Batch[]> {
  const unsettled = await store.agenda.unsettledStacks();
  const newest = new Map(batches.flatMap((batch) => namesIn(batch).map((name) => [name, batch])));
  const isRecent = ({ serial }: Batch) => serial > announced || serial > store.clock() - keepBatchesMs;
  return batches.filter(
    (batch) => isRecent(batch) || batch.stacks.some(({ name }) => unsettled.has(name) || newest.get(name) === batch),
  );
}
