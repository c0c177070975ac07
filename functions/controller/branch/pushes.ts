import pMap from 'p-map';
import { reachFurther, touchedStacks } from '../../manifests/touched.ts';
import { type Branch, type Merge, namesIn, type Push } from '../../store/branch.ts';
import type { JobContext } from '../context.ts';
import { findRevision, revisionAt } from '../revisions.ts';
import { inputIndexOf, updateInputIndex } from './input-index.ts';

const keepPushesMs = 7 * 24 * 3600_000;

/** Adds the batch that brings the branch to a new tip. */
export async function advance(context: JobContext, branch: Branch, tip: string): Promise<Partial<Branch>> {
  const { repo, settings, store } = context;
  const { lastValidCommit, pushes, dispatched } = branch;
  const [after, before, index, merges] = await Promise.all([
    revisionAt(context, tip),
    // After a force-push the old commit may be gone. Every stack then counts as touched.
    lastValidCommit === undefined ? undefined : findRevision(context, lastValidCommit),
    inputIndexOf(context, branch),
    repo.mergesBetween(settings.branch, lastValidCommit, tip),
  ]);
  const edited = new Set(before ? await touchedStacks(before, after, index) : after.stacks);
  // When the operator adds a cluster, its stacks are new here although no commit touched them.
  const known = new Set(pushes.flatMap(namesIn));
  const touched = after.stacks.filter((stack) => edited.has(stack) || !known.has(stack.name));
  const reachesFurther =
    touched.some(({ name }) => !known.has(name)) ||
    (await reachFurther(before ?? { ...after, stacks: [] }, { ...after, stacks: touched }));
  const push: Push = {
    // Time keeps serials rising even if this document is lost.
    sequence: Math.max(store.clock.now(), dispatched + 1, (pushes.at(-1)?.sequence ?? 0) + 1),
    commit: tip,
    from: lastValidCommit,
    stacks: touched.map(({ name, cluster }) => ({ name, cluster })),
    reachesFurther: reachesFurther || undefined,
    merges: await attribute(
      context,
      merges,
      touched.map(({ name }) => name),
    ),
    errors: after.errors,
  };
  if (after.errors.length > 0) return { tip, pushes: [...pushes, push] };

  const declared = new Set(after.stacks.map(({ name }) => name));
  const current = [...pushes, push].map((each) => ({
    ...each,
    stacks: each.stacks.map((stack) => (declared.has(stack.name) ? stack : { removedBy: tip, ...stack })),
  }));
  const inputPaths = await updateInputIndex(context, index, after);
  return { tip, lastValidCommit: tip, inputPaths, pushes: await prune(context, current, dispatched) };
}

/** A pull request's plan says which stacks are its own. What no plan accounts for is put down to every merge. */
export async function attribute(
  { store }: JobContext,
  merges: Omit<Merge, 'stacks'>[],
  touched: string[],
): Promise<Merge[]> {
  const plannedBy = async ({ pull }: Omit<Merge, 'stacks'>) => {
    const plan = pull && (await store.pulls.read(String(pull.number)))?.plan;
    return plan?.outcome === 'planned' && plan.head === pull?.head
      ? new Set(plan.stacks.map(({ name }) => name))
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
async function prune({ store }: JobContext, pushes: Push[], dispatched: number): Promise<Push[]> {
  const unsettled = await store.schedule.outOfSyncStacks();
  const newest = new Map(pushes.flatMap((push) => namesIn(push).map((name) => [name, push])));
  const isRecent = ({ sequence }: Push) => sequence > dispatched || sequence > store.clock.now() - keepPushesMs;
  return pushes.filter(
    (push) => isRecent(push) || push.stacks.some(({ name }) => unsettled.has(name) || newest.get(name) === push),
  );
}
