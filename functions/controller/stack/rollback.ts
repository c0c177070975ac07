import { isDeepStrictEqual } from 'node:util';
import type { Stack } from '../../config/stacks.ts';
import { objectsOf } from '../../manifests/rendering.ts';
import { InputError } from '../../model/errors.ts';
import { isFinished, type Pin } from '../../model/run.ts';
import { pinStack, preparePin } from '../../stacks/rollback.ts';
import type { Workspace } from '../../stacks/workspace.ts';
import { pinInForce } from '../../store/progress.ts';
import type { Store } from '../../store/store.ts';
import type { Using } from '../context.ts';
import type { StoredStack } from './stored.ts';

/** A commit can touch a stack and leave its objects as they were. To apply it would only bring back what was rolled back. */
export async function isAsRolledBack(
  { store, revisions }: Using<'store' | 'revisions'>,
  { over }: Pin,
  { workspace, stack }: { workspace: Workspace; stack: Stack },
): Promise<boolean> {
  // `over` may be a commit that was only waiting. Reverting it would bring back the commit that the rollback undid.
  const undone = (await store.progress.read(stack.name))?.last ?? over;
  for (const commit of new Set([over.commit, undone.commit])) {
    const before = (await revisions.find(commit))?.workspace;
    const was = before?.find(stack.name);
    if (!before || was?.cluster !== stack.cluster || was.namespace !== stack.namespace) continue;
    const [old, current] = await Promise.all([before.render(was), workspace.render(stack)]);
    // What does not render cannot be applied either, so the pin stays.
    if (current.errors.length > 0 || isDeepStrictEqual(objectsOf(old), objectsOf(current))) return true;
  }
  return false;
}

/** The pin, if the stack has yet to reach its commit or must be read there again. */
export async function unreachedPin(store: Store, { name, progress, interventions }: StoredStack) {
  const pin = pinInForce(interventions, progress.current);
  if (!pin) return undefined;
  const { rollback, resumedAt } = progress.current;
  const isDone = isDeepStrictEqual(rollback?.pin, pin) && rollback && isFinished(rollback.run);
  const isSettled =
    isDone && resumedAt === interventions?.resumed?.at && !(await store.states.read(name))?.pending.length;
  return isSettled ? undefined : pin;
}

/** Carries out `onFailure: rollback` after a run. Says whether it has pinned the stack. */
export async function rollBackIfFailed(
  { store, log }: Using<'store' | 'log'>,
  { name, branch, progress }: StoredStack,
  { onFailure }: Stack,
): Promise<boolean> {
  const { last, finished, rollback } = progress.current;
  const hasFailed = last?.run.health === 'unhealthy' && last.sequence !== finished?.sequence;
  if (onFailure !== 'rollback' || !hasFailed || rollback) return false;
  const interventions = await store.interventions.read(name);
  if (interventions?.lastFailed === last.sequence || pinInForce(interventions, progress.current)) return false;
  try {
    const at = new Date(store.clock.now()).toISOString();
    await pinStack(store, name, await preparePin(store, branch, name, { by: 'Lockstep', at, isAutomatic: true }));
    return true;
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    log.info('The stack is not rolled back', { cause: error.message });
    return false;
  }
}
