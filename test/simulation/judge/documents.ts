import { isDeepStrictEqual } from 'node:util';
import type { Loose } from '../../sandbox/api.ts';
import { containers, declaredBy, entryOf, hook, stacksDeclaring } from '../content.ts';
import { type Breach, type Evidence, isKnownTo, ownerIdOf, short } from './evidence.ts';
import { endOf, isOverridden, judgeApprovers, judgeHistory, judgeRollback, judgeStops, skewMs } from './gates.ts';
import type { Job } from './timeline.ts';

interface Write {
  /** The stack, or the pull request's number. */
  name: string;
  before: Loose;
  after: Loose;
  job: Job;
}

/** By folder, what judges a write of a stored document. */
export const documentJudges: Record<string, (evidence: Evidence, write: Write) => Iterable<Breach>> = {
  *state({ world, timeline }, { name: stack, before, after, job }) {
    if (before && !isDeepStrictEqual(before, after) && after.serial <= before.serial)
      yield {
        promise: 'oneWriter',
        message: `The state of ${stack} went from serial ${before.serial} to ${after.serial}.`,
      };
    for (const { name, uid } of after.objects)
      if (!timeline.stretchesOf(name).some((stretch) => stretch.uid === uid))
        yield { promise: 'confirmed', message: `${stack} has recorded a uid that ${name} never had.` };
    // A new digest says that the manifest was applied.
    for (const { name, digests } of after.objects) {
      const earlier = before?.objects.find((each) => each.name === name)?.digests;
      const isNew = digests && digests.manifest !== earlier?.manifest;
      const declared = isNew && declaredBy(timeline.contentAt(job.commit), stack)[name];
      if (isNew && !timeline.stretchesOf(name, job.startedAt).some(({ value }) => value === declared))
        yield { promise: 'confirmed', message: `${stack} has recorded ${name} as ${declared}, which it is not.` };
    }
    for (const object of world.cluster.server.objects.all())
      if (
        ownerIdOf(object) === after.owner &&
        !object.metadata.deletionTimestamp &&
        !isKnownTo(after, object) &&
        !timeline.wasOutOfReach(stack, object.metadata.name)
      )
        yield { promise: 'orphans', message: `${stack} has dropped ${object.metadata.name}, which is still its own.` };
  },

  *progress(evidence, { name: stack, before, after, job }) {
    if (after.last && after.last.serial !== before?.last?.serial)
      yield* judgeStart(evidence, stack, after.last.commit, job);
    else if (before?.last?.isUndone && !after.last.isUndone) yield* judgeStops(evidence, stack, after.last.commit, job);
    const isNewPin = after.rollback && !isDeepStrictEqual(after.rollback.pin, before?.rollback?.pin);
    // The start of a rollback only takes back that later commits are finished.
    if (isNewPin) yield* judgeRollback(evidence, stack, after, job);
    else if (after.finished && !isDeepStrictEqual(after.finished, before?.finished))
      yield* judgeFinish(evidence, stack, after.finished.commit, job);
  },

  history: (evidence, { name, after }) => judgeHistory(evidence, name.split('/')[0], after),

  *pauses(evidence, { name, before, after }) {
    const { world, pausedAt } = evidence;
    if (!before || endOf(before) <= world.clock.now() + skewMs) pausedAt.set(name, world.clock.now());
    else if (endOf(after) < endOf(before))
      yield { promise: 'gates', message: `The pause of ${name} is cut short by another.` };
  },

  *pulls({ timeline }, { name: number, before, after, job }) {
    if (!after.review || after.review.outOfDate || isDeepStrictEqual(after.review, before?.review)) return;
    for (const { name, action } of (after.review.stacks ?? []).flatMap(({ changes }) => changes)) {
      const stretches = timeline.stretchesOf(name, job.startedAt);
      const wasAlwaysThere = stretches[0]?.from < job.startedAt && stretches.at(-1).until === Number.POSITIVE_INFINITY;
      if (
        action === 'create' &&
        name !== hook &&
        wasAlwaysThere &&
        // A Namespace or CRD that is being deleted takes the object along, so it must be created again.
        !timeline.stretchesOf(containers[name], job.startedAt).some(({ isTerminating }) => isTerminating) &&
        stretches.every(({ uid, isTerminating }) => uid === stretches[0].uid && !isTerminating)
      )
        yield { promise: 'plans', message: `The plan of #${number} creates ${name}, which exists.` };
    }
  },
};

function* judgeStart(evidence: Evidence, stack: string, commit: string, job: Job): Iterable<Breach> {
  const { timeline, approvals, started } = evidence;
  const what = `${stack} has started ${short(commit)}`;
  const place = timeline.placeOf(commit, started.get(stack));
  if (place < 0) return yield { promise: 'converges', message: `${what}, which is older than its last commit.` };
  started.set(stack, place);

  const { apply, dependsOn } = entryOf(timeline.contentAt(commit), stack);
  if (apply === 'off') yield { promise: 'gates', message: `${what}, at which it is off.` };
  if (apply === 'manual' && !approvals.wasAskedTo('apply', timeline.tips[place].at))
    yield { promise: 'gates', message: `${what}, which no writer has asked for.` };
  yield* judgeStops(evidence, stack, commit, job);
  yield* judgeApprovers(evidence, stack, commit);
  for (const other of isOverridden(evidence, stack, commit) ? [] : dependsOn)
    if (!hasFinished(evidence, other, place)) yield { promise: 'gates', message: `${what} before ${other} did.` };
}

/** Whether the stack has ever finished what it declares at that place, or at a later one. */
function hasFinished({ timeline, finished }: Evidence, stack: string, place: number): boolean {
  const done = (finished.get(stack) ?? []).map((commit) => declaredBy(timeline.contentAt(commit), stack));
  return timeline
    .contentsSince(place)
    .map((content) => declaredBy(content, stack))
    .some((declared) => !declared || done.some((each) => isDeepStrictEqual(each, declared)));
}

/** A finished run says that every object is applied and healthy. */
function* judgeFinish(
  { timeline, finished, started }: Evidence,
  stack: string,
  commit: string,
  job: Job,
): Iterable<Breach> {
  const declaredAt = (each: string) => declaredBy(timeline.contentAt(each), stack);
  const hadHook = finished
    .get(stack)
    ?.map(declaredAt)
    .some((each) => hook in each && !isDeepStrictEqual(each, declaredAt(commit)));
  finished.set(stack, [...(finished.get(stack) ?? []), commit]);
  const later = timeline.contentsSince(started.get(stack));
  for (const [name, value] of Object.entries(declaredAt(commit))) {
    if (later.some((content) => !stacksDeclaring(content, name).includes(stack))) continue;
    // A take-over runs no hook, and a stack's first hook may come with one.
    if (name === hook && (!hadHook || job.isRollback)) continue;
    // A hook runs once for each output, so it need not be there any more.
    const stretches = timeline
      .stretchesOf(name, name === hook ? 0 : job.startedAt)
      .filter((each) => each.value === value);
    const what = `${stack} has finished ${short(commit)}, but ${name}`;
    if (stretches.length === 0) yield { promise: 'confirmed', message: `${what} was not ${value} during its run.` };
    else if (!stretches.some(({ isReady }) => isReady)) yield { promise: 'health', message: `${what} was not ready.` };
  }
}
