import type { Clock } from './clock.ts';

/** The pause between attempts starts at `firstMs`, and doubles up to `mostMs`. */
interface Backoff {
  firstMs?: number;
  mostMs?: number;
  /** Ends a pause by throwing the signal's reason. */
  signal?: AbortSignal;
}

export interface Attempt {
  /** How many attempts came before this one. */
  retries: number;
  /** Since the first attempt began. */
  elapsedMs(): number;
}

interface RetryPolicy extends Backoff {
  /** Whether to try again after this error. A number says yes, and gives the pause in milliseconds. */
  when(error: unknown, attempt: Attempt): boolean | number;
}

export function backoffMs(clock: Clock, retries: number, { firstMs = 100, mostMs = 5000 }: Backoff = {}): number {
  return Math.min(firstMs * 2 ** retries, mostMs) * (0.75 + clock.random() / 4);
}

/** Runs `work` until it succeeds, or until the policy gives up and the last error is thrown. */
export async function retry<T>(clock: Clock, policy: RetryPolicy, work: (attempt: Attempt) => Promise<T>): Promise<T> {
  const startedAt = clock.now();
  for (let retries = 0; ; retries++) {
    const attempt = { retries, elapsedMs: () => clock.now() - startedAt };
    try {
      return await work(attempt);
    } catch (error) {
      const pause = policy.when(error, attempt);
      if (pause === false) throw error;
      await clock.sleep(pause === true ? backoffMs(clock, retries, policy) : pause, policy.signal);
    }
  }
}

const notYet = Symbol('not yet');

/** Calls `isDone` until it gives true. An error ends the wait. */
export function poll(clock: Clock, backoff: Backoff, isDone: (attempt: Attempt) => Promise<boolean>): Promise<void> {
  return retry(clock, { ...backoff, when: (error) => error === notYet }, async (attempt) => {
    if (!(await isDone(attempt))) throw notYet;
  });
}

/**
 * Runs `task` in the background after each interval, whether or not its last run failed. The function that it returns
 * stops that, and waits for a run that is under way, so that none outlives its job.
 */
export function repeat(clock: Clock, intervalMs: number, task: () => Promise<void>): () => Promise<void> {
  const stopped = new AbortController();
  const loop = async () => {
    for (;;) {
      await clock.sleep(intervalMs, stopped.signal);
      await task().catch(() => {});
    }
  };
  const ended = loop().catch(() => {});
  return () => {
    stopped.abort();
    return ended;
  };
}
