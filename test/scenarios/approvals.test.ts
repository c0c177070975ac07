import { describe, expect } from 'vitest';
import { delay, once } from '../memory/faults.ts';
import { minute } from './fixtures.ts';
import { namesOf, start, test } from './shop.ts';

const withoutOne = { steady: 'a' };
const heldBy = async (shop) => namesOf((await shop.lastRun()).held);

describe('a delete or replace is held', () => {
  test('after a direct push, and a later unrelated merge approves nothing', async ({ lockstep, shop }) => {
    await shop.push({ ...start, fixed: 'a' });
    await lockstep.settle();
    await shop.push({ ...withoutOne, fixed: 'b' });
    await lockstep.settle();
    expect(await heldBy(shop)).toEqual(['fixed', 'one']);

    const unrelated = await shop.merge({ ...withoutOne, fixed: 'b', two: 'a' });
    await lockstep.settle();
    await lockstep.resync({ afterMinutes: 61 });
    expect(shop.live()).toEqual({ ...start, fixed: 'a', two: 'a' });

    await unrelated.say('/lockstep apply', { as: 'reader' });
    await lockstep.settle();
    expect(await heldBy(shop)).toEqual(['fixed', 'one']);
    await unrelated.say('/lockstep apply');
    await lockstep.settle();
    await shop.expectConvergedOn({ ...withoutOne, fixed: 'b', two: 'a' });
  });

  test('when its plan was posted after the merge', async ({ repo, lockstep, shop }) => {
    const pull = await repo.openPullRequest(shop.filesFor(withoutOne));
    lockstep.rule = once('forge upsertComment', delay(minute));
    await lockstep.pass(minute / 2);
    await pull.merge();
    await lockstep.settle();
    expect(namesOf((await lockstep.store.pulls.read(String(pull.number))).shown.destructiveChanges)).toEqual(['one']);
    expect(await heldBy(shop)).toEqual(['one']);
    expect(shop.live()).toEqual(start);
  });

  test('when the plan that showed it was of an earlier commit', async ({ repo, lockstep, shop }) => {
    const pull = await repo.openPullRequest(shop.filesFor(withoutOne));
    await lockstep.settle();
    await pull.push(shop.filesFor({ steady: 'b' }));
    await pull.merge();
    await lockstep.settle();
    expect(await heldBy(shop)).toEqual(['one']);
  });

  test('when the plan showed it for another uid', async ({ repo, cluster, lockstep, shop }) => {
    const pull = await repo.openPullRequest(shop.filesFor(withoutOne));
    await lockstep.settle();
    await cluster.must('DELETE', `${shop.path}/one`);
    await lockstep.store.schedule.makeDue({ kind: 'stack', stack: 'shop' });
    await lockstep.resync();
    await pull.merge();
    await lockstep.settle();
    expect(await heldBy(shop)).toEqual(['one']);
    expect(shop.live()).toEqual(start);
  });
});

test('after a force-push nothing is applied until a person says so', async ({ repo, lockstep, shop }) => {
  await shop.push({ ...start, one: 'b' }, { force: true });
  await lockstep.settle();
  await lockstep.resync({ afterMinutes: 25 * 60 });
  expect(shop.live()).toEqual(start);
  const [check] = repo.checks();
  expect(check.conclusion).toBe('action_required');

  await repo.pressButton(check, 'apply');
  await lockstep.settle();
  await shop.expectConvergedOn({ ...start, one: 'b' });
});
