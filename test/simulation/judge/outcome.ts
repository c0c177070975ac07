import { isDeepStrictEqual } from 'node:util';
import { containers, declaredBy, type Entry, entriesOf, hook, stacksDeclaring, valueIn } from '../content.ts';
import { minute } from '../world.ts';
import { type Breach, type Evidence, ownerIdOf, short, stackOf } from './evidence.ts';
import { endOf, holds, isAllAgreed } from './gates.ts';
import { transientCause } from './reports.ts';

// What must hold once faults have stopped and the service has had its time.

/** Every stack is at its newest commit, or is held for a true reason that a report gives with the next step. */
export function* judgeStacks(evidence: Evidence): Iterable<Breach> {
  for (const entry of entriesOf(evidence.timeline.newest())) {
    const complaint = isInSync(evidence, entry.name) ? undefined : whyHoldIsWrong(evidence, entry);
    if (complaint)
      yield { promise: 'converges', message: `${entry.name} is not at its newest commit, and ${complaint}.` };
  }
}

function isInSync({ world, timeline }: Evidence, stack: string): boolean {
  const { last, finished, next, rollback } = world.stored(`progress/${stack}`) ?? {};
  const isSettled = finished && last.serial === finished.serial && last.run.status === 'applied' && !next && !rollback;
  const newest = declaredBy(timeline.newest(), stack);
  return isSettled && isDeepStrictEqual(declaredBy(timeline.contentAt(finished.commit), stack), newest);
}

function whyHoldIsWrong(evidence: Evidence, { name, apply, dependsOn }: Entry): string | undefined {
  const { world, timeline } = evidence;
  const { last, next, finished, rollback } = world.stored(`progress/${name}`) ?? {};
  const { commit } = next ?? last ?? {};
  const [status, run] = next ? [next.hold.status, next.hold.run] : [last?.run.status, last?.run];
  const isNewest = (at: string) =>
    isDeepStrictEqual(declaredBy(timeline.contentAt(at), name), declaredBy(timeline.newest(), name));
  if (!commit || !isNewest(commit)) return `nothing holds it`;

  const isRetried = world.scheduled().some(({ stack }) => stack === name);
  const hasOwnCause = run?.errors.length > 0 && !transientCause.test(JSON.stringify(run.errors)) && isRetried;
  // A gate that has just opened by itself is noticed at the next resync.
  const [stopped, justNow] = [next?.hold.of ?? name, world.clock.now() - 2 * minute];
  const isTrue = {
    off: apply === 'off',
    manual: apply === 'manual',
    paused: endOf(world.stored(`pauses/${stopped}`) ?? { until: '1970' }) > justNow,
    frozen: timeline
      .newest()
      .freezes.some((each) => holds(each, stopped, justNow) || holds(each, stopped, world.clock.now())),
    pinned:
      world.stored(`interventions/${name}`)?.pin &&
      rollback &&
      !['applying', 'interrupted'].includes(rollback.run.status),
    unapproved: world.controls.has('approvers') && !isAllAgreed(evidence, name),
    rewritten: timeline.wasForcePushed(),
    waiting: dependsOn.some((other) => !isInSync(evidence, other)),
    held: run?.held.length > 0,
    failed: hasOwnCause,
    applied: run?.health === 'unhealthy' && hasOwnCause,
  }[status];
  if (!isTrue) return `it is ${status} for no reason that still holds`;

  const steps = world.repo.checks(commit)[0]?.output.summary?.split('#### What happens next')[1];
  const isTold = status === 'off' || finished?.commit === commit || steps?.includes(`\`${name}\``);
  return isTold ? undefined : `the check of ${short(commit)} names no next step for it`;
}

/** With every gate opened, the cluster holds what Git declares and no more, state says so, and nothing is due. */
export function* judgeCluster(evidence: Evidence, touchedByHand: Set<string>): Iterable<Breach> {
  const { world, timeline } = evidence;
  const content = timeline.newest();
  for (const { name: stack } of entriesOf(content)) {
    if (!isInSync(evidence, stack)) {
      yield { promise: 'converges', message: `${stack} is not applied, although people took every next step.` };
      continue;
    }
    const state = world.stored(`state/${stack}`);
    if (state.pending.length > 0)
      yield { promise: 'converges', message: `${stack} leaves ${state.pending[0].name} pending.` };
    for (const [name, value] of Object.entries(declaredBy(content, stack))) {
      // Drift is reported, and only the next run repairs it.
      if (name === hook || touchedByHand.has(name) || touchedByHand.has(containers[name])) continue;
      const live = world.live(name);
      if (!live || valueIn(live) !== value || stackOf(live) !== stack) {
        const found = live ? `${valueIn(live)} of ${stackOf(live)}` : 'missing';
        yield { promise: 'emptyPlan', message: `${stack} declares ${name} as ${value}, and it is ${found}.` };
      } else if (!state.objects.some(({ uid }) => uid === live.metadata.uid))
        yield { promise: 'orphans', message: `The state of ${stack} lacks ${name}.` };
    }
    // A hook that has moved stays with its old owner until the new one runs it.
    const mayKeep = (name: string) =>
      stacksDeclaring(content, name).some((each) => each === stack || name === hook) ||
      timeline.wasOutOfReach(stack, name);
    for (const live of world.cluster.server.objects.all())
      if (ownerIdOf(live) === state.owner && !mayKeep(live.metadata.name))
        yield { promise: 'orphans', message: `${live.metadata.name} has left ${stack}, and is still its own.` };
  }
  for (const job of world.scheduled().filter(isUnexpected))
    yield { promise: 'converges', message: `A job stays due: ${JSON.stringify(job)}.` };
}

/** Drift is checked for ever, and the dashboard refreshed. An open pull request whose plan is marked as out of date is planned again later. */
export function isUnexpected({ kind, failures }: { kind: string; failures: number }): boolean {
  return failures > 0 || !['drift', 'dashboard', 'pull'].includes(kind);
}
