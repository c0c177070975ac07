import type { Policy } from '../../config/policies.ts';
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
import type { Listings } from './listing.ts';

/** Patterns of the only namespaces that a stack may reach. Nothing else that is cluster-scoped is within them. */
export interface NamespaceLimit {
  patterns: string[];
  setBy: 'operator' | 'stack' | 'base branch';
}

export interface PlanRequest {
  stack: Stack;
  rendering: Rendering;
  state: StackState | undefined;
  cluster: Cluster;
  siblings: Siblings;
  /** For plans that share a connection, so that they list a namespace once. An apply always looks again. */
  listings?: Listings;
  /** An object must be within all of these. Absent if there are none. */
  namespaces?: NamespaceLimit[];
  /** For a pull request: the base branch's policies that the stack itself no longer has. */
  basePolicies?: Policy[];
  /** The `sensitive` rules of the commit that a stack last applied, for a state that does not track them. */
  appliedRules?(stack: string): Promise<FieldRule[]>;
  /** For a rollback: the hooks count as run. */
  skipsHooks?: boolean;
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

/** The first limit that keeps the stack from the object. */
export function limitOn(
  { namespaces = [] }: Pick<PlanRequest, 'namespaces'>,
  id: ObjectId,
): NamespaceLimit | undefined {
  const namespace = typeOf(id) === 'Namespace' ? id.name : id.namespace;
  return namespaces.find(
    ({ patterns }) => namespace === '' || !patterns.some((pattern) => matchesWildcard(pattern, namespace)),
  );
}

export function isWithinReach(request: Pick<PlanRequest, 'namespaces'>, id: ObjectId): boolean {
  return !limitOn(request, id);
}

export function describeLimit({ patterns, setBy }: NamespaceLimit): string {
  const listed = patterns.join(', ');
  switch (setBy) {
    case 'operator':
      return `this repository may only reach these namespaces of the cluster: ${listed}. Ask Lockstep's operator.`;
    case 'stack':
      return `this stack may only reach these namespaces: ${listed}. Move the object to another stack, or change the stack's namespaces in lockstep.yaml.`;
    case 'base branch':
      return `the base branch lets this stack reach only these namespaces: ${listed}. Merge the change to lockstep.yaml first, and add the object in a second pull request.`;
  }
}
