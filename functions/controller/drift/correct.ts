import { timings } from '../../config/timings.ts';
import type { CorrectionResult } from '../../model/drift.ts';
import { describeProblem, InputError } from '../../model/errors.ts';
import { correctionReply } from '../../report/correction.ts';
import { LeaseBusy } from '../../store/lease.ts';
import type { JobContext, Next, Using } from '../context.ts';
import { announceCorrection } from '../notify/drift.ts';
import { revertDrift } from './revert.ts';

/** Time for a controller to set a field again, and for pods to start. */
const recheckMs = 60_000;

/** Answers each request to revert one stack's drift. It shares the queue's group with the stack's own job. */
export async function correctStack(context: JobContext, stack: string): Promise<Next> {
  const { store } = context;
  try {
    for (const name of await store.corrections.names(`${stack}/`)) await answer(context, stack, name);
  } catch (error) {
    if (error instanceof LeaseBusy) return { requeueAt: store.clock.now() + timings.leaseRenewal };
    throw error;
  } finally {
    await settleLater(context, stack);
  }
  return undefined;
}

async function answer(context: JobContext, stack: string, name: string): Promise<void> {
  const { store, repo, config, log } = context;
  const asResult = (error: unknown): CorrectionResult => {
    if (!(error instanceof InputError)) throw error;
    return { startedAt: new Date(store.clock.now()).toISOString(), reverted: [], errors: error.problems, left: 0 };
  };
  const request = await store.corrections.tryGet(name);
  const result = request && (request.result ?? (await revertDrift(context, stack, request).catch(asResult)));
  if (request && result) {
    const { cluster, reverted, errors } = result;
    await store.corrections.write(name, { ...request, result });
    if (errors[0]) log.error('Drift was not corrected', { error: describeProblem(errors[0]) });
    if (reverted.length > 0) log.info('Drift was corrected', { fields: reverted.length });
    if (cluster && reverted.length > 0 && config.driftMinutes > 0) {
      const at = store.clock.now() + recheckMs;
      await store.schedule.makeDue({ kind: 'drift', cluster }, at);
    }
    await announceCorrection(context, stack, request, result);
    // The drift check asks again each time, so only what it has achieved is worth a comment.
    if (request.number && (request.by || reverted.length > 0))
      await repo.reply(request.number, correctionReply(stack, result));
  }
  await store.corrections.delete(name);
}

/** A write that got no answer may still land. The stack's own job reads the object again once none can. */
async function settleLater({ store }: Using<'store'>, stack: string): Promise<void> {
  const horizons = (await store.states.tryGet(stack))?.pending.map(({ horizon }) => horizon) ?? [];
  if (horizons.length === 0) return;
  const at = Math.min(...horizons) + timings.clockSkew;
  await store.schedule.makeDue({ kind: 'stack', stack }, at);
}
