import { createHash } from 'node:crypto';
import { Chance } from '../memory/chance.ts';
import type { Call } from '../memory/worker.ts';
import { contentAt, entryOf } from './content.ts';
import { controlsOf } from './gates.ts';
import { Injector } from './injector.ts';
import type { Breach } from './judge/evidence.ts';
import { Judge } from './judge/index.ts';
import { isUnexpected } from './judge/outcome.ts';
import { act, firstContent, pushRepair } from './people.ts';
import { minute, World } from './world.ts';

// Each step costs more than the one before, so a history that goes on longer than this is struck as hard as can be.
const mostCalmSteps = 45;

/** Somebody does something, and time passes. Each step has chances of its own, so that others can be left out. */
export interface Step {
  number: number;
  hasFaults: boolean;
}

export interface Script {
  seed: number;
  /** It ends once this many have struck. */
  faults: number;
  /** By default, as many as it takes. */
  steps?: Step[];
}

export interface Result {
  steps: Step[];
  struck: Record<string, number>;
  digest: string;
  breach?: Breach;
  /** What happened, in order. */
  story: string[];
}

/** Plays one history in a new world, lets it come to rest, and judges it. */
export async function runHistory(script: Script): Promise<Result> {
  const controls = controlsOf(new Chance(script.seed, 0));
  const world = new World(firstContent(new Chance(script.seed), controls), controls);
  const [story, steps, startedAt] = [[], [], world.clock.now()];
  const tell = (text: string) => {
    const time = new Date(world.clock.now() - startedAt).toISOString().slice(11, 23);
    if (!judge.breach) story.push(`${time} ${text}`);
  };
  const judge = new Judge(world, tell);
  const injector = new Injector(world, script.faults, tell);
  world.lockstep.rule = (call) => {
    judge.watch(call);
    return injector.faultFor(call);
  };

  tell(`The branch starts with ${JSON.stringify(judge.evidence.timeline.contentsSince(0)[0])}`);
  tell(`People use ${[...controls].join(', ') || 'no further control'}`);
  await world.pass(minute);
  // A control matters only to stacks that are running, so people first approve their start.
  if (controls.size > 0) await takeNextSteps(world);
  while (!judge.breach && injector.left > 0 && steps.length !== script.steps?.length) {
    const step = script.steps?.[steps.length] ?? { number: steps.length + 1, hasFaults: true };
    steps.push(step);
    await play(world, injector, script.seed, step, tell);
  }

  injector.stop();
  tell('Faults stop');
  if (!judge.breach) await comeToRest(world, judge, tell);
  const digest = createHash('sha256')
    .update([...story, ...world.lockstep.calls].join('\n'))
    .digest('hex');
  return { steps, struck: injector.struck, digest, breach: judge.breach, story };
}

async function play(world: World, injector: Injector, seed: number, step: Step, tell): Promise<void> {
  const { number } = step;
  const [forPeople, forTime, forFaults, forLockstep] = [1, 2, 3, 4].map((use) => new Chance(seed, number, use));
  world.clock.chance = forLockstep;
  // Under constant faults few applies end, and a control would have little to hold or to roll back.
  const isCalm = world.controls.size > 0 && number <= mostCalmSteps && forFaults.happens(0.55);
  const hasFaults = step.hasFaults && !isCalm;
  if (hasFaults) injector.start(forFaults, number > mostCalmSteps);
  else injector.stop();

  const pause = forTime.weighted({ racing: 3, short: 4, long: 2 });
  let ms = forTime.between(0, { racing: 1500, short: 20_000, long: 4 * minute }[pause]);
  if (forTime.happens(0.15)) {
    const port = forTime.weighted({
      cluster: 4,
      forge: 3,
      blobs: 2,
      leases: 1,
      queue: 1,
      renderer: 1,
      notifier: 1,
    }) as Call['port'];
    // People go on working during a short outage.
    const outageMs = forTime.between(minute, forTime.happens(0.15) ? 180 * minute : 10 * minute);
    if (hasFaults) injector.startOutage(port, outageMs);
    if (hasFaults && outageMs > 10 * minute) ms = outageMs;
  }
  if (forTime.happens(0.3)) world.cluster.server.objects.releaseSlowPods({ onlyPresent: true });
  tell(`Step ${number}: ${await act(world, forPeople, `v${number}`)}`);
  await world.pass(isCalm && pause === 'short' ? ms + minute : ms);
}

async function comeToRest(world: World, judge: Judge, tell): Promise<void> {
  world.cluster.releaseSlowPods();
  // The longest pause before a retry is half an hour, and a stack that depends on that one follows it.
  await passWhileDue(world, 50 * minute);
  judge.judgeOutcome({ isAllApplied: false });

  tell('People fix their mistakes, and take each next step');
  await pushRepair(world);
  for (let round = 0; round < 8 && !judge.breach; round++) {
    await passWhileDue(world, 2 * minute);
    if (!(await takeNextSteps(world)) && !world.scheduled().some(isUnexpected)) break;
    if (round >= 2) await passWhileDue(world, 35 * minute);
  }
  judge.judgeOutcome({ isAllApplied: true });
}

/** Whatever is late lands within ten minutes of the last fault, but only what is due is worth a longer wait. */
async function passWhileDue(world: World, longestMs: number): Promise<void> {
  const [start, end] = [world.clock.now(), world.clock.now() + longestMs];
  const isBusy = () => world.scheduled().some((job) => job.at < end && (isUnexpected(job) || job.kind === 'pull'));
  while (world.clock.now() < end && (world.clock.now() < start + 11 * minute || isBusy())) await world.pass(minute);
  await world.lockstep.settle();
}

/** Resumes every stack, and presses every button that a commit shows. False if there is nothing to do. */
async function takeNextSteps(world: World): Promise<boolean> {
  const { repo, lockstep } = world;
  const isDeclared = (stack: string) => entryOf(contentAt(repo.history, repo.tip()), stack);
  const approver = { as: 'admin' };
  const isStopped =
    world.namesIn('pauses').some((stack) => world.pauseOn(stack)) ||
    world.namesIn('progress').some((stack) => world.stored(`progress/${stack}`).rollback && isDeclared(stack));
  if (isStopped)
    await (repo.pulls[0] ?? (await repo.openPullRequest({ 'notes.json': '{}' }))).say('/lockstep resume *', approver);
  const commits = new Set(repo.records.checks.map(({ head_sha }) => head_sha));
  const checks = [...commits].flatMap((commit) => repo.checks(commit)).filter(({ actions }) => actions.length > 0);
  for (const check of checks) {
    await repo.pressButton(check, 'apply', approver);
    await lockstep.settle();
  }
  return isStopped || checks.length > 0;
}
