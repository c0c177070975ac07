import type { Clock } from '../ports/clock.ts';

/** Gives the work a signal that aborts with the reason after so long, by the service's own clock. */
export function withTimeout<T>(
  clock: Clock,
  { ms, reason }: { ms: number; reason: Error },
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const [timeout, done] = [new AbortController(), new AbortController()];
  clock.sleep(Math.max(0, ms), done.signal).then(
    () => timeout.abort(reason),
    () => {},
  );
  return work(timeout.signal).finally(() => done.abort());
}
