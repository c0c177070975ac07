import { expect, test } from 'vitest';
import { statusAt } from '../../../functions/controller/stack/status.ts';

test('a finished commit stays applied when a pause interrupts its second check', () => {
  const push = { sequence: 2, commit: 'b' };
  const finished = { ...push, run: { status: 'applied', health: 'healthy' } };
  const last = { ...push, after: 1, run: { status: 'interrupted' } };
  const next = { ...push, hold: { status: 'paused', pause: { by: 'writer' } } };
  expect(statusAt({ finished, last }, 2).status).toBe('applying');
  expect(statusAt({ finished, last, next }, 2)).toMatchObject({ status: 'applied', run: finished.run });
});
