import { textAt } from '../../model/json.ts';
import { isBuiltIn, type KubeObject, type LiveObject, typeOf } from '../../model/object.ts';
import type { Declared } from '../declared.ts';
import { eventsOf } from '../health/diagnosis.ts';
import { hasTtl, type Readiness, readinessOf, reasonIn } from '../health/readiness.ts';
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
  /** Later writes rely on it, so it must be known to have succeeded. */
  isReliedOn: boolean;
}

/** A custom resource whose controller, if it has one, has not spoken yet. */
export function isSilent({ id, resource }: Declared, object: KubeObject): boolean {
  return !isBuiltIn(id) && resource.hasStatus === true && object.status === undefined;
}

/** Readiness, where the object alone does not tell it. */
export async function checkHealth(context: Context, watched: Watched, isFirstLook: boolean): Promise<Readiness> {
  const { task, last } = watched;
  if (watched.goneAt !== undefined) return checkVanished(context, watched, watched.goneAt);
  if (task.type === 'hook' && textAt(last, 'status', 'phase') === 'Running')
    return { state: 'progressing', why: 'it has not finished' };

  const { planning, inventory, clock } = context;
  const since = inventory.entry(task.change)?.rollout?.since;
  const isEarly =
    since !== undefined && (isFirstLook || clock.now() - since < Math.min(newsMs, planning.stack.healthTimeout * 500));
  if (isEarly && isSilent(task.declared, last)) {
    return { state: 'progressing', why: 'its controller has not seen it yet' };
  }
  const readiness = readinessOf(last);
  if (readiness.state !== 'progressing' || typeOf(last) !== 'PersistentVolumeClaim') return readiness;
  // The event says so too where RBAC hides the StorageClass.
  const events = await eventsOf(planning.cluster, last);
  return events.some((event) => textAt(event, 'reason') === 'WaitForFirstConsumer') ? { state: 'ready' } : readiness;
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

  const why = 'it is gone, and no event that Lockstep may read says that it succeeded. The next run starts it again';
  if (clock.now() - goneAt < newsMs) return { state: 'progressing', why };
  // Events expire, and a Job that nothing waits for is not run twice on a doubt.
  return isReliedOn ? { state: 'failed', why } : { state: 'ready' };
}
