import type { Stack } from '../../config/stacks.ts';
import { timings } from '../../config/timings.ts';
import type { Sibling } from '../../engine/siblings.ts';
import { identityOf, isDefinition } from '../../engine/siblings.ts';
import type { PushRef } from '../../model/run.ts';
import type { SiblingSource } from '../../stacks/siblings.ts';
import type { Workspace } from '../../stacks/workspace.ts';
import { namesIn, pushesOf } from '../../store/branch.ts';
import type { Using } from '../context.ts';
import type { StoredStack } from './stored.ts';

/**
 * Who owns an object is judged at the branch's tip, whichever commit the stack is applying. This reads the branch anew,
 * so that it knows of every commit whose writes the plan has seen in the cluster.
 */
export async function siblingsAtTip(
  { store, revisions }: Using<'store' | 'revisions'>,
  { name, progress }: StoredStack,
  target: PushRef,
): Promise<SiblingSource> {
  const [branch, scheduled] = await Promise.all([store.branch.read(), store.schedule.outOfSyncStacks()]);
  const tip = branch?.lastValidCommit ?? target.commit;
  const { workspace } = await revisions.at(tip);
  // A sibling's job may have ended or not begun, so the pushes say which stacks changed together with this one.
  const finished = progress.current.finished?.sequence ?? 0;
  const since = pushesOf(branch, name).find(({ sequence }) => sequence > finished)?.sequence ?? target.sequence;
  const touched = branch?.pushes.filter(({ sequence }) => sequence >= since).flatMap(namesIn) ?? [];
  const describe = (stacks: Stack[]) => describeOnce(workspace, tip, stacks);
  return { workspace, outOfSync: new Set([...scheduled, ...touched]), describe };
}

/**
 * When a change to many stacks deletes something, each of their jobs asks what all the others declare. So the first job
 * caches the answer, and the rest render only their own stack.
 */
async function describeOnce(workspace: Workspace, commit: string, stacks: Stack[]): Promise<Sibling[]> {
  const [first, second] = stacks;
  if (!first || !second) return workspace.describe(stacks);
  const { declaredObjects, clock } = workspace.store;
  const key = encodeURIComponent(first.cluster);
  const stored = await declaredObjects.tryGet(key);
  // A commit's chart or remote base can change, so the cache lasts no longer than one job.
  const isCurrent = stored?.commit === commit && clock.now() < stored.at + timings.job;
  const { at, stacks: cachedStacks } = isCurrent ? stored : { at: clock.now(), stacks: {} };
  const known = new Map(Object.entries(cachedStacks));

  const rendered = await workspace.describe(stacks.filter(({ name }) => !known.has(name)));
  const cached = stacks.flatMap(({ name, namespace }) => {
    const manifests = known.get(name)?.map((object) => ({ object }));
    return manifests ? [{ name, namespace, manifests, broken: false }] : [];
  });
  // A definition is needed whole, and could hold what must not be stored.
  const lasting = rendered.filter(
    ({ broken, manifests }) => !broken && !manifests.some(({ object }) => isDefinition(object)),
  );
  for (const { name, manifests } of lasting)
    known.set(
      name,
      manifests.map(({ object }) => identityOf(object)),
    );
  if (lasting.length > 0) await declaredObjects.write(key, { commit, at, stacks: Object.fromEntries(known) });
  return [...rendered, ...cached];
}
