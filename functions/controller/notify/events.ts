import { describeProblem } from '../../model/errors.ts';
import type { EventName } from '../../model/notification.ts';
import type { PushRef, StackStatus } from '../../model/run.ts';
import { isFinished } from '../../model/run.ts';
import { describeApplied, describeWait } from '../../report/notification.ts';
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
  title?: string;
  cause?: string;
  nextStep?: string;
  /** Set where no merge caused it. */
  outsideGit?: { issue?: number };
}

/** Compares something with what the receivers know of a stack. */
export type Comparison = (before: Notified) => { news: News[]; notified: Notified };

type Keyed = News & { key: string };
type LastRun = NonNullable<StackProgress['last']>;
type Subject = Pick<StackStatus, 'stack' | 'cluster'>;

/** A stack that was applied before notifications were turned on must not announce that when its job next runs. */
const staleAfterMs = 3600_000;

/** What a stack's progress holds that the receivers do not know yet. */
export function newsOfProgress(subject: Subject, progress: StackProgress, now: number): Comparison {
  const { last, beforeNext, next } = progress;
  return (before) => {
    const hasEnded = last && last.run.status !== 'applying' && last.run.status !== 'interrupted';
    const run = hasEnded ? `${last.sequence} ${last.run.status} ${last.run.finishedAt}` : before.run;
    const ended = hasEnded && run !== before.run ? last : undefined;
    const isOld = !before.run && Date.parse(ended?.run.finishedAt ?? '') < now - staleAfterMs;
    const isFine = ended && isFinished(ended.run);

    const holds = [beforeNext, next].flatMap((held) =>
      held
        ? needingAttention({ ...subject, ...held.hold }, held, Math.min(last?.sequence ?? 0, held.sequence - 1))
        : [],
    );
    const isCurrent = (key: string) => [last, beforeNext, next].some((push) => push && key.startsWith(keyOf(push, '')));
    // Once a commit is fine, its next failure is a new one.
    const hasPassed = (key: string) => isFine && /^(failed|unhealthy)/.test(key.replace(keyOf(ended, ''), ''));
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

function keyOf({ sequence, commit }: PushRef, what: string): string {
  return `${sequence} ${commit} ${what}`;
}

function eventsOfRun(subject: Subject, last: LastRun, { trouble, keys }: Notified): Keyed[] {
  const { run, retryAt, after } = last;
  const status = run.status === 'failed' || run.status === 'held' ? run.status : 'applied';
  if (!isFinished(run)) return needingAttention({ ...subject, status, run, retryAt }, last, after);

  const key = keyOf(last, 'applied');
  const applied: EventName[] = keys.includes(key) ? [] : ['applied'];
  const names: News['names'] = trouble ? ['recovered', ...applied] : ['applied'];
  return [{ key, names, push: last, after, cause: describeApplied(run) }];
}

function needingAttention(status: StackStatus, push: PushRef, after: number): Keyed[] {
  const [headline, { stage, nextStep }] = [headlineOf(status), wordingOf(status)];
  const about = { push, after, nextStep: nextStep?.(status, 'comment') };
  if ((headline === 'failed' || headline === 'unhealthy') && 'run' in status) {
    const { errors } = status.run;
    // The words of one failure change from one attempt to the next, with a pod's name or a time. Its files do not.
    const files = [...new Set(errors.flatMap(({ file }) => file ?? []))].sort();
    const key = keyOf(push, `${headline} ${files.join(' ')}`);
    return [{ ...about, key, names: [headline], cause: errors.map(describeProblem).join('\n') }];
  }
  if (stage !== 'needs a person' && headline !== 'suspended') return [];
  return [{ ...about, key: keyOf(push, headline), names: ['waiting'], cause: describeWait(status) }];
}
