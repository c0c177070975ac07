import { numberAt, textAt } from '../../model/json.ts';
import { isBuiltIn, type KubeObject, type LiveObject, typeOf } from '../../model/object.ts';
import { remember } from '../../model/remember.ts';
import type { Declared } from '../declared.ts';
import { eventsOf, listIfAllowed } from '../health/diagnosis.ts';
import { hasTtl, readinessOf } from '../health/readiness.ts';
import type { HealthRules } from '../health/rules.ts';
import { hasStatus, namesGeneration, reasonIn } from '../health/status.ts';
import { progressing, type Readiness, unseen } from '../health/verdict.ts';
import type { Declaration } from '../task.ts';
import type { Context } from './context.ts';

/** For a controller's first status, or a Job's last event, to arrive. */
const newsMs = 3000;

export interface Watched {
  task: Declaration;
  /** As it was last seen. */
  last: LiveObject;
  /** When it was found gone. */
  goneAt?: number;
  /** Someone has changed its pod template during the wait, so its pods are not the ones that Git declares. */
  isChanged?: boolean;
  /** Later writes rely on it, so it must be known to have succeeded. */
  isReliedOn: boolean;
}

/** By kind, whether any of its objects in the cluster has a status. */
export type KindsWithStatus = Map<string, Promise<boolean>>;

/** Whether a custom resource that was just written has no status, or one that could be about its earlier spec. */
export function mayBeOutdated(rules: HealthRules, { id, resource }: Declared, object: KubeObject): boolean {
  if (isBuiltIn(id) || rules.acceptsAnything(object)) return false;
  if (!hasStatus(object)) return resource.hasStatus === true;
  return (numberAt(object, 'metadata', 'generation') ?? 1) > 1 && !namesGeneration(object);
}

/** Readiness, where the object alone does not tell it. */
export async function checkHealth(
  context: Context,
  watched: Watched,
  { isFirstLook, kindsWithStatus }: { isFirstLook: boolean; kindsWithStatus: KindsWithStatus },
): Promise<Readiness> {
  const { task, last } = watched;
  if (watched.goneAt !== undefined) return checkVanished(context, watched, watched.goneAt);
  if (watched.isChanged) return { state: 'failed', why: 'someone changed its pod template during the rollout' };
  // No rule cuts a hook short, because what follows may delete it.
  if (task.type === 'hook')
    return textAt(last, 'status', 'phase') === 'Running' ? progressing('it has not finished') : readinessOf(last);

  const { planning, inventory, healthRules, clock } = context;
  const { declared } = task;
  const since = inventory.entry(task.change)?.rollout?.since;
  const isEarly =
    since !== undefined && (isFirstLook || clock.now() - since < Math.min(newsMs, planning.stack.healthTimeout * 500));
  if (isEarly && mayBeOutdated(healthRules, declared, last)) return unseen;

  const observed = context.observedObjects.get(declared.key);
  const sensitivity =
    observed && 'sensitivity' in observed ? declared.sensitivity.with(observed.sensitivity) : declared.sensitivity;
  const readiness = await healthRules.check(last, sensitivity);
  // An object that has long been without a status will not get one by waiting.
  if (readiness.state === 'unknown' && since !== undefined && !isBuiltIn(declared.id) && !hasStatus(last)) {
    const isExpected = await remember(kindsWithStatus, typeOf(last), () => hasAnyStatus(context, declared));
    if (isExpected) return progressing('it has no status yet, although others of its kind have one');
  }
  if (readiness.state !== 'progressing' || typeOf(last) !== 'PersistentVolumeClaim') return readiness;
  // The event says so too where RBAC hides the StorageClass.
  const events = await eventsOf(planning.cluster, last);
  return events.some((event) => textAt(event, 'reason') === 'WaitForFirstConsumer') ? { state: 'ready' } : readiness;
}

async function hasAnyStatus({ planning }: Context, { id, resource }: Declared): Promise<boolean> {
  // A stack that is kept to some namespaces reads no others.
  const scopes = planning.namespaces ? [id.namespace] : new Set([id.namespace, '']);
  for (const namespace of scopes) {
    const others = await listIfAllowed(planning.cluster, resource, { namespace: namespace || undefined });
    if (others.some(hasStatus)) return true;
  }
  return false;
}

/** A Job's TTL can remove it while nobody looks, and then only its events say how it ended. */
async function checkVanished(
  { planning, clock }: Context,
  { last, isReliedOn }: Watched,
  goneAt: number,
): Promise<Readiness> {
  if (!hasTtl(last)) return { state: 'failed', why: 'it was deleted while Lockstep waited for it' };
  const events = await eventsOf(planning.cluster, last);
  const find = (reason: RegExp) => events.find((event) => reason.test(textAt(event, 'reason') ?? ''));
  const failure = find(/Exceeded$|^PodFailurePolicy$|^FailedIndexes$/);
  if (failure) return { state: 'failed', why: `it failed: ${reasonIn(failure)}` };
  if (find(/^Completed$/)) return { state: 'ready' };

  const why = 'it is gone, and Lockstep can read no event that says it succeeded. The next run starts it again';
  if (clock.now() - goneAt < newsMs) return { state: 'progressing', why };
  // Events expire, so a Job that nothing waits for is taken to have succeeded, and does not run twice.
  return isReliedOn ? { state: 'failed', why } : { state: 'ready' };
}
