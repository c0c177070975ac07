import { expect, test } from 'vitest';
import { StoredNames } from '../../../functions/store/stored-names.ts';

test('a field is renamed in each item that has it, whatever its value and whatever the other items hold', () => {
  const names = new StoredNames({ 'runs.last.sequence': 'serial' });
  const runs = (key) => ({ runs: [{}, { last: { [key]: 0 } }, { last: { at: 1 } }, { last: { [key]: null, at: 2 } }] });
  expect(names.toStored(runs('sequence'))).toEqual(runs('serial'));
  expect(names.fromStored(runs('serial'))).toEqual(runs('sequence'));
});
