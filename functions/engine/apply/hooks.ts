import { readObject } from '../../kubernetes/read.ts';
import type { Problem } from '../../model/errors.ts';
import { InputError } from '../../model/errors.ts';
import type { Declared } from '../declared.ts';
import type { Phase } from '../hooks.ts';
import { hookOf, runsToCompletion } from '../hooks.ts';
import { ownerOf } from '../owner-labels.ts';
import type { Dependents } from '../plan/dependents.ts';
import type { HookForm, RunHook } from '../task.ts';
import { isDisposable, isRecreated } from '../task.ts';
import type { Context } from './context.ts';
import { deleteSparing, searchDependents } from './remove.ts';
import { awaitHookEnd, hasSucceeded, isRunning } from './running-hook.ts';
import { awaitHealth } from './wait.ts';
import { put, replace, secretFieldsOf, untilGone } from './write.ts';

/**
 * Writes a hook and waits for it to finish. Gives the cause if it fails. One that an earlier job began is not begun again.
 * The hooks of a phase share one search for dependents.
 */
export async function runHook(
  context: Context,
  task: RunHook,
  phase: Phase,
  declared: HookForm,
  shared: Dependents,
): Promise<Problem[]> {
  const { inventory, planning, clock, round } = context;
  const { change } = task;
  const hookRun = `${round?.id}/${phase}`;
  const entry = inventory.entry(change);
  let live = await readObject(planning.cluster, declared);
  const isOurs = live && ownerOf(live.object)?.id === planning.owner.id;
  if (live && !isOurs && live.object.metadata.uid !== change.uid && !hookOf(live.object))
    throw new InputError('Someone else created it after it was planned.');

  const isOfThisRun = entry?.hookRun === hookRun && entry.uid === live?.object.metadata.uid;
  const isUnderWay = isOfThisRun && !entry.rollout?.failed;
  if (live && !isUnderWay && hookOf(live.object)) live = await awaitHookEnd(context, declared.resource, live);
  // A hook that ran out of time can still have succeeded since.
  if (!live || !(isUnderWay || (isOfThisRun && hasSucceeded(live.object)))) {
    // A Job or a Pod may have been running until now, so it gets a search of its own.
    const written = await (live && isRecreated(declared)
      ? replace(context, { declared, live }, runsToCompletion(change) ? searchDependents(context) : shared)
      : put(context, { declared, live, adopting: live !== undefined && !isOurs }));
    inventory.record(written, {
      hookRun,
      secretFields: secretFieldsOf(context, declared, written.object),
      rollout: runsToCompletion(change) ? { since: clock.now() } : undefined,
    });
    live = written;
  }
  if (!runsToCompletion(change)) return [];
  const { errors: problems } = await awaitHealth(context, [{ task, last: live.object, isReliedOn: true }]);
  if (problems.length > 0 && declared.hook.deleteOnFailure)
    await discardHook(context, declared, searchDependents(context));
  return problems;
}

export async function discardHook(context: Context, declared: Declared, search: Dependents): Promise<void> {
  const { inventory, planning } = context;
  if (!isDisposable(declared)) return;
  const { resource } = declared;
  const live = await readObject(planning.cluster, declared);
  if (live && live.object.metadata.uid === inventory.entry(declared.id)?.uid) {
    if (await isRunning(context, live.object)) return;
    await deleteSparing(context, { resource, live, dependents: await search.of(live.object) }, 'Background');
    await untilGone(context, resource, live.object);
  }
  inventory.drop(declared.id);
}
