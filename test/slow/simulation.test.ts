import { expect, test } from 'vitest';
import { breaks } from '../simulation/breaks.ts';
import { scriptsFor, simulate, summarize } from '../simulation/simulate.ts';

/** The history in which each bug was last found. The search starts there, which only saves time. */
const lastFoundIn = {
  'transient-as-invalid': 23,
  'ownership-at-old-commit': 10,
  'record-before-answer': 2,
  'planned-as-head': 18,
  'policy-only-reported': 11,
  'approved-merge-carries-others': 37,
  'rename-sheds-pause': 1,
  'no-conditional-write': 1,
};

test.for(Object.keys(breaks))('the simulation finds the bug %s within 50,000 faults', async (broken) => {
  const scripts = scriptsFor(1, 50_000);
  scripts.push(...scripts.splice(0, lastFoundIn[broken] ?? 0));
  const results = await simulate(scripts, { broken, threads: 1 });
  expect(results.at(-1).breach).toBeDefined();
  // Without the bug, that same history keeps every promise.
  const [sound] = await simulate([scripts[results.length - 1]]);
  expect(sound.breach).toBeUndefined();
});

test('the digest does not depend on how many threads share the work', async () => {
  const run = async (threads: number) => summarize(await simulate(scriptsFor(2, 1200), { threads }));
  const [one, two] = [await run(1), await run(2)];
  expect(one.faults).toBe(1200);
  expect(two).toEqual(one);
});
