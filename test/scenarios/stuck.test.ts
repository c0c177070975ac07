import { describe, expect } from 'vitest';
import { timings } from '../../functions/config/timings.ts';
import { fail, kill, on } from '../memory/faults.ts';
import { commentOn } from '../sandbox/team.ts';
import { start, test } from './shop.ts';

const edited = { ...start, one: 'b' };

describe('an apply says that it failed', () => {
  test('when its plan outlasts the job', async ({ lockstep, shop }) => {
    const pull = await shop.merge(edited);
    lockstep.jobMs = timings.windDown;
    await lockstep.settle();
    expect(commentOn(pull)).toMatch(/Apply failed[\s\S]*took longer than a job may/);
  });

  test.for([
    ['dies', 'stack job: cluster dry-run', kill],
    ['cannot start', 'stack job: blobs get pauses/', fail],
  ])('when its job %s each time, and is still tried again', async ([, call, fault], { lockstep, shop }) => {
    const pull = await shop.merge(edited);
    lockstep.rule = on(call, fault);
    await lockstep.settle();
    await lockstep.resync({ afterMinutes: 0.5 });
    for (const _ of [1, 2, 3, 4]) {
      expect(commentOn(pull)).toMatch(/Lockstep: (Applying|Queued)/);
      lockstep.restart();
      await lockstep.resync({ afterMinutes: 30 });
    }
    expect(commentOn(pull)).toMatch(/Apply failed[\s\S]*several tries/);

    lockstep.rule = undefined;
    await lockstep.resync({ afterMinutes: 30 });
    expect(commentOn(pull)).toContain('Applied and healthy');
  });
});
