import assert from 'node:assert/strict';
import fc from 'fast-check';
import type { Lab } from './lab.ts';
import type { FaultName, Tally } from './tally.ts';
import { minute, type Objects, pastHorizon, type World } from './world.ts';

const weighted = <T>(weights: [number, T][]) =>
  fc.oneof(...weights.map(([weight, value]) => ({ weight, arbitrary: fc.constant(value) })));

const names = ['one', 'two', 'three', 'fixed'];
const value = fc.option(fc.constantFrom('a', 'b', 'c'), { nil: undefined, freq: 3 });
const objects = fc
  .tuple(...names.map(() => value))
  .map((values) =>
    Object.fromEntries([['steady', 'a'], ...values.flatMap((each, at) => (each ? [[names[at], each]] : []))]),
  );

const passingFault = weighted<FaultName>([
  [1, '401'],
  [2, '429'],
  [6, '500'],
  [6, 'reset before'],
  [8, 'reset after'],
  [10, 'lands late'],
]);

const storm = fc.record({
  /** The share of calls, in percent, that meet a fault. Calls to the cluster are tried more often, and can bear more. */
  shares: fc.record({ cluster: fc.constantFrom(40, 60, 60), other: fc.constantFrom(10, 20, 25) }),
  rolls: fc.array(fc.record({ roll: fc.nat(99), fault: passingFault }), { minLength: 200, maxLength: 200 }),
  /** Ends or stops a job, after sparing some of the calls that it aims at. */
  blow: fc.option(
    fc.record({
      fault: fc.constantFrom<FaultName>('403', 'death', 'freeze'),
      aim: fc.constantFrom(/./, /^kubernetes (write|delete)/, /^kubernetes (write|delete)|write state|^dynamodb/),
      spared: fc.nat(4),
    }),
    { freq: 3 },
  ),
});

const step = fc.record({
  git: fc.oneof(
    { weight: 3, arbitrary: fc.record({ do: fc.constant('merge'), objects }) },
    { weight: 1, arbitrary: fc.record({ do: fc.constant('push'), objects }) },
    { weight: 2, arbitrary: fc.record({ do: fc.constant('revert') }) },
    { weight: 1, arbitrary: fc.record({ do: fc.constant('nothing') }) },
  ),
  webhooks: fc.constantFrom('delivered', 'delivered', 'repeated', 'reordered', 'delayed', 'lost'),
  outsider: fc.option(fc.record({ do: fc.constantFrom('edit', 'delete'), name: fc.constantFrom(...names) }), {
    freq: 2,
  }),
  /** From two on, a lease runs out. Past five, a frozen worker meets its deadline. */
  minutes: fc.constantFrom(0, 0, 2, 2, 4, 12),
  racing: fc.boolean(),
  storm,
  afterwards: fc.shuffledSubarray(['thaw', 'land'] as const),
});
type Step = typeof step extends fc.Arbitrary<infer Value> ? Value : never;

/** The seed fixes the steps. Which of two concurrent calls meets a fault is up to the machine. */
export function runHistory(lab: Lab, seed: number, tally: Tally): Promise<boolean> {
  const [steps] = fc.sample(fc.array(step, { minLength: 4, maxLength: 7 }), { seed, numRuns: 1, unbiased: true });
  return tally.judge(`history ${seed}`, () => lab.withWorld((world) => new History(world, tally).run(steps)));
}

class History {
  readonly #world: World;
  readonly #tally: Tally;
  readonly #tampered = new Set<string>();
  #previous: Objects = { steady: 'a' };

  constructor(world: World, tally: Tally) {
    this.#world = world;
    this.#tally = tally;
  }

  async run(steps: Step[]): Promise<void> {
    const world = this.#world;
    await world.push({ steady: 'a', one: 'a', fixed: 'a' });
    for (const step of steps) {
      await this.#commit(step.git);
      await this.#deliver(step.webhooks);
      if (step.outsider) await this.#tamper(step.outsider);
      await world.pass(step.minutes * minute);
      this.#brew(step.storm);
      await world.resync(0, { racing: step.racing });
      await world.judge.check();
      for (const event of step.afterwards) await world[event]();
      world.rule = undefined;
      if (step.afterwards.length > 0) await world.judge.check();
    }

    await world.thaw();
    await world.land();
    await this.#calmDown();
    // Drift waits for the next run, and nothing else may.
    const left = Object.keys(await world.judge.check()).filter((name) => !this.#tampered.has(name));
    assert.deepEqual(left, [], 'a merge was lost');
    await world.store.schedule.makeDue({ kind: 'stack', stack: 'shop' });
    await this.#calmDown();
    await world.judge.checkConverged();
  }

  async #commit(git: Step['git']): Promise<void> {
    if (git.do === 'nothing') return;
    const next = git.do === 'revert' ? this.#previous : git.objects;
    this.#previous = this.#world.declared;
    await (git.do === 'push' ? this.#world.push(next) : this.#world.merge(next));
  }

  async #deliver(fate: Step['webhooks']): Promise<void> {
    if (fate === 'delayed') return;
    const sent = this.#world.webhooks.splice(0);
    await this.#world.deliver(
      { delivered: sent, repeated: [...sent, ...sent], reordered: sent.toReversed(), lost: [] }[fate],
    );
  }

  async #tamper({ do: what, name }: Step['outsider']): Promise<void> {
    const { cluster, judge } = this.#world;
    const path = `${judge.path}/${name}`;
    const { status } = await (what === 'edit'
      ? cluster.request('PATCH', path, { data: { value: 'by hand' } })
      : cluster.request('DELETE', path));
    if (status === 200) this.#tampered.add(name);
  }

  #brew({ shares, rolls, blow }: Step['storm']): void {
    let [calls, aimedAt] = [0, 0];
    this.#world.rule = (call) => {
      if (blow?.aim.test(call.kind) && aimedAt++ === blow.spared)
        return this.#tally.inject(this.#world, blow.fault, call);
      const { roll, fault } = rolls[calls++ % rolls.length];
      const share = call.kind.startsWith('kubernetes') ? shares.cluster : shares.other;
      return roll < share ? this.#tally.inject(this.#world, fault, call) : undefined;
    };
  }

  /** Resyncs, and approves what is held as a person would, until nothing is due. */
  async #calmDown(): Promise<void> {
    const { store } = this.#world;
    for (let round = 0; round === 0 || !(await this.#world.isAtRest()); round++) {
      assert(round < 10, 'it never comes to rest');
      const { last } = (await store.progress.read('shop')) ?? {};
      if (last?.run.held.length > 0) {
        await store.approvals.write('shop', {
          sequence: last.sequence,
          commit: last.commit,
          destructiveChanges: last.run.held,
        });
      }
      await this.#world.resync(60 * minute + pastHorizon);
    }
  }
}
