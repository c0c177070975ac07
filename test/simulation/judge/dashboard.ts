import type { Loose } from '../../sandbox/api.ts';
import { declaredBy, entryOf, hook, valueIn, workloads } from '../content.ts';
import { minute } from '../world.ts';
import { type Breach, type Evidence, short, stackOf } from './evidence.ts';
import { endOf } from './gates.ts';
import { isApplied, transientCause } from './reports.ts';

export const isDashboard = (body: string) => body.startsWith('<!-- lockstep:dashboard');

const breach = (message: string) => ({ promise: 'reports', message: `The dashboard ${message}.` }) as const;

function rowsOf(body: string) {
  return [...body.matchAll(/^\| `(\w+)` \| `\w+` \| (.*) \|$/gm)].map(([, stack, rest]) => {
    const [commit, images, health, , status] = rest.split(' | ');
    const names = [...images.matchAll(/`(.*?)`/g)].map(([, image]) => image);
    return { stack, commit: commit.slice(0, 7), images: names, health, status };
  });
}

/** As it is written: it calls nothing applied that never was, and shows no image that never ran. */
export function* judgeDashboard(evidence: Evidence, body: string): Iterable<Breach> {
  const { timeline } = evidence;
  const everRan = workloads.flatMap((name) => timeline.stretchesOf(name).map(({ value }) => value));
  for (const { stack, commit, images, health, status } of rowsOf(body)) {
    const whole = timeline.tips.find((tip) => short(tip.commit) === commit)?.commit;
    // A rollout that failed can recover before its stack's job looks again, and the row then names the last healthy commit.
    const isCalledDone = status === 'Applied' && health.startsWith('Healthy') && !isUnfinished(body, stack);
    if (isCalledDone && !(whole && isApplied(evidence, stack, whole)))
      yield breach(`calls ${stack} applied and healthy at ${commit}, and it is not`);
    for (const image of images) if (!everRan.includes(image)) yield breach(`shows ${image}, which never ran`);
  }
}

function isUnfinished(body: string, stack: string): boolean {
  return body.includes(`Applied but not healthy in \`${stack}\``);
}

/** Once faults have stopped, there is one if lockstep.yaml asks for it, and it agrees with the store and the cluster. */
export function* judgeFinalDashboard(
  evidence: Evidence,
  isAllApplied: boolean,
  touchedByHand: Set<string>,
): Iterable<Breach> {
  const { world, timeline } = evidence;
  const content = timeline.newest();
  const all = world.repo.issues().filter(({ body }) => isDashboard(body));
  const open = all.filter(({ state }) => state === 'open');
  // The next refresh brings back one that a person has closed.
  if (open.length === 0 && all.at(-1)?.closedByHand && world.scheduled().some(({ kind }) => kind === 'dashboard'))
    return;
  if (open.length !== Number(content.dashboard ?? false)) yield breach(`is open ${open.length} times`);
  if (open.length === 0) return;

  const [{ body }] = open;
  const rows = rowsOf(body);
  if (transientCause.test(body)) yield breach('still blames a fault');
  const listed = rows.map(({ stack }) => stack);
  for (const { name } of content.stacks) if (!listed.includes(name)) yield breach(`lacks ${name}`);
  for (const name of listed)
    if (!entryOf(content, name) || (isAllApplied && content.retired.includes(name))) yield breach(`lists ${name}`);
  for (const { stack, commit, images, status } of rows) {
    const { last, rollback, finished, next }: Loose = world.stored(`progress/${stack}`) ?? {};
    const latest = rollback ?? (last?.isUndone ? finished : undefined) ?? last;
    if (commit !== short(latest?.run.commit ?? ''))
      yield breach(`shows ${stack} at "${commit}", which is not its last run`);
    const ends = [stack, next?.hold.status === 'paused' && next.hold.of]
      .flatMap((name) => world.stored(`pauses/${name}`) ?? [])
      .map(endOf);
    const isPausedAt = (time: number) => ends.some((end) => end > time);
    // The end of a pause is noticed at the next resync.
    if (status.startsWith('Paused') ? !isPausedAt(world.clock.now() - 3 * minute) : isPausedAt(world.clock.now()))
      yield breach(`is wrong about the pause of ${stack}`);
    if (isAllApplied ? status !== 'Applied' : /^(Queued|Applying)/.test(status))
      yield breach(`still says "${status}" of ${stack}`);
    if (!isAllApplied) continue;
    for (const name of Object.keys(declaredBy(content, stack) ?? {})) {
      const live = world.live(name);
      const isRunning =
        workloads.includes(name) && name !== hook && !touchedByHand.has(name) && stackOf(live) === stack;
      if (isRunning && !images.includes(valueIn(live))) yield breach(`lacks the image ${valueIn(live)} of ${stack}`);
    }
  }
}
