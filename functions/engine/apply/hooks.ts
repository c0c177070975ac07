import { readObject } from '../../kubernetes/read.ts';
import { InputError, type Problem } from '../../model/errors.ts';
import { decryptedPatterns } from '../fields/sensitive.ts';
import { hookOf, type Phase, runsToCompletion } from '../hooks.ts';
import { ownerOf } from '../owner-labels.ts';
import { isDisposable, isRecreated, type RunHook } from '../task.ts';
import type { Context } from './context.ts';
import { deleteRevision } from './remove.ts';
import { awaitHealth } from './wait.ts';
import { put, replace, untilGone } from './write.ts';

/** Writes a hook and waits for it to finish. Gives the cause if it fails. One that an earlier job began is not begun again. */
export async function runHook(context: Context, task: RunHook, phase: Phase): Promise<Problem[]> {
  const { inventory, planning, clock, round } = context;
  const { declared, change, hook } = task;
  const hookRun = `${round?.id}/${phase}`;
  let live = await readObject(planning.cluster, declared);
  const entry = inventory.entry(change);
  const isBegun = entry?.hookRun === hookRun && entry.uid === live?.object.metadata.uid && !entry.rollout?.failed;

  if (!live || !isBegun) {
    const isExpected =
      !live || live.object.metadata.uid === change.uid || ownerOf(live.object)?.id === planning.owner.id;
    if (!isExpected && !(live && hookOf(live.object)))
      throw new InputError('Someone else created it after it was planned.');
    const adopting = live !== undefined && ownerOf(live.object)?.id !== planning.owner.id;
    live = await (live && isRecreated(task)
      ? replace(context, { declared, live })
      : put(context, { declared, live, adopting }));
    const decrypted = declared.manifest.decrypted && decryptedPatterns(declared.manifest);
    inventory.record(live, {
      hookRun,
      decrypted,
      rollout: runsToCompletion(change) ? { since: clock.now() } : undefined,
    });
  }
  const problems = runsToCompletion(change)
    ? await awaitHealth(context, [{ task, last: live.object, isReliedOn: true }])
    : [];
  if (problems.length > 0 && hook.deleteOnFailure) await discardHook(context, task);
  return problems;
}

export async function discardHook(context: Context, task: RunHook): Promise<void> {
  const { inventory, planning } = context;
  const { declared, change } = task;
  if (!isDisposable(task)) return;
  const live = (await readObject(planning.cluster, declared))?.object;
  if (live && live.metadata.uid === inventory.entry(change)?.uid) {
    await deleteRevision(context, declared.resource, live, 'Background');
    await untilGone(context, declared.resource, live);
  }
  inventory.drop(change);
}
