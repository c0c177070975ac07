import { randomBytes } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import type { Clock } from '../../ports/clock.ts';

export const systemClock: Clock = {
  now: () => Date.now(),
  async sleep(ms, signal) {
    // All requests of a run may pause on one signal, which Node would report as a leak.
    if (signal) setMaxListeners(0, signal);
    await setTimeout(ms, undefined, { signal }).catch(() => signal?.throwIfAborted());
  },
  random: () => Math.random(),
  randomId: () => randomBytes(10).toString('hex'),
};
