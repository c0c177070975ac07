import { messageOf, TransientError } from '../../model/errors.ts';
import type { Facts, Log } from '../../ports/log.ts';

/** Logs a failure, and counts it for the alarm. A rate limit says when it ends, so nobody need be woken for one. */
export function countFailure(log: Log, what: string, cause: unknown, facts: Facts = {}): void {
  if (cause instanceof TransientError && cause.retryAt) {
    log.info(`${what} waits for a rate limit`, { ...facts, cause: cause.message });
    return;
  }
  log.error(`${what} failed`, { ...facts, error: messageOf(cause) });
  log.measure('Failures', 1);
}
