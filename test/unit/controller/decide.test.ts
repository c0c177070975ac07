import { describe, expect, test } from 'vitest';
import { decide } from '../../../functions/controller/stack/decide.ts';
import { approval } from '../../../functions/controller/stack/gates/approval.ts';
import { approvers } from '../../../functions/controller/stack/gates/approvers.ts';
import { dependsOn } from '../../../functions/controller/stack/gates/depends-on.ts';
import { forcePushed } from '../../../functions/controller/stack/gates/force-pushed.ts';
import { frozen } from '../../../functions/controller/stack/gates/frozen.ts';
import { invalid } from '../../../functions/controller/stack/gates/invalid.ts';
import { off } from '../../../functions/controller/stack/gates/off.ts';
import { paused } from '../../../functions/controller/stack/gates/paused.ts';
import { pinned } from '../../../functions/controller/stack/gates/pinned.ts';

const pause = { by: 'writer', reason: 'The sale', at: '2030-01-01T00:00:00Z' };
const errors = [{ message: 'dependsOn names a stack of another deployment' }];
const open = { mode: 'auto', isStarted: false, isApproved: false, errors: [], isForcePushed: false, waitingFor: [] };
const manual = { mode: 'manual' };
const freeze = { reason: 'holidays', until: '2030-01-02T00:00:00.000Z' };
const pin = { sequence: 1, commit: 'a', by: 'admin', at: pause.at, over: { sequence: 2, commit: 'b' } };
const unapproved = { approvers: ['admin'] };
const gates = { pinned, frozen, approvers, off, paused, invalid, forcePushed, dependsOn, approval };

test.each([
  ['off', { mode: 'off' }, { status: 'off' }],
  ['off', { mode: 'off', isApproved: true }, { status: 'off' }],
  ['off', manual, undefined],
  ['paused', { pause }, { status: 'paused', pause }],
  ['paused', { pause, isApproved: true }, { status: 'paused', pause }],
  ['paused', { oldOwners: [{ name: 'a' }, { name: 'b', pause }] }, { status: 'paused', pause, of: 'b' }],
  ['pinned', { pin, isApproved: true }, { status: 'pinned', pin }],
  ['frozen', { freeze, isApproved: true }, { status: 'frozen', ...freeze }],
  ['frozen', { freeze, isUnderWay: true }, undefined],
  ['frozen', { oldOwners: [{ name: 'a', freeze }], isUnderWay: true }, { status: 'frozen', ...freeze, of: 'a' }],
  ['approvers', { unapproved, isApproved: true }, { status: 'unapproved', ...unapproved }],
  ['invalid', { errors, isApproved: true }, { status: 'failed', errors }],
  ['forcePushed', { isForcePushed: true }, { status: 'rewritten' }],
  ['forcePushed', { isForcePushed: true, isApproved: true }, undefined],
  ['forcePushed', { isForcePushed: true, ...manual }, undefined],
  ['dependsOn', { waitingFor: ['a', 'b'], isApproved: true }, { status: 'waiting', on: ['a', 'b'] }],
  ['approval', manual, { status: 'manual' }],
  ['approval', { ...manual, isApproved: true }, undefined],
  ...Object.keys(gates).map((name) => [name, {}, undefined]),
])('the gate %s, given %j, says %j', (name, facts, reason) => {
  expect(gates[name].check({ ...open, ...facts })).toEqual(reason);
});

/** The decision in words, such as "apply unfinished, then manual". */
function decisionOn(newest, unfinished?) {
  const commit = (name, facts) => facts && { name, ...open, ...facts };
  const decision = decide({ newest: commit('newest', newest), unfinished: commit('unfinished', unfinished) });
  if (decision.do === 'nothing') return 'nothing';
  if (decision.do === 'wait') return `${decision.commit.name} is ${decision.reason.status}`;
  return `apply ${decision.commit.name}${decision.next ? `, then ${decision.next.reason.status}` : ''}`;
}

describe('decide', () => {
  const everything = { pause, errors, isForcePushed: true, waitingFor: ['a'] };

  test.each([
    [undefined, 'nothing'],
    [{}, 'apply newest'],
    [{ ...everything, mode: 'off' }, 'newest is off'],
    [everything, 'newest is paused'],
    [{ ...everything, pause: undefined }, 'newest is failed'],
    [{ isForcePushed: true, waitingFor: ['a'] }, 'newest is rewritten'],
    [{ ...manual, waitingFor: ['a'] }, 'newest is waiting'],
    [{ ...manual, isForcePushed: true }, 'newest is manual'],
    [{ ...manual, isApproved: true }, 'apply newest'],
    [{ ...everything, ...manual, pause: undefined, isStarted: true }, 'apply newest'],
    [{ pause, isStarted: true }, 'newest is paused'],
    [{ freeze, isStarted: true }, 'newest is frozen'],
    [{ freeze, waitingFor: ['a'], isOverridden: true }, 'apply newest'],
    [{ pause, isOverridden: true }, 'newest is paused'],
    [{ pin, isOverridden: true }, 'newest is pinned'],
    [{ unapproved, isOverridden: true }, 'newest is unapproved'],
  ])('gives the first shut gate: %j → %s', (newest, expected) => {
    expect(decisionOn(newest)).toBe(expected);
  });

  const approved = { ...manual, isApproved: true };
  test.each([
    [manual, approved, 'apply unfinished, then manual'],
    [manual, { isStarted: true, waitingFor: ['a'] }, 'apply unfinished, then manual'],
    [{ ...manual, waitingFor: ['a'] }, approved, 'apply unfinished, then waiting'],
    [manual, { ...approved, waitingFor: ['a'] }, 'unfinished is waiting'],
    [{ ...manual, pause }, { ...approved, pause }, 'unfinished is paused'],
    [approved, { isStarted: true }, 'apply newest'],
    [{ ...approved, waitingFor: ['a'] }, { isStarted: true }, 'newest is waiting'],
    [{ freeze }, { freeze, isOverridden: true }, 'apply unfinished, then frozen'],
    [{ mode: 'off' }, approved, 'newest is off'],
  ])('goes as far as people have asked for: %j and %j → %s', (newest, unfinished, expected) => {
    expect(decisionOn(newest, unfinished)).toBe(expected);
  });

  test.each([
    [{ mode: 'off' }, undefined, undefined],
    [{ waitingFor: ['a'] }, 5 * 60_000, undefined],
    [{ pause }, 24 * 3600_000, undefined],
    [manual, 24 * 3600_000, true],
  ])('says when to check %j again, and whether the wait is normal', (facts, recheckMs, inSync) => {
    const decision = decide({ newest: { ...open, ...facts } });
    expect([decision.recheckMs, decision.inSync]).toEqual([recheckMs, inSync]);
  });
});
