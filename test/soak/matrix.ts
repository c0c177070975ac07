import assert from 'node:assert/strict';
import type { NamedCall } from './calls.ts';
import type { Lab } from './lab.ts';
import type { Objects } from './objects.ts';
import { type FaultName, faults, type Tally } from './tally.ts';
import { pastHorizon, type World } from './world.ts';

// A world's documents grow with each merge.
const runsPerWorld = 25;

/** The call that is made after `earlier` others of its name. */
export interface Place extends NamedCall {
  earlier: number;
}

interface Case {
  /** The fault goes to the first of them that a merge makes. Some calls depend on how fast the machine is. */
  places: Place[];
  fault: FaultName;
}

export const matrixFaults = Object.keys(faults) as FaultName[];

/** Each generation creates and deletes a ConfigMap and a Service, updates a Deployment and a Secret, and replaces a ConfigMap. */
function generation(number: number): Objects {
  const value = `v${number}`;
  const passing = { [`passing-${number}`]: value, [`service-passing-${number}`]: value };
  return { steady: 'v0', 'deployment-edited': value, 'secret-edited': value, fixed: value, ...passing };
}

/** Merges a generation and runs all jobs that follow. `meet` sees each of their calls. */
async function mergeAndApply(world: World, number: number, meet: (place: Place) => ReturnType<World['faultFor']>) {
  const pull = await world.merge(generation(number));
  const counts = new Map<string, number>();
  world.rule = (call) => {
    const earlier = counts.get(call.name) ?? 0;
    counts.set(call.name, earlier + 1);
    return meet({ ...call, earlier });
  };
  await world.settle();
  world.rule = undefined;
  return pull;
}

async function start(world: World): Promise<void> {
  await world.push(generation(0));
  await world.settle();
}

/** Every call from the merge's webhook to its last report, when nothing goes wrong. */
export function rehearse(lab: Lab): Promise<Place[]> {
  return lab.withWorld(async (world) => {
    await start(world);
    const places: Place[] = [];
    await mergeAndApply(world, 1, (place) => void places.push(place));
    await world.judge.checkConverged();
    return places;
  });
}

/** False if the merge did not make that call. */
async function runCase(world: World, number: number, place: Place, fault: FaultName, tally: Tally): Promise<boolean> {
  let isInjected = false;
  const pull = await mergeAndApply(world, number, ({ name, earlier }) => {
    if (name !== place.name || earlier !== place.earlier) return undefined;
    isInjected = true;
    return tally.inject(world, fault, place);
  });

  if (!(await world.isAtRest())) {
    await world.judge.check();
    if ((await world.land()).length > 0) await world.judge.check();
    await world.resync(pastHorizon);
  }
  await world.judge.checkConverged();
  assert.deepEqual(
    pull.comments().map(({ body }) => /Applied/.test(body)),
    [true],
    'the pull request has not one comment that says it is applied',
  );
  assert.deepEqual(
    world.repo.checks().map(({ conclusion }) => conclusion),
    ['success'],
    "the commit's check is not green",
  );
  return isInjected;
}

/** Each run starts where the last one of its world converged, which spares setting one up. */
export async function runMatrix(lab: Lab, cases: Case[], tally: Tally, atOnce: number): Promise<void> {
  const waiting = [...cases];
  async function runSome(world: World) {
    await start(world);
    for (let number = 1; number <= runsPerWorld && waiting.length > 0; number++) {
      const {
        fault,
        places: [place, ...others],
      } = waiting.shift();
      const title = `${fault} at ${place.name} (${place.earlier + 1})`;
      const isSound = await tally.judge(title, async () => {
        if (await runCase(world, number, place, fault, tally)) return;
        if (others.length > 0) waiting.push({ fault, places: others });
        else tally.notMade.push(title);
      });
      if (!isSound) return;
    }
  }
  const lanes = Array.from({ length: atOnce }, async () => {
    while (waiting.length > 0) await lab.withWorld(runSome);
  });
  await Promise.all(lanes);
}
