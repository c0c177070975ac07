import type { Confirmed } from '../../kubernetes/cluster.ts';
import type { Resource } from '../../kubernetes/discovery.ts';
import { readObject } from '../../kubernetes/read.ts';
import { InputError } from '../../model/errors.ts';
import { textAt } from '../../model/json.ts';
import type { LiveObject } from '../../model/object.ts';
import { idOf, nameOf } from '../../model/object.ts';
import { poll } from '../../ports/retry.ts';
import { podsOf } from '../health/diagnosis.ts';
import { readinessOf } from '../health/readiness.ts';
import { runsToCompletion } from '../hooks.ts';
import type { Context } from './context.ts';
import { pollBackoff } from './context.ts';

/**
 * Waits until a hook that an earlier run began has ended, because deleting it could cut a migration short. Once its
 * time is up, it may be deleted only if none of its pods is running. Gives the hook as it was last seen.
 */
export async function awaitHookEnd(
  context: Context,
  resource: Resource,
  hook: Confirmed,
): Promise<Confirmed | undefined> {
  const { planning, inventory, clock, log, abortWaits } = context;
  const id = idOf(hook.object);
  if (!runsToCompletion(id) || hasEnded(hook.object)) return hook;
  log.info(`Waiting for the earlier run of the hook ${nameOf(id)}`);
  const since =
    inventory.entry(id)?.rollout?.since ?? Date.parse(textAt(hook.object, 'metadata', 'creationTimestamp') ?? '');
  let live: Confirmed | undefined;
  await poll(clock, { ...pollBackoff, signal: abortWaits }, async () => {
    live = await readObject(planning.cluster, { resource, id });
    if (!live || hasEnded(live.object)) return true;
    if (clock.now() <= since + planning.stack.healthTimeout * 1000) return false;
    if (!(await isRunning(context, live.object))) return true;
    throw new InputError(
      'An earlier run of this hook is still running, so it is not deleted. Wait for it, or delete it by hand.',
    );
  });
  return live;
}

export async function isRunning({ planning }: Context, hook: LiveObject): Promise<boolean> {
  if (!runsToCompletion(hook) || hasEnded(hook)) return false;
  const pods = hook.kind === 'Pod' ? [hook] : await podsOf(planning.cluster, hook);
  return pods.some((pod) => textAt(pod, 'status', 'phase') === 'Running');
}

export function hasSucceeded(hook: LiveObject): boolean {
  return hasEnded(hook) && readinessOf(hook).state === 'ready';
}

function hasEnded(hook: LiveObject): boolean {
  return readinessOf(hook).state !== 'progressing' && textAt(hook, 'status', 'phase') !== 'Running';
}
