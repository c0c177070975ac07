import { describe, expect, test } from 'vitest';
import { systemClock } from '../../../functions/adapters/local/clock.ts';
import { VirtualClock } from '../../memory/clock.ts';

describe.each([
  ['the system clock', systemClock, (work) => work],
  ...[new VirtualClock()].map((clock) => ['a virtual clock', clock, (work) => clock.run(work)]),
])('%s', (_, clock, run) => {
  test('wakes sleepers in the order of their times', async () => {
    const [woken, start] = [[], clock.now()];
    await run(Promise.all([60, 0, 30].map((ms) => clock.sleep(ms).then(() => woken.push(ms)))));
    expect(woken).toEqual([0, 30, 60]);
    expect(clock.now() - start).toBeGreaterThan(30);
  });

  test("ends a sleep with its signal's own reason", async () => {
    const [controller, reason] = [new AbortController(), new Error('Stopped')];
    const sleeping = clock.sleep(3600_000, controller.signal);
    controller.abort(reason);
    await expect(sleeping).rejects.toBe(reason);
    await expect(clock.sleep(1, controller.signal)).rejects.toBe(reason);
  });

  test('gives distinct ids, and numbers from 0 up to 1', () => {
    const ids = Array.from({ length: 5000 }, () => clock.randomId());
    expect(new Set(ids.filter((id) => /^[\da-f]{20}$/.test(id))).size).toBe(ids.length);
    expect(new Set(ids.map(() => Math.floor(clock.random() * 10)))).toEqual(new Set(Array(10).keys()));
  });
});
