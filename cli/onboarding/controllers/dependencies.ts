import { groupBy } from '../../../functions/model/group-by.ts';
import type { Contents } from './contents.ts';
import type { Followed } from './follow.ts';
import type { Draft } from './unit.ts';

/** A draft that becomes a stack. */
export interface Planned {
  name: string;
  cluster: string;
  unit: Followed;
  draft: Draft;
  contents: Contents;
}

/** Each stack's `dependsOn`. `clusters` has every unit, also those that get no stack. */
export function findDependencies(clusters: Map<Followed, string>, stacks: Planned[]) {
  const byId = new Map([...clusters].map(([unit, cluster]) => [`${cluster} ${unit.id}`, unit]));
  const stacksOf = groupBy(stacks, ({ unit }) => unit);
  const childrenOf = groupBy(clusters.keys(), ({ parent }) => parent);
  const result = new Map(stacks.map((stack) => [stack, { dependsOn: [] as string[], notes: [] as string[] }]));
  const edges = new Map(stacks.map((stack) => [stack, new Set<Planned>()]));

  /** A HelmRelease was a part of its Kustomization, so it is waited for in any case. */
  function awaited(unit: Followed): Planned[] {
    const children = childrenOf.get(unit)?.filter(({ kind }) => unit.waits || kind === 'HelmRelease') ?? [];
    return [...(stacksOf.get(unit) ?? []), ...children.flatMap(awaited)];
  }

  /** A unit does not exist before its parent is applied, so it waits for what its parent waits for. */
  function needsOf(unit: Followed): string[] {
    return [...(unit.needs ?? []), ...(unit.parent ? needsOf(unit.parent) : [])];
  }

  function namespaceOwners({ unit, draft, cluster }: Planned): Planned[] {
    const ancestors = (each?: Followed): Planned[] =>
      each ? [...(stacksOf.get(each) ?? []), ...ancestors(each.parent)] : [];
    return ancestors(unit.parent).filter(
      (other) =>
        other.cluster === cluster &&
        other.contents.objects.some(
          ({ object }) => object.kind === 'Namespace' && object.metadata.name === draft.settings.namespace,
        ),
    );
  }

  function leadsTo(from: Planned, to: Planned): boolean {
    const reached = new Set([from]);
    for (const each of reached) for (const next of edges.get(each) ?? []) reached.add(next);
    return reached.has(to);
  }

  function link(stack: Planned, others: Planned[]): void {
    for (const other of others.filter((each) => each !== stack && !edges.get(stack)?.has(each))) {
      if (leadsTo(other, stack)) {
        result.get(stack)?.notes.push(`Not carried over: waiting for ${other.name}, which waits for this stack.`);
      } else {
        edges.get(stack)?.add(other);
        result.get(stack)?.dependsOn.push(other.name);
      }
    }
  }

  for (const stack of stacks) link(stack, namespaceOwners(stack));
  for (const stack of stacks) {
    for (const id of new Set(needsOf(stack.unit))) {
      const needed = byId.get(`${stack.cluster} ${id}`);
      if (needed) link(stack, awaited(needed));
      else result.get(stack)?.notes.push(`Not carried over: dependsOn names the ${id}, which init did not find.`);
    }
  }
  return result;
}
