import { expect, test } from 'vitest';
import { freezeOn, nextFreezeChange } from '../../../functions/stacks/freezes.ts';
import { parseUntil } from '../../../functions/stacks/pauses.ts';

const stack = { name: 'shop-prod', cluster: 'production' };
const weekend = {
  stacks: ['*-prod'],
  cron: '0 16 * * 5',
  duration: '64h',
  timeZone: 'Europe/Berlin',
  reason: 'weekend',
};
const holidays = { from: '2027-12-24T00:00:00Z', until: '2028-01-02T09:00:00+01:00', reason: 'holidays' };

test.each([
  ['2027-12-03T14:59:59Z', undefined],
  ['2027-12-03T15:00:00Z', { reason: 'weekend', until: '2027-12-06T07:00:00.000Z' }],
  ['2027-12-06T06:59:59.999Z', { reason: 'weekend', until: '2027-12-06T07:00:00.000Z' }],
  ['2027-12-06T07:00:00Z', undefined],
  ['2027-07-02T14:00:00Z', { reason: 'weekend', until: '2027-07-05T06:00:00.000Z' }],
  // The holidays end on a Sunday, and so run on into the weekend's freeze.
  ['2027-12-24T00:00:00Z', { reason: 'holidays', until: '2028-01-03T07:00:00.000Z' }],
])('at %s the freeze is %j', (now, expected) => {
  expect(freezeOn(stack, [holidays, weekend], Date.parse(now))).toEqual(expected);
});

test('a freeze holds only what both its lists match', () => {
  const now = Date.parse(holidays.from);
  expect(freezeOn(stack, [{ ...holidays, stacks: ['*-prod'], clusters: ['staging'] }], now)).toBeUndefined();
  expect(nextFreezeChange({ ...stack, name: 'shop-dev' }, [weekend], now)).toBe(Number.POSITIVE_INFINITY);
});

test('a schedule that always overlaps itself still gives an end to check at', () => {
  const { until } = freezeOn(stack, [{ cron: '0 * * * *', duration: '2h', reason: 'always' }], 1e12);
  expect(Date.parse(until)).toBeGreaterThan(1e12);
});

test.each([
  ['90m', '2027-01-01T01:30:00.000Z'],
  ['2027-01-02T09:00+01:00', '2027-01-02T08:00:00.000Z'],
  ['2027-01-02T09:00:00Z', '2027-01-02T09:00:00.000Z'],
  ...['2027-01-02T09:00', '2026-01-01T00:00:00Z', '2027-02-30T00:00:00Z', '0m', '2', ''].map((text) => [
    text,
    undefined,
  ]),
])('--until %s is %s', (text, expected) => {
  expect(parseUntil(text, Date.parse('2027-01-01T00:00:00Z'))).toBe(expected);
});
