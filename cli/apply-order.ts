import pMap, { pMapSkip } from 'p-map';
import type { Stack } from '../functions/config/stacks.ts';
import type { Sibling, Siblings } from '../functions/engine/siblings.ts';
import { isLikelyClusterScoped } from '../functions/model/object.ts';
import { remember } from '../functions/model/remember.ts';
import type { Store } from '../functions/store/store.ts';

/** As listed, but each after those that it depends on. It does not recurse, since a chain can be as long as the list. */
export function inOrder(stacks: Stack[]): Stack[] {
  const byName = new Map(stacks.map((stack) => [stack.name, stack]));
  const ordered = new Set<Stack>();
  const ahead = stacks.toReversed();
  for (let stack = ahead.at(-1); stack; stack = ahead.at(-1)) {
    const first = stack.dependsOn.flatMap((name) => byName.get(name) ?? []).filter((each) => !ordered.has(each));
    if (first.length > 0) ahead.push(...first.reverse());
    else ordered.add(ahead.pop() as Stack);
  }
  return [...ordered];
}

/** The stacks of one cluster, so far. */
interface Lane {
  /** The last one that runs alone, if there is one. */
  alone: string[];
  since: string[];
  /** By namespace, the stack that declares or creates it. */
  makers: Map<string, string>;
}

/** By stack, the earlier ones that must end before it starts, whether or not it depends on them. */
export async function predecessors(
  ordered: Stack[],
  siblingsOn: (cluster: string) => Siblings,
  store: Store,
): Promise<Map<string, string[]>> {
  const before = new Map<string, string[]>();
  if (ordered.length === 1) return before;
  const contained = await containedStacks(ordered, siblingsOn, store);
  const lanes = new Map<string, Lane>();
  for (const { name, cluster, namespace, createNamespace } of ordered) {
    const lane = remember(lanes, cluster, (): Lane => ({ alone: [], since: [], makers: new Map() }));
    const objects = contained.get(name);
    if (!objects) {
      before.set(name, [...lane.alone, ...lane.since]);
      lanes.set(cluster, { alone: [name], since: [], makers: new Map() });
      continue;
    }
    const used = new Set(
      objects.map(({ kind, metadata }) => (kind === 'Namespace' ? metadata.name : metadata.namespace || namespace)),
    );
    before.set(name, [...lane.alone, ...[...used].flatMap((each) => lane.makers.get(each) ?? [])]);
    lane.since.push(name);
    for (const { kind, metadata } of objects) if (kind === 'Namespace') lane.makers.set(metadata.name, name);
    if (createNamespace && !lane.makers.has(namespace)) lane.makers.set(namespace, name);
  }
  return before;
}

/**
 * The objects of each stack that stays within namespaces. Any other stack runs alone on its cluster: one that declares
 * something like a CRD or a webhook, one that removes such an object or a Namespace, and one that cannot be read.
 */
async function containedStacks(stacks: Stack[], siblingsOn: (cluster: string) => Siblings, { states }: Store) {
  const clusters = new Set(stacks.map(({ cluster }) => cluster));
  const described = await Promise.allSettled([...clusters].map((cluster) => siblingsOn(cluster).planned()));
  const siblings = described.flatMap((each) => (each.status === 'fulfilled' ? each.value.siblings : []));
  const ifContained = async ({ name, manifests }: Sibling) => {
    const objects = manifests.map(({ object }) => object);
    const namespaces = new Set(objects.flatMap(({ kind, metadata }) => (kind === 'Namespace' ? metadata.name : [])));
    const applied = await states.tryGet(name).then(
      (state) => state?.objects ?? [],
      () => undefined,
    );
    const isContained =
      objects.every(({ kind }) => kind === 'Namespace' || !isLikelyClusterScoped(kind)) &&
      applied?.every((id) => id.namespace !== '' || (id.kind === 'Namespace' && namespaces.has(id.name)));
    return isContained ? ([name, objects] as const) : pMapSkip;
  };
  return new Map(await pMap(siblings, ifContained, { concurrency: 16 }));
}
