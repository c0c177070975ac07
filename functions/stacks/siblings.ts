import pMap from 'p-map';
import type { Stack } from '../config/stacks.ts';
import { stackName } from '../config/stacks.ts';
import type { Sibling, Siblings } from '../engine/siblings.ts';
import { Declarations } from '../engine/siblings.ts';
import { groupBy } from '../model/group-by.ts';
import { keyOf } from '../model/object.ts';
import { remember } from '../model/remember.ts';
import type { StackState } from '../store/stack-state.ts';
import type { Store } from '../store/store.ts';

const statesAtOnce = 8;

interface Describable {
  stacks: Stack[];
  describe(stacks: Stack[]): Promise<Sibling[]>;
}

/** The stacks among which ownership is judged. */
export interface SiblingSource {
  workspace: Describable;
  /** The names of the stacks whose declarations may not be applied yet. */
  outOfSync: Set<string>;
  /** Takes the workspace's place for those stacks, where there is a cheaper way than to render each. */
  describe?: Describable['describe'];
  /** Their errors hold no delete back. */
  ignoresErrors?: boolean;
}

/** By cluster. Rendering is costly, so each answer is worked out at most once, and only if a plan asks for it. */
export function siblingsOf(
  states: Store['states'],
  planned: Describable,
  source: () => Promise<SiblingSource>,
): (cluster: string) => Siblings {
  const made = new Map<string, Promise<Declarations>>();
  const once = (key: string, describe: () => Promise<Sibling[]>) =>
    remember(made, key, async () => new Declarations(await describe()));
  const stored = new Map<string, Promise<StackState | undefined>>();
  const lagging = new Map<string, ReturnType<Siblings['laggingRecords']>>();
  const byName = new WeakMap<Stack[], Map<string, Stack[]>>();
  const declaredBy = (name: string) =>
    once(`stack ${name}`, async () => {
      const { workspace } = await source();
      return workspace.describe(
        remember(byName, workspace.stacks, () => groupBy(workspace.stacks, (stack) => stack.name)).get(name) ?? [],
      );
    });

  return (cluster) => ({
    planned: () => once(`planned ${cluster}`, () => planned.describe(planned.stacks.filter(isOn(cluster)))),
    outOfSync: () => once(`out of sync ${cluster}`, async () => describeOutOfSync(await source(), cluster)),
    declaredBy,
    laggingRecords: () => remember(lagging, cluster, async () => readLagging(states, await source(), cluster)),
    async stateOf({ id, stack }) {
      // The name comes from the cluster, and is about to become part of a key.
      if (!stackName.safeParse(stack).success) return undefined;
      const state = await remember(stored, stack, () => states.read(stack));
      return state?.owner === id ? state : undefined;
    },
  });
}

/** A stack that is off is never applied, so it always counts. */
async function describeOutOfSync(source: SiblingSource, cluster: string): Promise<Sibling[]> {
  const { workspace, outOfSync, ignoresErrors, describe = (stacks) => workspace.describe(stacks) } = source;
  const stacks = workspace.stacks
    .filter(isOn(cluster))
    .filter(({ name, apply }) => outOfSync.has(name) || apply === 'off');
  const creators = new Set(stacks.flatMap(({ name, createNamespace }) => (createNamespace ? name : [])));
  return (await describe(stacks)).map((sibling) => {
    const isIdle = !outOfSync.has(sibling.name);
    const createsNamespace = creators.has(sibling.name);
    return { ...sibling, isIdle, createsNamespace, broken: sibling.broken && !isIdle && !ignoresErrors };
  });
}

/** Of the stacks that are out of sync or off, and of those whose entry is gone. */
async function readLagging(
  states: Store['states'],
  { workspace, outOfSync }: SiblingSource,
  cluster: string,
): ReturnType<Siblings['laggingRecords']> {
  const stacks = new Map(workspace.stacks.map((stack) => [stack.name, stack]));
  const names = (await states.names()).filter((name) => {
    const stack = stacks.get(name);
    return !stack || (stack.cluster === cluster && (outOfSync.has(name) || stack.apply === 'off'));
  });
  const read = await pMap(names, (name) => states.tryGet(name), { concurrency: statesAtOnce });
  const records = read.flatMap((state) => (state ? [...state.objects, ...state.pending] : []));
  return groupBy(
    records.filter(({ secretFields }) => secretFields),
    keyOf,
  );
}

function isOn(cluster: string): (stack: Stack) => boolean {
  return (stack) => stack.cluster === cluster;
}
