import { ClusterError, isStatusError, Unreachable } from '../../kubernetes/failures.ts';
import { type ClusterIdentity, identify, isSameCluster } from '../../kubernetes/identity.ts';
import { InputError, problemsOf } from '../../model/errors.ts';
import { keyOf, type ObjectId } from '../../model/object.ts';
import { emptyPlan, hasChanges, type StackPlan } from '../../model/plan.ts';
import type { HookRound } from '../../store/stack-state.ts';
import type { Declared } from '../declared.ts';
import { isSkipped } from '../hooks.ts';
import { type Order, orderWrites } from '../order.ts';
import { webhookRepairOf } from '../prerequisites.ts';
import { possibleKeysOf } from '../siblings.ts';
import { oncePerCause } from '../status-errors.ts';
import type { Declaration, Task } from '../task.ts';
import { isSubstantial } from '../task.ts';
import { planDeclarations } from './declaration.ts';
import { declare } from './declare.ts';
import { describeDependents } from './dependents.ts';
import { linkGenerations } from './generated.ts';
import { planHooks, skippedHooks } from './hooks.ts';
import { planNamespace } from './namespace.ts';
import type { Unreadable } from './observe.ts';
import { type ObservedObject, observe } from './observe.ts';
import { enforcePolicies } from './policies.ts';
import type { Unblockers } from './proposals.ts';
import { settleProposals } from './proposals.ts';
import { releasesLeftBehind } from './releases.ts';
import { checkEmptiness, planRemovals } from './removals.ts';
import type { Planning, PlanRequest } from './request.ts';
import { noteRisks } from './risks.ts';

export interface Work {
  planning: Planning;
  identity: ClusterIdentity;
  observedObjects: Map<string, ObservedObject>;
  tasks: Task[];
  /** Of all that is declared, also of a rejected object, which has no task. */
  order: Order;
  unblockers: Map<Declared, Unblockers>;
  /** The tasks only repair a conversion webhook. The stack must be planned again once its objects can be read. */
  isPartial?: true;
  /** Absent for a stack without hooks. */
  round?: HookRound;
}

export interface Planned {
  plan: StackPlan;
  /** Absent when errors keep the stack from being applied. */
  work?: Work;
}

/** Bad input and a failing cluster become errors of the plan. Any other failure throws. */
export async function planStack(request: PlanRequest): Promise<Planned> {
  const { stack, rendering } = request;
  const plan = { ...emptyPlan(stack), errors: [...rendering.errors], warnings: [...rendering.warnings] };
  try {
    return { plan, work: await fill(plan, request) };
  } catch (error) {
    if (!belongsInPlan(error)) throw error;
    return { plan: withError(plan, error) };
  }
}

export function belongsInPlan(error: unknown): boolean {
  return error instanceof InputError || error instanceof ClusterError || isStatusError(error);
}

/** The changes are dropped, because a part of them could pass for all. */
export function withError(plan: StackPlan, error: unknown): StackPlan {
  return {
    ...plan,
    changes: [],
    errors: [...plan.errors, ...problemsOf(error)],
    ...(error instanceof Unreachable && plan.errors.length === 0 && { unreachable: true }),
    ...(!(error instanceof InputError) && { retryable: true }),
  };
}

