import { isDeepStrictEqual } from 'node:util';
import pMap from 'p-map';
import type { Freeze } from '../../config/freezes.ts';
import { approversOf } from '../../config/operator.ts';
import type { Stack } from '../../config/stacks.ts';
import { reachFurther, touchedStacks } from '../../manifests/touched.ts';
import { matchesAny } from '../../model/field-pattern.ts';
import { remember } from '../../model/remember.ts';
import { freezesOf } from '../../stacks/freezes.ts';
import { type Branch, type Merge, namesIn, newestPushes, type Push, targetOf } from '../../store/branch.ts';
import type { StackProgress } from '../../store/progress.ts';
import type { Store } from '../../store/store.ts';
import type { Using } from '../context.ts';
import { withOldOwners } from '../stack/handovers.ts';
import { inputIndexOf, updateInputIndex } from './input-index.ts';

const keepPushesMs = 7 * 24 * 3600_000;

/** Adds the push that brings the branch to a new tip. */
export async function advance(
  context: Using<'repo' | 'settings' | 'store' | 'revisions'>,
  branch: Branch,
  tip: string,
): Promise<Partial<Branch>> {
  const { repo, settings, store, revisions } = context;
  const { lastValidCommit, pushes, dispatched } = branch;
  const [after, before, index, merges] = await Promise.all([
    revisions.at(tip),
    // After a force-push the old commit may be gone. Every stack then counts as touched.
    revisions.find(lastValidCommit),
    inputIndexOf(context, branch),
    repo.mergesBetween(settings.branch, lastValidCommit, tip),
  ]);
  const edited = new Set(before ? await touchedStacks(before, after, index) : after.stacks);
  // When the operator adds a cluster, its stacks are new here although no commit touched them.
  const known = new Set(pushes.flatMap(namesIn));
  // A commit has one check. If a force-push brings the commit back, that check must go on covering the stacks that it did.
  const covered = new Set(pushes.filter(({ commit }) => commit === tip).flatMap(namesIn));
  const freezes = freezesOf(after.stacks);
  const isLifted = (freeze: Freeze) =>
    after.errors.length === 0 && !freezes.some((kept) => isDeepStrictEqual(kept, freeze));
  const lifted = branch.freezes?.filter(isLifted) ?? [];
  const freed = await mayWaitToAdopt(store, branch, after.stacks, lifted);
  const changed = after.stacks.filter(
    (stack) => edited.has(stack) || !known.has(stack.name) || covered.has(stack.name) || freed.includes(stack),
  );
  const touched = await withOldOwners(store, after.stacks, changed);
  const reachesFurther =
    (after.errors.length === 0 && !isDeepStrictEqual(freezes, branch.freezes ?? [])) ||
    touched.some(({ name }) => !known.has(name)) ||
    (await reachFurther(before ?? { ...after, stacks: [] }, { ...after, stacks: touched }));
  const push: Push = {
    // Time keeps the sequence rising even if this document is lost.
    sequence: Math.max(store.clock.now(), dispatched + 1, (pushes.at(-1)?.sequence ?? 0) + 1),
    commit: tip,
    from: lastValidCommit,
    isFastForward: (lastValidCommit && (await repo.descends({ from: lastValidCommit, to: tip }))) || undefined,
    stacks: touched.map(({ name, cluster, retired }) => ({ name, cluster, isRetired: retired })),
    lifted: lifted.length > 0 ? lifted : undefined,
    reachesFurther: reachesFurther || undefined,
    merges: await attribute(
      store,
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
  const inputPaths = await updateInputIndex(store, index, after);
  const guarded = settings.clusters.flatMap(({ name, approvers }) => (approvers ? [[name, approvers] as const] : []));
  return {
    tip,
    lastValidCommit: tip,
    inputPaths,
    dashboard: after.file.dashboard || (branch.dashboard === undefined ? undefined : false),
    freezes: freezes.length > 0 ? freezes : undefined,
    approvers: guarded.length > 0 ? Object.fromEntries(guarded) : undefined,
    pushes: await prune(context, current, dispatched),
  };
}

/** A freeze also holds a stack that would adopt from one that it names. Any stack that is behind may be such a stack. */
async function mayWaitToAdopt(store: Store, branch: Branch, stacks: Stack[], lifted: Freeze[]): Promise<Stack[]> {
  const nearby = stacks.filter(({ cluster }) => lifted.some(({ clusters }) => matchesAny(clusters, cluster)));
  const check = async (stack: Stack) => {
    const finished = (await store.progress.tryGet(stack.name))?.finished?.sequence ?? 0;
    return finished < (targetOf(branch, stack.name)?.sequence ?? 0) ? [stack] : [];
  };
  return (await pMap(nearby, check, { concurrency: 16 })).flat();
}

/** A pull request's plan says which stacks are its own. What no plan accounts for is attributed to every merge. */
export async function attribute(store: Store, merges: Omit<Merge, 'stacks'>[], touched: string[]): Promise<Merge[]> {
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

/** Keeps the pushes that are recent, that are some stack's newest, or whose approvals a stack may still need. */
async function prune(
  { store, settings }: Using<'store' | 'settings'>,
  pushes: Push[],
  dispatched: number,
): Promise<Push[]> {
  const outOfSync = await store.schedule.outOfSyncStacks();
  const newest = newestPushes({ pushes });
  const isRecent = ({ sequence }: Push) => sequence > dispatched || sequence > store.clock.now() - keepPushesMs;
  const isInUse = (push: Push) =>
    isRecent(push) || push.stacks.some(({ name }) => outOfSync.has(name) || newest.get(name) === push);
  // A stack that is off or renamed has no job, yet a later apply carries its merges along, and approvers must cover them.
  const started = new Map<string, Promise<StackProgress | undefined>>();
  const awaitsApprovers = async ({ sequence, stacks }: Push) => {
    for (const { name, cluster, removedBy } of stacks) {
      const isGone = removedBy && !pushes.some((push) => push.commit === removedBy && isInUse(push));
      if (isGone || !approversOf(settings, cluster)) continue;
      const progress = await remember(started, name, () => store.progress.tryGet(name));
      if (sequence > (progress?.last?.sequence ?? 0)) return true;
    }
    return false;
  };
  const isKept = await pMap(pushes, (push) => isInUse(push) || awaitsApprovers(push), { concurrency: 8 });
  return pushes.filter((_, index) => isKept[index]);
}
