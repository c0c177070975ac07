import type { Stack } from '../../config/stacks.ts';
import { timings } from '../../config/timings.ts';
import { identityOf, isDefinition, type Sibling } from '../../engine/siblings.ts';
import type { Workspace } from '../../stacks/workspace.ts';

/**
 * Describes the stacks of one cluster, as one commit declares them. When a change to many stacks deletes something,
 * each of their jobs asks about all the others. So the first leaves the outlines for the rest, which render only their own.
 */
export async function describeOnce(workspace: Workspace, commit: string, stacks: Stack[]): Promise<Sibling[]> {
  const [first, second] = stacks;
  if (!first || !second) return workspace.describe(stacks);
  const { declaredObjects, clock } = workspace.store;
  const key = encodeURIComponent(first.cluster);
  const stored = await declaredObjects.tryGet(key);
  // A commit's chart or remote base can come to render otherwise, so they are kept no longer than a job keeps its own.
  const isCurrent = stored?.commit === commit && clock.now() < stored.at + timings.job;
  const { at, stacks: stored_ } = isCurrent ? stored : { at: clock.now(), stacks: {} };
  const known = new Map(Object.entries(stored_));

  const rendered = await workspace.describe(stacks.filter(({ name }) => !known.has(name)));
  const cached = stacks.flatMap(({ name, namespace }) => {
    const manifests = known.get(name)?.map((object) => ({ object }));
    return manifests ? [{ name, namespace, manifests, broken: false }] : [];
  });
  // An error may pass, and a definition is kept whole, so it may hold what must not be stored.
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
