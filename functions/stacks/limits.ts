import { isDeepStrictEqual } from 'node:util';
import { coversStack, type Policy } from '../config/policies.ts';
import { type Stack, serviceAccountOf } from '../config/stacks.ts';
import type { NamespaceLimit } from '../engine/plan/request.ts';
import type { StacksFile } from '../manifests/stacks-file.ts';
import { neighboursOf, predecessorsOf } from './predecessors.ts';

/** The limits that a pull request's base branch puts on one of its stacks. */
export interface BaseLimits {
  /** As NAMESPACE/NAME. */
  serviceAccount?: string;
  namespaces?: string[];
  /** Those that the stack itself does not have. */
  policies: Policy[];
}

/** A pull request's lockstep.yaml is not reviewed yet, so its plan keeps the limits of the stacks that it continues. */
export function baseLimitsOf(stack: Stack, base: StacksFile, head: StacksFile): BaseLimits {
  const predecessors = predecessorsOf(stack, base.stacks, head.stacks);
  // A new folder that one of the base's own patterns takes in has the limits that the base gives it.
  const isVouchedFor = stack.retired
    ? isDeepStrictEqual(predecessors, [stack])
    : isDeepStrictEqual(base.entries, head.entries);
  const thoseWith = (key: IdentityKey) =>
    isVouchedFor ? [] : limiting(key, stack, predecessors, neighboursOf(stack, base.stacks));
  const accounts = thoseWith('serviceAccount').map(serviceAccountOf);
  const namespaces = new Set(thoseWith('namespaces').flatMap(({ namespaces = [] }) => namespaces));
  const covers = (policy: Policy) =>
    [stack, ...predecessors].some(({ name }) => coversStack(policy, { name, cluster: stack.cluster }));
  const isKept = (policy: Policy) => stack.policies?.some((own) => isDeepStrictEqual(own, policy));
  return {
    serviceAccount: accounts.find((account) => account === serviceAccountOf(stack)) ?? accounts[0],
    namespaces: namespaces.size > 0 ? [...namespaces] : undefined,
    policies: base.policies.filter((policy) => covers(policy) && !isKept(policy)),
  };
}

type IdentityKey = 'serviceAccount' | 'namespaces';

/** The stacks of the base branch whose value of the key binds this one. */
function limiting(key: IdentityKey, stack: Stack, predecessors: Stack[], neighbours: Stack[]): Stack[] {
  const limited = predecessors.filter((earlier) => earlier[key]);
  if (limited[0]?.name === stack.name) return [limited[0]];
  if (limited.length > 0) return limited;
  // A new stack gains nothing while another on its cluster has no limit, since any pull request can plan that one.
  return neighbours.every((other) => other[key]) ? neighbours : [];
}

/** The user whom the stack's requests impersonate, if any. */
export function userOf(stack: Stack, base: BaseLimits | undefined): string | undefined {
  const account = base?.serviceAccount ?? serviceAccountOf(stack);
  return account && `system:serviceaccount:${account.replace('/', ':')}`;
}

export function namespaceLimitsOf(
  stack: Stack,
  operators: string[] | undefined,
  base: BaseLimits | undefined,
): NamespaceLimit[] | undefined {
  const limits = [
    { setBy: 'operator', patterns: operators },
    { setBy: 'stack', patterns: stack.namespaces },
    { setBy: 'base branch', patterns: base?.namespaces },
  ] as const;
  const set = limits.flatMap(({ setBy, patterns }) => (patterns ? { setBy, patterns } : []));
  return set.length > 0 ? set : undefined;
}

/** The apply will use another identity than the plan did, so RBAC may still refuse it. */
export function warnOfOtherAccount(stack: Stack, base: BaseLimits): string[] {
  const own = serviceAccountOf(stack);
  if (!base.serviceAccount || base.serviceAccount === own) return [];
  const next = own ? `as ${own}` : "with Lockstep's own credential";
  return [
    `This plan was made as the ServiceAccount ${base.serviceAccount}, which the base branch names. After the merge, the stack is applied ${next}.`,
  ];
}
