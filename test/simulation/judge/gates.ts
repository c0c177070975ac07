import { isDeepStrictEqual } from 'node:util';
import type { Loose } from '../../sandbox/api.ts';
import { type Content, catalogue, declaredBy, entriesOf, entryOf, type Freeze, hook } from '../content.ts';
import { minute, type World } from '../world.ts';
import { type Breach, type Evidence, short, stackOf } from './evidence.ts';
import type { Job } from './timeline.ts';

// Promise 10, judged by what was in Git and by what people said on GitHub.

/** Workers' clocks differ. */
export const skewMs = 10_000;

const breach = (message: string) => ({ promise: 'gates', message }) as const;

export const endOf = (pause: Loose) => (pause.until ? Date.parse(pause.until) : Number.POSITIVE_INFINITY);

/** Whether a pause was stored before the job began, and is still in force. */
export function isPausedFor({ world, pausedAt }: Evidence, stack: string, job: Job): boolean {
  const pause = world.stored(`pauses/${stack}`);
  return pause && pausedAt.get(stack) < job.startedAt && endOf(pause) > world.clock.now() + skewMs;
}

/** Whether the freeze holds the stack all the way from one time to another. */
export function holds({ stacks, cron, from, until }: Freeze, stack: string, since: number, upTo = since): boolean {
  // The one schedule is four minutes in every ten.
  const start = cron ? since - (since % (10 * minute)) : Date.parse(from);
  const end = cron ? start + 4 * minute : Date.parse(until);
  return (!stacks || stacks.includes(stack)) && start <= since && upTo < end;
}

/** Whether a freeze that Lockstep knew of has held the stack since the job began, and nobody with the right has lifted it. */
function isFrozenFor(evidence: Evidence, stack: string, job: Job): boolean {
  const { world, timeline } = evidence;
  const known = [...timeline.storedPlaces].filter((place) => place <= job.knownTip);
  const isLifted = ({ reason }: Freeze, since: number) =>
    placesThatBring(evidence, ({ freezes }) => freezes.every((each) => each.reason !== reason))
      .filter((place) => place > since)
      .some((place) => isAgreed(evidence, place, job.stack) || !isDeclaredSince(evidence, job.stack, since));
  return known.some((place) =>
    timeline
      .contentAtPlace(place)
      .freezes.some(
        (freeze) =>
          holds(freeze, stack, job.startedAt - skewMs, world.clock.now() + skewMs) && !isLifted(freeze, place),
      ),
  );
}

function isDeclaredSince({ timeline }: Evidence, stack: string, place: number): boolean {
  return timeline.contentsSince(place).every((content) => entryOf(content, stack));
}

/** The places at which something becomes true of the branch. */
function placesThatBring({ timeline }: Evidence, isTrue: (content: Content) => boolean): number[] {
  const truths = timeline.tips.map((_, place) => isTrue(timeline.contentAtPlace(place)));
  return truths.flatMap((truth, place) => (truth && !truths[place - 1] ? place : []));
}

/** Whether the approver has reviewed or merged the commit at a place, or has since asked for the stack to be applied. */
function isAgreed({ world, timeline, approvals }: Evidence, place: number, stack: string): boolean {
  const { commit, at } = timeline.tips[place];
  return !world.controls.has('approvers') || isApprovedMerge(world, commit) || approvals.wasAskedTo('apply', at, stack);
}

/** Whether all that has come onto the branch since a stack's last start was reviewed or merged by the approver. */
export function isAllAgreed({ world, timeline, started }: Evidence, stack: string): boolean {
  const since = timeline.tips.slice((started.get(stack) ?? -1) + 1);
  return !timeline.wasForcePushed() && since.every(({ commit }) => isApprovedMerge(world, commit));
}

function isApprovedMerge(world: World, commit: string): boolean {
  const pull = world.repo.pulls.find(({ merged }) => merged?.commit === commit);
  const review = pull?.reviews.findLast(({ author }) => author === 'admin');
  const isReviewed = review?.state === 'APPROVED' && review.commit === pull.head;
  return isReviewed || (pull?.merged.by === 'admin' && !pull.autoMergeAt);
}

/** An override counts for a commit that was on the branch when it was given. */
export function isOverridden({ timeline, approvals }: Evidence, stack: string, commit: string): boolean {
  return approvals.wasAskedTo('override', timeline.tips[timeline.placeOf(commit)].at, stack);
}

/** Judges the start of a commit, or its new start after a rollback. */
export function* judgeStops(evidence: Evidence, stack: string, commit: string, job: Job): Iterable<Breach> {
  const { timeline, approvals, pins, overridden } = evidence;
  const what = `${stack} has started ${short(commit)}`;
  if (isPausedFor(evidence, stack, job)) yield breach(`${what} while paused.`);
  if (isFrozenFor(evidence, stack, { ...job, stack })) {
    if (!isOverridden(evidence, stack, commit)) yield breach(`${what} while frozen.`);
    overridden.set(stack, commit);
  }

  const pin = pins.get(stack);
  pins.delete(stack);
  const declaredAt = (each: string) => declaredBy(timeline.contentAt(each), stack);
  const isAsBefore = pin && isDeepStrictEqual(declaredAt(pin.over.commit), declaredAt(commit));
  if (isAsBefore && !approvals.wasAskedTo('resume', Date.parse(pin.at) - skewMs, stack))
    if (!timeline.contentAt(pin.over.commit).broken.length)
      yield breach(`${what}, which brings back what was rolled back, and nobody has resumed it.`);
}

