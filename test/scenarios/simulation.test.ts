import { expect, test } from 'vitest';
import { runHistory } from '../simulation/history.ts';
import { formatScript, parseScript } from '../simulation/shrink.ts';
import { scriptsFor } from '../simulation/simulate.ts';

test.for(scriptsFor(1, 1500))('the simulated history $seed keeps every promise', async (script) => {
  const { breach, struck } = await runHistory(script);
  expect(breach).toBeUndefined();
  expect(Object.values(struck).reduce((sum, count) => sum + count)).toBe(script.faults);
});

test('a history is replayed exactly, and another seed gives another', async () => {
  const script = { seed: 7, faults: 60 };
  const { digest, steps } = await runHistory(script);
  expect((await runHistory(parseScript(formatScript({ ...script, steps })))).digest).toBe(digest);
  expect((await runHistory({ ...script, seed: 8 })).digest).not.toBe(digest);
});
