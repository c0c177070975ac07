import { describe, expect } from 'vitest';
import { timings } from '../../../functions/config/timings.ts';
import { pass, refuse } from '../../sandbox/faults.ts';
import { minute } from '../../soak/world.ts';
import { start, test } from '../guarantees/fixtures.ts';
import { commentOn } from './support.ts';

const edited = { ...start, one: 'b' };

describe.concurrent('an apply says that it failed', () => {
  test('when its plan outlasts the job', async ({ world }) => {
    const pull = await world.merge(edited);
    world.jobMs = timings.windDown;
    await world.settle();
    expect(commentOn(pull)).toMatch(/Apply failed[\s\S]*took longer than a job may/);
  });

  test.for([
    ['dies', 'stack job: kubernetes dry-run', (world) => world.befall('kill', pass)],
    ['cannot start', 'stack job: github read /compare', () => refuse(422)],
  ])('when its job %s each time, and is still tried again', async ([, call, faultIn], { world }) => {
    const pull = await world.merge(edited);
    world.rule = ({ name }) => (name.startsWith(call) ? faultIn(world) : undefined);
    await world.settle();
    for (const _ of [1, 2, 3, 4]) {
      expect(commentOn(pull)).toMatch(/Lockstep: (Applying|Queued)/);
      world.loseQueue();
      await world.resync(30 * minute);
    }
    expect(commentOn(pull)).toMatch(/Apply failed[\s\S]*several tries/);

    world.rule = undefined;
    await world.resync(30 * minute);
    expect(commentOn(pull)).toContain('Applied and healthy');
  });
});
