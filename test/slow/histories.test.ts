import { expect } from 'vitest';
import { test } from '../e2e/guarantees/fixtures.ts';
import { runHistory } from '../soak/history.ts';
import { Tally } from '../soak/tally.ts';

test.concurrent.for([1, 2, 3])(
  'random history %i keeps every promise',

  async (seed, { lab }) => {
    const tally = new Tally();
    await runHistory(lab, seed, tally);
    expect(tally.breaches).toEqual([]);
    expect(tally.faults).toBeGreaterThan(10);
  },
);
