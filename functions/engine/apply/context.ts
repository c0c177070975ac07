import type { Clock } from '../../ports/clock.ts';
import type { Log } from '../../ports/log.ts';
import type { HealthRules } from '../health/rules.ts';
import type { Inventory } from '../inventory.ts';
import type { Work } from '../plan/plan.ts';

/** The run was asked to stop: by a pause, its deadline, a newer commit or Ctrl-C. Nothing has failed. */
export class Interrupted extends Error {
  override readonly name = 'Interrupted';
}

/** How often an apply asks the cluster about something that it waits for. */
export const pollBackoff = { firstMs: 50, mostMs: 2000 };

/** For the server's caches to catch up with an earlier step. */
export const settlingMs = 10_000;

/** What every step of one apply shares. */
export interface Context extends Work {
  inventory: Inventory;
  healthRules: HealthRules;
  /** Stores the inventory as it is now. */
  save(): Promise<void>;
  clock: Clock;
  log: Log;
  /** Ends all work. */
  abort: AbortSignal;
  /** Ends a wait for health. */
  abortWaits: AbortSignal;
}

/** For steps that must not stop half way. Only a lost lease ends them. */
export function uninterruptible(context: Context): Context {
  context.abort.throwIfAborted();
  const planning = { ...context.planning, cluster: context.planning.cluster.uninterruptible() };
  return { ...context, planning, abort: new AbortController().signal };
}