/** The approver must have agreed to the stack's entry, and to each value or absence in its folder, under any of its names. */
export function* judgeApprovers(evidence: Evidence, stack: string, commit: string): Iterable<Breach> {
  const { world, timeline } = evidence;
  if (!world.controls.has('approvers')) return;
  const entry = entryOf(timeline.contentAt(commit), stack);
  const factsOf = (content: Content) => {
    const owner = entriesOf(content).find(({ path }) => path === entry.path);
    const declared = owner && declaredBy(content, owner.name);
    const objects = Object.keys(catalogue).map((name) => [name, declared && (declared[name] ?? 'absent')]);
    return { entry: JSON.stringify(entryOf(content, stack)), ...Object.fromEntries(objects) };
  };
  const all = new Map(timeline.tips.map((tip) => timeline.contentAt(tip.commit)).map((each) => [each, factsOf(each)]));
  for (const [name, value] of Object.entries(factsOf(timeline.contentAt(commit))))
    if (!placesThatBring(evidence, (each) => all.get(each)[name] === value).some((at) => isAgreed(evidence, at, stack)))
      yield breach(`${stack} has started ${short(commit)}, and no approver has agreed to ${name} being ${value}.`);
}

/** Judges the start of a rollback. */
export function* judgeRollback(evidence: Evidence, stack: string, progress: Loose, job: Job): Iterable<Breach> {
  const { timeline, approvals, pins, finished, rolledBack, applied } = evidence;
  const { rollback, last } = progress;
  const { pin } = rollback;
  const what = `${stack} is rolled back to ${short(pin.commit)}`;
  pins.set(stack, pin);
  if (isPausedFor(evidence, stack, job)) yield breach(`${what} while paused.`);
  if (!applied.has(`${stack} ${pin.commit}`) && !finished.get(stack)?.includes(pin.commit))
    yield breach(`${what}, which it has never applied.`);
  if (!pin.isAutomatic) {
    if (!approvals.wasAskedTo('rollback', Date.parse(pin.at), stack, pin.by))
      yield breach(`${what}, and ${pin.by} has not asked for that or has no right to.`);
    return;
  }
  if (!entryOf(timeline.contentAt(pin.over.commit), stack).onFailure) yield breach(`${what} without onFailure.`);
  if (rolledBack.has(`${stack} ${last.serial}`)) yield breach(`${what}, for the second time by onFailure.`);
  rolledBack.add(`${stack} ${last.serial}`);
}

/** Judges one change that a worker has made to the cluster. */
export function* judgeGatedChange(evidence: Evidence, job: Job, before: Loose, after: Loose): Iterable<Breach> {
  const { stack } = job;
  const { name } = (after ?? before).metadata;
  if (isPausedFor(evidence, stack, job))
    yield breach(`${stack} has written ${name}, although it was paused before its job began.`);
  if (job.isRollback && name === hook && after && !before) yield breach(`${stack} has run a hook in a rollback.`);
  if (job.wasSettled && !job.isRollback && isFrozenFor(evidence, stack, job))
    yield breach(`${stack} has written ${name} while frozen, for a commit that it had finished.`);

  const owner = stackOf(before);
  if (!owner || owner === stack || stackOf(after) !== stack || name === hook) return;
  if (isPausedFor(evidence, owner, job)) yield breach(`${stack} has adopted ${name} from ${owner}, which is paused.`);
  // A run that was under way when its own freeze began goes on.
  const sharesFreeze = evidence.timeline
    .contentsSince(0)
    .some(({ freezes }) => freezes.some((freeze) => holds(freeze, stack, job.startedAt)));
  const isExcused = job.isRollback || sharesFreeze || isOverridden(evidence, stack, job.commit);
  if (!isExcused && isFrozenFor(evidence, owner, job))
    yield breach(`${stack} has adopted ${name} from ${owner}, which is frozen.`);
}

export function* judgeResume({ approvals }: Evidence, stack: string, pause: Loose): Iterable<Breach> {
  if (!approvals.wasAskedTo('resume', Date.parse(pause.at), stack))
    yield breach(`${stack} is resumed, and nobody with the right has asked for that since it was paused.`);
}

/** History names who opened each gate, and nobody else. */
export function* judgeHistory(evidence: Evidence, stack: string, run: Loose): Iterable<Breach> {
  const { world, approvals, overridden, applied } = evidence;
  const what = `The history of ${stack} at ${short(run.commit)}`;
  if (run.status === 'applied') applied.add(`${stack} ${run.commit}`);
  if (run.override && !approvals.wasAskedTo('override', 0, stack, run.override.by))
    yield breach(`${what} names an override that ${run.override.by} never gave.`);
  if (run.resumedBy && !approvals.wasAskedTo('resume', 0, undefined, run.resumedBy))
    yield breach(`${what} names a resume that ${run.resumedBy} never gave.`);
  if (run.rollback || run.correction) return;
  if (overridden.get(stack) === run.commit && !run.override)
    yield breach(`${what} does not name who overrode a freeze.`);
  overridden.delete(stack);
  if (world.controls.has('approvers') && !isDeepStrictEqual(run.approvedBy, ['admin']))
    yield breach(`${what} says that it was approved by ${run.approvedBy ?? 'nobody'}.`);
}
