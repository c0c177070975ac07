import type { FieldRule, Stack } from '../../config/stacks.ts';
import type { Cluster } from '../../kubernetes/cluster.ts';
import type { Discovery } from '../../kubernetes/discovery.ts';
import { isOmitted } from '../../manifests/omit.ts';
import type { Rendering } from '../../manifests/rendering.ts';
import { matchesWildcard } from '../../model/field-pattern.ts';
import { keyOf, type Manifest, type ObjectId, typeOf } from '../../model/object.ts';
import type { StackState } from '../../store/stack-state.ts';
import type { Owner } from '../owner-labels.ts';
import type { Siblings } from '../siblings.ts';

export interface PlanRequest {
  stack: Stack;
  rendering: Rendering;
  state: StackState | undefined;
  cluster: Cluster;
  siblings: Siblings;
  /** Patterns of the only namespaces that the operator lets the stack reach. */
  namespaces?: string[];
  /** The `sensitive` rules of the commit that a stack last applied, for a state that does not track them. */
  appliedRules?(stack: string): Promise<FieldRule[]>;
  /** For a pull request: what the base branch declares. It tells the pull request's edits from earlier merges. */
  baseline?: { stack: Stack; manifests: Manifest[] };
}

/** A request, with what every part of planning needs to know. */
export interface Planning extends PlanRequest {
  discovery: Discovery;
  owner: Owner;
  /** The keys of the objects that Git declares as hooks which are never run. */
  skipped: Set<string>;
  /** The keys of the rendered objects that the stack omits. */
  omitted: Set<string>;
}

/** An object that Git no longer renders is omitted too, if a pattern matches it. */
export function omits({ stack, omitted }: Planning, id: ObjectId): boolean {
  return omitted.has(keyOf(id)) || isOmitted(stack, id);
}

export function isWithinReach({ namespaces }: Pick<PlanRequest, 'namespaces'>, id: ObjectId): boolean {
  const namespace = typeOf(id) === 'Namespace' ? id.name : id.namespace;
  return !namespaces || (namespace !== '' && namespaces.some((pattern) => matchesWildcard(pattern, namespace)));
}
