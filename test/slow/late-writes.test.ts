import { describe, expect } from 'vitest';
import { lastRun, start, test } from '../e2e/guarantees/fixtures.ts';
import { namesOf } from '../e2e/guarantees/project.ts';
import { gate, hang, pass, refuse, reset } from '../sandbox/faults.ts';
import { minute, pastHorizon } from '../soak/world.ts';

const leaseRunsOut = 2 * minute;

/** The object is ours, and stays until a person has seen its delete. */
async function expectHeldUntilReleased(world, pull, name) {
  expect(await world.judge.check()).toEqual({ [name]: 'delete' });
  await world.resync(pastHorizon);
  const state = await world.judge.state();
  expect(namesOf(state.objects)).toContain(name);
  expect(state.pending).toEqual([]);
  expect(namesOf((await lastRun(world)).held)).toEqual([name]);

  await pull.say('/lockstep apply');
  await world.settle();
  await world.judge.checkConverged();
}

describe.concurrent('late writes', () => {
  test('an update times out, is reverted, and then lands', async ({ world }) => {
    const update = hang();
    await world.merge({ ...start, one: 'b' });
    world.once('kubernetes write one', update);
    await world.settle();
    expect(await world.judge.live()).toMatchObject({ one: 'b' });
    await world.merge(start);
    await world.settle();
    expect(await world.judge.check()).toEqual({});

    expect(await update.land()).toEqual([200]);
    expect(await world.judge.check()).toEqual({ one: 'update' });
    await world.resync(pastHorizon);
    await world.judge.checkConverged();
  });

  test('a create lands after its object left Git', async ({ world }) => {
    await world.merge({ ...start, two: 'a' });
    world.once('kubernetes write two', world.befall('kill', world.late));
    await world.settle();
    const removal = await world.merge(start);
    await world.settle();
    await world.resync(leaseRunsOut);
    expect(await lastRun(world)).toMatchObject({ commit: world.repo.tip(), status: 'applied' });

    expect(await world.land()).toEqual([201]);
    await expectHeldUntilReleased(world, removal, 'two');
  });

  test('a create lands just after a successor read its object as absent', async ({ world }) => {
    await world.merge({ ...start, two: 'a' });
    world.once('kubernetes write two', world.befall('kill', world.late));
    await world.settle();
    const removal = await world.merge(start);
    await world.pass(leaseRunsOut);

    const read = gate('after');
    world.once('stack job: kubernetes get two', read);
    const successor = world.settle();
    await read.reached;
    expect(await world.land()).toEqual([201]);
    read.release();
    await successor;
    await expectHeldUntilReleased(world, removal, 'two');
  });

  test("a dead run's delete lands after a revert", async ({ world }) => {
    await world.merge({ steady: 'a' });
    world.once('kubernetes delete one', world.befall('kill', world.late));
    await world.settle();
    await world.merge(start);
    await world.settle();
    await world.resync(leaseRunsOut);
    expect(await lastRun(world)).toMatchObject({ commit: world.repo.tip(), status: 'applied' });

    expect(await world.land()).toEqual([200]);
    expect(await world.judge.check()).toEqual({ one: 'create' });
    await world.resync(pastHorizon);
    await world.judge.checkConverged();
  });

  test("a timed-out create lands after its retry's object was deleted", async ({ world }) => {
    await world.merge({ ...start, two: 'a' });
    world.once('kubernetes write two', world.late);
    await world.settle();
    const removal = await world.merge(start);
    await world.settle();
    expect(await world.judge.live()).toEqual(start);

    expect(await world.land()).toEqual([201]);
    await expectHeldUntilReleased(world, removal, 'two');
  });

  test('a lost update is settled, and does not then pass for unchanged', async ({ world }) => {
    await world.merge({ ...start, one: 'b' });
    world.once('kubernetes write one', world.befall('kill', reset('after')));
    await world.settle();
    await world.merge(start);
    await world.deliver();

    world.rule = ({ kind }) => (kind === 'kubernetes write' ? refuse(403) : undefined);
    await world.resync(pastHorizon);
    expect((await world.judge.state()).pending).toEqual([]);
    expect(await world.judge.check()).toEqual({ one: 'update' });

    world.rule = undefined;
    await world.resync(pastHorizon);
    await world.judge.checkConverged();
  });

  /** Leaves a run of `one: b` frozen at that call, and has a successor apply `one: c`. Gives the successor's state. */
  async function overtake(world, call, fault) {
    await world.merge({ ...start, one: 'b' });
    world.once(call, world.befall('freeze', fault));
    await world.settle();
    await world.merge({ ...start, one: 'c' });
    await world.settle();
    await world.resync(leaseRunsOut);
    expect(await world.judge.live()).toMatchObject({ one: 'c' });
    return world.judge.state();
  }

  test.for([
    ['before it takes the lease', 'stack job: s3 read document pauses'],
    ['after its plan', 'stack job: kubernetes dry-run one'],
  ])('a run freezes %s, and then writes nothing to the cluster', async ([_, call], { world }) => {
    const { objects } = await overtake(world, call, pass);
    await world.thaw();
    expect(await world.judge.live()).toMatchObject({ one: 'c' });
    expect((await world.judge.state()).objects).toEqual(objects);
    await world.resync(pastHorizon);
    await world.judge.checkConverged();
  });

  test("a run that froze before its claim does not claim its successor's state", async ({ world }) => {
    const successors = await overtake(world, 'dynamodb PutItem', pass);
    await world.thaw();
    expect(await world.judge.state()).toEqual(successors);
  });

  test('a run freezes between its lease check and its write', async ({ world }) => {
    const write = gate('before');
    const successors = await overtake(world, 'kubernetes write one', write);
    write.release();
    await world.thaw();
    expect(await world.judge.state()).toEqual(successors);
    expect(await world.judge.check()).toEqual({ one: 'update' });

    await world.resync(pastHorizon);
    await world.judge.checkConverged();
  });
});
