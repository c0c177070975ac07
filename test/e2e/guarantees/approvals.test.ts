import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect } from 'vitest';
import { gate } from '../../sandbox/faults.ts';
import { minute } from '../../soak/world.ts';
import { lastRun, start, test } from './fixtures.ts';
import { namesOf } from './project.ts';

const withoutOne = { steady: 'a' };
const heldBy = async (world) => namesOf((await lastRun(world)).held);

describe.concurrent('a delete or replace is held', () => {
  test('after a direct push, and a later unrelated merge releases nothing', async ({ world }) => {
    await world.push({ ...start, fixed: 'a' });
    await world.settle();
    await world.push({ ...withoutOne, fixed: 'b' });
    await world.settle();
    expect(await heldBy(world)).toEqual(['fixed', 'one']);

    const unrelated = await world.merge({ ...withoutOne, fixed: 'b', two: 'a' });
    await world.settle();
    await world.resync(61 * minute);
    expect(await world.judge.live()).toEqual({ ...start, fixed: 'a', two: 'a' });

    await unrelated.say('/lockstep apply', { as: 'reader' });
    await world.settle();
    expect(await heldBy(world)).toEqual(['fixed', 'one']);
    await unrelated.say('/lockstep apply');
    await world.settle();
    await world.judge.checkConverged();
  });

  test('when its plan was posted after the merge', async ({ world }) => {
    const pull = await world.repo.openPullRequest(world.filesFor(withoutOne));
    const comment = gate('before');
    world.once('github write /issues/N/comments', comment);
    const planning = world.settle();
    await comment.reached;
    await pull.merge();
    // GitHub tells time in seconds.
    await sleep(1001 - (Date.now() % 1000));
    comment.release();
    await planning;
    expect(namesOf((await world.store.pulls.read(String(pull.number))).shown.destructiveChanges)).toEqual(['one']);

    await world.settle();
    expect(await heldBy(world)).toEqual(['one']);
    expect(await world.judge.live()).toEqual(start);
  });

  test('when the plan that showed it was of an earlier commit', async ({ world }) => {
    const pull = await world.repo.openPullRequest(world.filesFor(withoutOne));
    await world.settle();
    await pull.push(world.filesFor({ steady: 'b' }));
    await pull.merge();
    await world.settle();
    expect(await heldBy(world)).toEqual(['one']);
  });

  test('when the plan showed it for another uid', async ({ world }) => {
    const pull = await world.repo.openPullRequest(world.filesFor(withoutOne));
    await world.settle();
    await world.cluster.must('DELETE', `${world.judge.path}/one`);
    await world.store.schedule.makeDue({ kind: 'stack', stack: 'shop' });
    await world.resync();
    await pull.merge();
    await world.settle();
    expect(await heldBy(world)).toEqual(['one']);
    expect(await world.judge.live()).toEqual(start);
  });
});

test.concurrent('after a force-push nothing is applied until a person says so', async ({ lab, world }) => {
  lab.github.app.events.push('check_run');
  await world.push({ ...start, one: 'b' }, { force: true });
  await world.settle();
  await world.resync(25 * 60 * minute);
  expect(await world.judge.live()).toEqual(start);
  const [check] = world.repo.checks();
  expect(check.conclusion).toBe('action_required');

  await world.repo.pressButton(check, 'apply');
  await world.settle();
  await world.judge.checkConverged();
});
