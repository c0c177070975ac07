import pMap from 'p-map';
import * as z from 'zod';
import { parseDuration } from '../model/duration.ts';
import type { Pause } from '../model/plan.ts';
import { dashboardKeys } from '../store/branch.ts';
import { ifUnopenable } from '../store/codec.ts';
import { pinInForce } from '../store/progress.ts';
import type { Store } from '../store/store.ts';

const stacksAtOnce = 16;

export const untilRemedy =
  '`--until` takes a duration such as `2h` or `1d12h`, or a future time with its zone, such as `2027-12-24T09:00+01:00`.';

/** Reads the end of a pause, which is a time with its zone or a duration from `now`. Undefined if it is neither. */
export function parseUntil(text: string, now: number): string | undefined {
  const isTime = z.iso.datetime({ offset: true }).safeParse(text.replace(/(T\d\d:\d\d)(?=[Z+-])/, '$1:00')).success;
  const until = isTime ? Date.parse(text) : now + (parseDuration(text) ?? 0);
  return until > now ? new Date(until).toISOString() : undefined;
}

/** Gives the pause that is now in force. It never shortens an earlier pause, because not everyone may resume. */
export async function pauseStack(store: Store, stack: string, asked: Pause): Promise<Pause> {
  const tag = await store.pauses.tagOf(stack);
  // A pause that cannot be read counts as having no end.
  const pause = tag ? joinPauses((await store.pauses.tryGet(stack)) ?? { ...asked, until: undefined }, asked) : asked;
  if (!(await store.pauses.write(stack, pause, tag))) return pauseStack(store, stack, asked);
  // The stack's job sees the end, and comes back then.
  if (pause.until) await store.schedule.makeDue({ kind: 'stack', stack });
  return pause;
}

/** Commands can be carried out in any order, so the later one gives the reason, and the longer one the end. */
function joinPauses(stored: Pause, asked: Pause): Pause {
  const endOf = ({ until }: Pause) => (until ? Date.parse(until) : Number.POSITIVE_INFINITY);
  const later = Date.parse(stored.at) > Date.parse(asked.at) ? stored : asked;
  return { ...later, until: (endOf(stored) > endOf(asked) ? stored : asked).until };
}

/** The service runs no job after a pause from the CLI, so this requeues the dashboard itself. */
export async function pauseFromTerminal(store: Store, names: string[], asked: Pause) {
  const write = async (name: string) => ({ name, pause: await pauseStack(store, name, asked) });
  const paused = await pMap(names, write, { concurrency: stacksAtOnce });
  const tellDashboard = async () =>
    pMap(dashboardKeys(await store.branch.read()), (key) => store.schedule.makeDue(key));
  // The pause holds all the same, and the dashboard catches up within the hour.
  await tellDashboard().catch(() => {});
  return paused;
}

/** A pause that cannot be read, such as one from a newer CLI, still counts. */
export function isPaused(store: Store, stack: string): Promise<boolean> {
  return store.pauseOn(stack).then(Boolean, (error) => ifUnopenable(error) ?? true);
}

/** The stacks, among those that are wanted, that are paused or pinned. Some may have left lockstep.yaml since. */
export async function resumableStacks(store: Store, isWanted: (stack: string) => boolean): Promise<string[]> {
  const names = new Set((await Promise.all([store.pauses.names(), store.interventions.names()])).flat());
  const check = async (stack: string) => ((await isPaused(store, stack)) || (await pinOn(store, stack)) ? [stack] : []);
  return (await pMap([...names].filter(isWanted).sort(), check, { concurrency: stacksAtOnce })).flat();
}

export async function pinOn(store: Store, stack: string) {
  const interventions = await store.interventions.read(stack);
  return interventions?.pin && pinInForce(interventions, await store.progress.read(stack));
}

/**
 * If a stack is both paused and pinned, a resume keeps the pin, because a rollback that waited for the pause must still
 * happen. A resume that is repeated, or is older than the last one, keeps the pin too.
 */
export async function keepsPin(store: Store, stack: string, askedAt: string): Promise<boolean> {
  const [interventions, isStillPaused] = await Promise.all([store.interventions.read(stack), isPaused(store, stack)]);
  return isStillPaused || Date.parse(askedAt) <= Date.parse(interventions?.resumed?.at ?? '');
}

/**
 * Ends each stack's pause, or else its pin. Gives the stacks that it has made due, with those that waited to adopt. A worker
 * can stall at any point, so `isNewer` says which pauses were made after the request, and those stay.
 */
export async function resumeStacks(
  store: Store,
  stacks: string[],
  resumed: { by: string; at: string },
  isNewer: (pause: Pause) => boolean = () => false,
) {
  const makeDue = (stack: string) => store.schedule.makeDue({ kind: 'stack', stack });
  const resume = async (stack: string) => {
    const tag = await store.pauses.tagOf(stack);
    const [pause, interventions] = await Promise.all([store.pauses.tryGet(stack), store.interventions.edit(stack, {})]);
    if (pause && isNewer(pause)) return;
    const isPinKept = await keepsPin(store, stack, resumed.at);
    // The first entry counts if this process dies, and the second if a worker ran while the pause was still there.
    await makeDue(stack);
    await interventions.save(isPinKept ? { resumed } : { resumed, pin: undefined });
    if (tag) await store.pauses.delete(stack, tag);
    await makeDue(stack);
  };
  await pMap(stacks, resume, { concurrency: stacksAtOnce });

  const check = async (stack: string) => {
    const hold = (await store.progress.tryGet(stack))?.next?.hold;
    return hold?.status === 'paused' && hold.of && stacks.includes(hold.of) ? [stack] : [];
  };
  const adopters = (await pMap(await store.schedule.outOfSyncStacks(), check, { concurrency: stacksAtOnce })).flat();
  await pMap(adopters, makeDue, { concurrency: stacksAtOnce });
  return [...stacks, ...adopters];
}
