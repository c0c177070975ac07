import { setMaxListeners } from 'node:events';
import { setTimeout } from 'node:timers/promises';

/** The pause before retry number `retries`, counted from 0. It doubles up to `mostMs`, with jitter. */
export function backoffMs(retries: number, firstMs = 100, mostMs = 5000): number {
  return Math.min(firstMs * 2 ** retries, mostMs) * (0.75 + Math.random() / 4);
}

/** Throws the signal's own reason, so callers can tell why they were stopped. */
export async function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  // All requests of a run may pause on one signal, which Node would report as a leak.
  if (signal) setMaxListeners(0, signal);
  await setTimeout(ms, undefined, { signal }).catch(() => signal?.throwIfAborted());
}
