import { expect, test } from 'vitest';
import { breaks } from '../simulation/breaks.ts';
import { scriptsFor, simulate, summarize } from '../simulation/simulate.ts';

test.for(Object.keys(breaks))('the simulation finds the bug %s within 50,000 faults', async (broken) => {
  const results = await simulate(scriptsFor(1, 50_000), { broken, threads: 1 });
  expect(results.at(-1).breach).toBeDefined();
  // Without the bug, that same history keeps every promise.
  const [sound] = await simulate([scriptsFor(1, 50_000)[results.length - 1]]);
  expect(sound.breach).toBeUndefined();
});

test('the digest does not depend on how many threads share the work', async () => {
  const run = async (threads: number) => summarize(await simulate(scriptsFor(2, 1200), { threads }));
  const [one, two] = [await run(1), await run(2)];
  expect(one.faults).toBe(1200);
  expect(two).toEqual(one);
});