async function fill(plan: StackPlan, request: PlanRequest): Promise<Work | undefined> {
  const { cluster, stack, state, rendering } = request;
  const [discovery, identity] = await Promise.all([cluster.discover(), identify(cluster)]);
  assertSameCluster(request, identity);
  // Before the first apply there is no id, and no object can have this one.
  const planning = {
    ...request,
    discovery,
    owner: { id: state?.owner ?? 'none-yet', stack: stack.name, repository: state?.repository },
    skipped: new Set(
      rendering.manifests.filter(isSkipped).flatMap(({ object }) => possibleKeysOf(object, stack.namespace)),
    ),
    omitted: new Set(rendering.omitted?.flatMap((object) => possibleKeysOf(object, stack.namespace))),
  };

  const { declared, errors } = await declare(planning, rendering.manifests);
  plan.errors.push(...oncePerCause(errors));
  // What could not be read would look as if it had been removed.
  const isComplete = plan.errors.length === 0;
  const baseline =
    planning.baseline && (await declare({ ...planning, stack: planning.baseline.stack }, planning.baseline.manifests));
  const { observedObjects, unreadable } = await observe(planning, declared, baseline?.declared ?? []);
  const observedOf = (id: ObjectId) => observedObjects.get(keyOf(id)) as ObservedObject;

  const ordinary = declared.filter(({ hook, key }) => !hook && observedObjects.has(key));
  const proposals = await planDeclarations(planning, ordinary, observedOf);
  const hooks = await planHooks(planning, observedObjects, proposals);
  const { removals, problems } = await planRemovals(planning, isComplete ? [...observedObjects.values()] : []);
  if (isComplete && declared.length === 0) plan.warnings.push(...(await checkEmptiness(planning, removals)));

  const namespace = await planNamespace(planning, declared);
  const allProposals = [...proposals, ...hooks.proposals];
  const { declarations, blocking, harmless, unblockers, retryable } = await settleProposals(
    planning,
    allProposals,
    removals,
    namespace,
  );
  if (retryable) plan.retryable = true;
  const order = orderWrites(declared);
  const owned = [...declarations, ...removals];
  const tasks = namespace ? [namespace, ...owned] : owned;
  const forbidden = await enforcePolicies(planning, observedObjects, tasks);
  plan.errors.push(...oncePerCause([...blocking, ...forbidden]), ...(isComplete ? order.errors : []));
  const isBlocked = plan.errors.length > 0;
  plan.errors.push(...oncePerCause([...harmless, ...problems]));

  linkGenerations(declarations, removals, observedOf);
  await describeDependents(planning, observedObjects, tasks);
  noteRisks(owned, observedOf);
  const repairs = unreadable.flatMap((each) => repairsOf(each, declarations));
  plan.warnings.push(...unreadable.map(describeUnreadable));
  plan.changes = tasks.map(({ change }) => change);
  const remarks = hasChanges(plan)
    ? [...skippedHooks(rendering.manifests), ...(await releasesLeftBehind(planning, observedObjects))]
    : [];
  plan.warnings.push(...remarks);
  if (isBlocked) return undefined;
  const work = { planning, identity, observedObjects, tasks, order, unblockers, round: structuredClone(hooks.round) };
  if (repairs.length === 0) return work;
  return {
    ...work,
    tasks: [...new Set(repairs)],
    order: { ...order, needs: new Map() },
    round: state?.hooks,
    isPartial: true,
  };
}

/** Throws unless the change itself may make the kind readable again. */
function repairsOf({ error }: Unreadable, declarations: Declaration[]): Declaration[] {
  const isRepair = webhookRepairOf(error);
  const repairs = declarations.filter(
    (task) => task.type === 'put' && isSubstantial(task) && isRepair(task.declared.object),
  );
  if (repairs.length === 0) throw error;
  return repairs;
}

function describeUnreadable({ type }: Unreadable): string {
  return `This plan leaves out every ${type.kind}, because their conversion webhook fails. Lockstep first applies what may repair it, and then plans them.`;
}

export function assertSameCluster(
  { state, stack }: Pick<PlanRequest, 'state' | 'stack'>,
  identity: ClusterIdentity,
): void {
  if (!state?.cluster || state.objects.length + state.pending.length === 0 || isSameCluster(state.cluster, identity))
    return;
  throw new InputError(
    `The state of ${stack.name} belongs to another cluster (at ${state.cluster.server}) than the one now reached as ${stack.cluster}. ` +
      'Point the stack back at its cluster, or give it a new name. If the cluster was rebuilt, run `lockstep state rebuild`.',
  );
}
