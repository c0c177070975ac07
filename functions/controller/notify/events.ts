import { describeProblem } from '../../model/errors.ts';
import type { EventName } from '../../model/notification.ts';
import { isFinished, type PushRef, type Run, type StackStatus } from '../../model/run.ts';
import { describeApplied, describeOverride, describeRollback, describeWait } from '../../report/notification.ts';
import { headlineOf, wordingOf } from '../../report/wording.ts';
import type { Notified } from '../../store/notifications.ts';
import type { StackProgress } from '../../store/progress.ts';

/** An event, before it has its id and its links. */
export interface News {
  /** One happening can go by several names. A receiver gets it once, under the first name that it asked for. */
  names: [EventName, ...EventName[]];
  push: PushRef;
  /** It is about the pushes after this sequence, up to `push`. */
  after: number;
  /** The start time of the finished run. It goes into the event's id, so a repeated announcement gets the same id. */
  finishedRun?: string;
  title?: string;
  cause?: string;
  nextStep?: string;
  /** Set where no merge caused it. `number` is the issue or pull request that tells more. */
  outsideGit?: { number?: number };
}

/** Compares something with what the receivers know of a stack. */
export type Comparison = (before: Notified) => { news: News[]; notified: Notified };

type Keyed = News & { key: string };
type Subject = Pick<StackStatus, 'stack' | 'cluster'>;

interface LatestRun extends PushRef {
  after: number;
  run: Run;
  retryAt?: string;
}

/** A stack that was applied before notifications were turned on must not announce that when its job next runs. */
const staleAfterMs = 3600_000;

/** What a stack's progress holds that the receivers do not know yet. The stack's job has been due since `dueSince`. */
export function newsOfProgress(subject: Subject, progress: StackProgress, dueSince: number): Comparison {
  const { last, beforeNext, next } = progress;
  const latest = latestRunOf(progress);
  return (before) => {
    const hasEnded = latest && latest.run.status !== 'applying' && latest.run.status !== 'interrupted';
    const run = hasEnded ? `${latest.sequence} ${latest.run.status} ${latest.run.finishedAt}` : before.run;
    const ended = hasEnded && run !== before.run ? latest : undefined;
    const isOld = !before.run && Date.parse(ended?.run.finishedAt ?? '') < dueSince - staleAfterMs;
    const isFine = ended && isFinished(ended.run);

    const holds = [beforeNext, next].flatMap((held) => {
      // The rollback's own event tells of its pin.
      if (!held || (held.hold.status === 'pinned' && held.sequence <= held.hold.pin.over.sequence)) return [];
      return needingAttention({ ...subject, ...held.hold }, held, Math.min(last?.sequence ?? 0, held.sequence - 1));
    });
    const isCurrent = (key: string) => [latest, beforeNext, next].some((push) => push && isKeyOf(push, key, ['']));
    // Once a commit is fine its next failure is a new one, and once it is rolled back so is its next apply.
    const hasPassed = (key: string) =>
      (isFine && isKeyOf(ended, key, ['failed', 'unhealthy'])) ||
      (last?.isUndone && isKeyOf(last, key, ['applied', 'overridden', 'unhealthy']));
    const known = before.keys.filter((key) => isCurrent(key) && !hasPassed(key));
    const found = [...(ended ? eventsOfRun(subject, ended, before) : []), ...holds];
    const fresh = found.filter(({ key, names }) => !known.includes(key) || names[0] === 'recovered');

    const troubles = fresh.flatMap(({ names: [name] }) => (name === 'failed' || name === 'unhealthy' ? name : []));
    return {
      news: fresh.filter(({ push }) => !(isOld && isFine && push === ended)),
      notified: {
        ...before,
        run,
        keys: [...new Set([...known, ...fresh.map(({ key }) => key)])],
        trouble: troubles.at(-1) ?? (isFine ? undefined : before.trouble),
      },
    };
  };
}

/** A rollback has its own commit, and is about the pushes that it undoes. */
function latestRunOf({ last, rollback }: StackProgress): LatestRun | undefined {
  if (last && rollback) return { ...last, commit: rollback.pin.commit, run: rollback.run, retryAt: rollback.retryAt };
  return last?.isUndone ? undefined : last;
}

function keyOf({ sequence, commit }: PushRef, what: string): string {
  return `${sequence} ${commit} ${what}`;
}

function isKeyOf(push: PushRef, key: string, kinds: string[]): boolean {
  return kinds.some((kind) => key.startsWith(keyOf(push, kind)));
}

function eventsOfRun(subject: Subject, latest: LatestRun, before: Notified): Keyed[] {
  const { run, retryAt, after } = latest;
  const about = { push: latest, after };
  const override: Keyed[] = run.override
    ? [{ ...about, key: keyOf(latest, 'overridden'), names: ['overridden'], cause: describeOverride(run.override) }]
    : [];
  if (isFinished(run)) return [...override, success(subject, latest, before)];
  const status = run.status === 'failed' || run.status === 'held' ? run.status : 'applied';
  return [...override, ...needingAttention({ ...subject, status, run, retryAt }, latest, after)];
}

function success({ stack }: Subject, latest: LatestRun, { trouble, keys }: Notified): Keyed {
  const { run, after } = latest;
  const about = { key: keyOf(latest, 'applied'), push: latest, after, finishedRun: run.startedAt };
  const isTold = keys.includes(about.key);
  const told = run.rollback ? describeRollback(stack, run, run.rollback) : { cause: describeApplied(run) };
  const name = run.rollback ? 'rolled-back' : 'applied';
  if (!trouble) return { ...about, ...told, names: [name] };
  if (isTold) return { ...about, ...told, names: ['recovered'] };
  return { ...about, ...told, names: run.rollback ? [name, 'recovered'] : ['recovered', name] };
}

function needingAttention(status: StackStatus, push: PushRef, after: number): Keyed[] {
  const [headline, { stage, nextStep }] = [headlineOf(status), wordingOf(status)];
  const about = { push, after, nextStep: nextStep?.(status, 'comment') };
  if ((headline === 'failed' || headline === 'unhealthy') && 'run' in status) {
    const { errors, rollback } = status.run;
    // The words of one failure change from one attempt to the next, with a pod's name or a time. Its files do not.
    const files = [...new Set(errors.flatMap(({ file }) => file ?? []))].sort();
    const key = keyOf(push, `${headline} ${files.join(' ')}`);
    const title = rollback && 'rollback failed';
    return [{ ...about, key, names: [headline], title, cause: errors.map(describeProblem).join('\n') }];
  }
  if (stage !== 'needs a person' && headline !== 'suspended') return [];
  return [{ ...about, key: keyOf(push, headline), names: ['waiting'], cause: describeWait(status) }];
}
