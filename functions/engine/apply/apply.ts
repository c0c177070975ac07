import { InputError, problemsOf } from '../../model/errors.ts';
import { keyOf } from '../../model/object.ts';
import type { Change, StackPlan } from '../../model/plan.ts';
import type { Health, StackResult } from '../../model/run.ts';
import type { Clock } from '../../ports/clock.ts';
import type { Log } from '../../ports/log.ts';
import type { Claim } from '../../store/claim.ts';
import { readinessOf } from '../health/readiness.ts';
import { Inventory } from '../inventory.ts';
import { planStack, type Work } from '../plan/plan.ts';
import type { PlanRequest } from '../plan/request.ts';
import { Interrupted } from './context.ts';
import { Executor } from './executor.ts';
import { stepsFor } from './steps.ts';

export interface ApplyOptions {
  claim: Claim;
  clock: Clock;
  log: Log;
  /** When this run's last request must have landed. */
  horizon: number;
  waitForHealth: boolean;
  /** Ends all work, with an `Interrupted` as its reason. The cluster must heed the same signal. */
  abort: AbortSignal;
  /** Ends only the waits. */
  abortWaits?: AbortSignal;
  /** Sees the fresh plan before anything is written, and says which of its deletes and replaces may go ahead. */
  approve(plan: StackPlan): Promise<(change: Change) => boolean>;
}

export interface Outcome {
  result: StackResult;
  /** Every error only says why something is not healthy. */
  isOnlyUnhealthy?: boolean;
  /** Why it stopped early, if it was asked to. */
  interruption?: string;
}

/** Plans again under the claim and carries that plan out. Whatever fails, state gets only what the cluster confirmed. */
export async function applyStack(request: Omit<PlanRequest, 'state'>, options: ApplyOptions): Promise<Outcome> {
  const { claim, clock, abort, waitForHealth } = options;
  const inventory = new Inventory(claim.state, clock.now());
  const { plan, work } = await planStack({ ...request, state: claim.state });
  const untouched = unapplied(plan);
  const isApproved = work && !abort.aborted && (await options.approve(plan));
  abort.throwIfAborted();
  if (!work || !isApproved) return { result: untouched };

  const abortWaits = AbortSignal.any([abort, options.abortWaits ?? abort]);
  const context = { ...work, inventory, clock, log: options.log, abort, abortWaits };
  const executor = new Executor(context, claim, isApproved);
  settle(inventory, work, clock.now());

  const errors = [...plan.errors];
  let interruption: string | undefined;
  let isFinished = false;
  const note = (error: unknown) => {
    if (!(error instanceof InputError)) plan.retryable = true;
    errors.push(...problemsOf(error).filter(({ message }) => errors.every((each) => each.message !== message)));
  };
  try {
    await executor.begin(options.horizon);
    const steps = stepsFor(work, {
      waitForHealth,
      isRollingOut: ({ change }) => inventory.entry(change)?.rollout !== undefined,
    });
    isFinished = true;
    for (const step of steps) isFinished &&= await executor.run(step);
  } catch (error) {
    isFinished = false;
    if (error instanceof Interrupted) interruption = error.message;
    else note(error);
  }
  await executor.end().catch(note);

  const { attempts, healthErrors } = executor;
  const { results, failures } = attempts;
  const hasNoErrors = errors.length + failures.length === 0;
  const waited = interruption ? 'progressing' : isFinished && hasNoErrors ? 'healthy' : 'unknown';
  const health: Health = healthErrors.length > 0 ? 'unhealthy' : waitForHealth ? waited : 'unknown';
  const changes = work.tasks.map((task) => ({ ...task.change, result: results.get(task) ?? 'skipped' }));
  return {
    result: { ...plan, changes, errors: [...errors, ...failures, ...healthErrors], health },
    interruption,
    isOnlyUnhealthy: hasNoErrors,
  };
}

export function unapplied(plan: StackPlan): StackResult {
  return { ...plan, changes: plan.changes.map((change) => ({ ...change, result: 'skipped' })), health: 'unknown' };
}

/** Brings state in line with what the plan read. */
function settle(inventory: Inventory, { observedObjects, tasks }: Work, now: number): void {
  const typeOf = new Map(tasks.map(({ type, change }) => [keyOf(change), type]));
  for (const [key, observed] of observedObjects) {
    const { id, entry } = observed;
    if (observed.found === 'ours' && observed.pending) {
      const isSame = entry?.uid === observed.live.object.metadata.uid;
      const isReady = readinessOf(observed.live.object).state === 'ready';
      // A read does not say which manifest was applied, so the entry gets no digests, and takes a dry run to pass.
      inventory.record(observed.live, {
        generatedFrom: entry?.generatedFrom,
        decrypted: observed.decrypted.length > 0 ? observed.decrypted : undefined,
        hookRun: isSame ? entry?.hookRun : undefined,
        rollout: isReady ? undefined : ((isSame ? entry?.rollout : undefined) ?? { since: now }),
      });
    } else if (observed.found === 'theirs') {
      if (typeOf.get(key) === 'keep') inventory.drop(id);
    } else if (observed.found === 'nothing' || observed.found === 'unowned') {
      // The uid is gone. The entry still serves where it says that this very manifest was applied: a finished Job is
      // then not run again, and a refused repair holds nothing else back.
      const type = typeOf.get(key);
      const stillServes = type === 'keep' || type === 'forget' || (observed.declared && type === undefined);
      if (!stillServes) inventory.drop(id);
    }
  }
}
