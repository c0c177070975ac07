import { InputError, problemsOf } from '../../model/errors.ts';
import { keyOf } from '../../model/object.ts';
import type { Change, StackPlan } from '../../model/plan.ts';
import type { StackResult } from '../../model/run.ts';
import type { Clock } from '../../ports/clock.ts';
import type { Log } from '../../ports/log.ts';
import { poll } from '../../ports/retry.ts';
import type { Claim } from '../../store/claim.ts';
import type { HealthRules } from '../health/rules.ts';
import { Inventory } from '../inventory.ts';
import { planStack, type Work } from '../plan/plan.ts';
import type { PlanRequest } from '../plan/request.ts';
import { oncePerCause } from '../status-errors.ts';
import { Interrupted, pollBackoff } from './context.ts';
import { asCorrection } from './correction.ts';
import { Executor } from './executor.ts';
import { healthOfRun } from './run-health.ts';
import { stepsFor } from './steps.ts';

const repairMs = 120_000;

export interface ApplyOptions {
  claim: Claim;
  healthRules: HealthRules;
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
  /** Makes the run a correction of drift, and says which of the plan's repairs it makes. */
  corrects?(plan: StackPlan): Promise<(change: Change) => boolean>;
}

export interface Outcome {
  result: StackResult;
  /** Every error only says why something is not healthy. */
  isOnlyUnhealthy?: boolean;
  /** The cluster accepted a write, even if the task that sent it failed. */
  hasWritten?: boolean;
  /** Why it stopped early, if it was asked to. */
  interruption?: string;
}

/** Plans again under the claim and carries that plan out. Whatever fails, state gets only what the cluster confirmed. */
export async function applyStack(request: Omit<PlanRequest, 'state'>, options: ApplyOptions): Promise<Outcome> {
  const { claim, clock, abort } = options;
  const first = await planAndApply(request, options);
  if (!first.isPartial || first.interruption || first.result.errors.length > 0) return first;

  // The first pass has repaired a conversion webhook, which may take a while to answer.
  const timeoutMs = Math.min(repairMs, request.stack.healthTimeout * 1000);
  await poll(clock, { ...pollBackoff, signal: abort }, async ({ elapsedMs }) => {
    const { plan } = await planStack({ ...request, state: claim.state });
    return !plan.retryable || elapsedMs() > timeoutMs;
  });
  const second = await planAndApply(request, options);
  const repairs = first.result.changes.filter(({ result }) => result === 'applied');
  const rest = second.result.changes.filter((change) => !repairs.some((repair) => keyOf(repair) === keyOf(change)));
  return { ...second, hasWritten: true, result: { ...second.result, changes: [...repairs, ...rest] } };
}

async function planAndApply(
  request: Omit<PlanRequest, 'state'>,
  options: ApplyOptions,
): Promise<Outcome & Pick<Work, 'isPartial'>> {
  const { claim, clock, log, abort, healthRules } = options;
  const inventory = new Inventory(claim.state, clock.now());
  const planned = await planStack({ ...request, state: claim.state });
  const { plan, work } = options.corrects ? asCorrection(planned, await options.corrects(planned.plan)) : planned;
  const untouched = unapplied(plan);
  const isApproved = work && !abort.aborted && (await options.approve(plan));
  abort.throwIfAborted();
  if (!work || !isApproved) return { result: untouched };

  const abortWaits = AbortSignal.any([abort, options.abortWaits ?? abort]);
  const waitForHealth = options.waitForHealth && !work.isPartial;
  const hooks = options.corrects ? claim.state.hooks : work.round;
  const save = () => claim.save({ cluster: work.identity, hooks, tracksRules: true, ...inventory.snapshot() });
  const executor = new Executor({ ...work, inventory, healthRules, save, clock, log, abort, abortWaits }, isApproved);
  // With no tasks, a missing object keeps its entry. So if its correction fails, it still counts as drift.
  await settle(inventory, options.corrects ? { ...work, tasks: [] } : work, healthRules, clock.now());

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

  const { attempts, findings } = executor;
  const { results, failures } = attempts;
  const hasNoErrors = errors.length + failures.length === 0;
  const health = healthOfRun(findings, {
    waitForHealth,
    isInterrupted: Boolean(interruption),
    isWhole: isFinished && hasNoErrors,
  });
  const resultOf = new Map([...results].map(([task, result]) => [task.change, result]));
  const changes = plan.changes.map((change) => ({ ...change, result: resultOf.get(change) ?? 'skipped' }));
  return {
    result: { ...plan, changes, errors: [...errors, ...oncePerCause(failures), ...findings.errors], ...health },
    interruption,
    isOnlyUnhealthy: hasNoErrors,
    hasWritten: request.cluster.touched.size > 0,
    isPartial: work.isPartial,
  };
}

export function unapplied(plan: StackPlan): StackResult {
  return { ...plan, changes: plan.changes.map((change) => ({ ...change, result: 'skipped' })), health: 'unknown' };
}

/** Brings state in line with what the plan read. */
async function settle(inventory: Inventory, { observedObjects, tasks }: Work, rules: HealthRules, now: number) {
  const typeOf = new Map(tasks.map(({ type, change }) => [keyOf(change), type]));
  for (const [key, observed] of observedObjects) {
    const { id, entry } = observed;
    if (observed.found === 'ours' && observed.pending) {
      const isSame = entry?.uid === observed.live.object.metadata.uid;
      const isReady = (await rules.check(observed.live.object, observed.sensitivity)).state === 'ready';
      // A read does not say which manifest was applied, so the entry gets no digests, and takes a dry run to pass.
      inventory.record(observed.live, {
        generatedFrom: entry?.generatedFrom,
        secretFields: observed.sensitivity.fieldsIn(observed.live.object),
        hookRun: isSame ? entry?.hookRun : undefined,
        rollout: isReady ? undefined : ((isSame ? entry?.rollout : undefined) ?? { since: now }),
      });
    } else if (observed.found === 'ours') {
      const movingTo = observed.declared ? undefined : entry?.movingTo;
      inventory.remark(id, { secretFields: observed.sensitivity.fieldsIn(observed.live.object), movingTo });
    } else if (observed.found === 'theirs') {
      if (typeOf.get(key) === 'keep') inventory.drop(id);
    } else if (observed.found === 'nothing' || observed.found === 'unowned') {
      // The uid is gone. The entry is kept where it shows that this very manifest was applied: a finished Job is
      // then not run again, and a refused repair holds nothing else back.
      const type = typeOf.get(key);
      const stillServes = type === 'keep' || type === 'forget' || (observed.declared && type === undefined);
      // Until a recreated object is adopted, only the entry says which of its fields are secret.
      const masks = observed.found === 'unowned' && entry?.secretFields;
      if (!stillServes && !masks) inventory.drop(id);
    }
  }
}
