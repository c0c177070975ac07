import { expect, test } from 'vitest';
import { nextPublication } from '../../../functions/controller/publish/throttle.ts';
import { progress, run } from '../report/plans.ts';

const all = (status) => Array.from({ length: 120 }, (_, index) => progress(`app-${index}`, status, { run: run() }));

test.each(['applying', 'failed'])(
  'an hour of news from 120 %s stacks takes few writes, and its end is told at once',
  (status) => {
    const stacks = all(status);
    let last: Parameters<typeof nextPublication>[0];
    for (let second = 0; second < 3600; second += 5) {
      const publication = nextPublication(last, `News at ${second}`, stacks, second * 1000);
      if (publication?.digest) last = publication;
    }
    expect(last.count).toBeGreaterThan(20);
    expect(last.count).toBeLessThan(40);
    expect(nextPublication(last, 'Done', all('applied'), last.at)).toMatchObject({ outcome: 'healthy' });
  },
);
