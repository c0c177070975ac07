import { isDeepStrictEqual } from 'node:util';
import type { Pin, PushRef, Run, RunStart } from '../../model/run.ts';
import { combineRuns, failedRun, isFinished, runningSince } from '../../model/run.ts';
import type { Push } from '../../store/branch.ts';
import type { Versioned } from '../../store/collection.ts';
import type { HeldPush, StackProgress } from '../../store/progress.ts';
import type { JobContext } from '../context.ts';
import { reportsOf, statusAt } from './status.ts';

const mostRunsKept = 20;
const mostSupersededKept = 100;

/** Records how far one stack has come, and requeues each report that this changes. */
export class ProgressRecord {
  readonly #name: string;
  readonly #document: Versioned<StackProgress>;
  readonly #readPushes: () => Promise<Push[]>;
  readonly #requeue: JobContext['requeue'];

  constructor(
    name: string,
    document: Versioned<StackProgress>,
    readPushes: () => Promise<Push[]>,
    requeue: JobContext['requeue'],
  ) {
    this.#name = name;
    this.#document = document;
    this.#readPushes = readPushes;
    this.#requeue = requeue;
  }

  get current(): StackProgress {
    return this.#document.content;
  }

  /**
   * Holds the newest commit, and before it the one that a manual stack was asked to apply. With `supersede`, the stack
   * will not go back to an older run that it has not finished, so that run's reports end.
   */
  hold(holds: HeldPush[], { supersede = false, unpin = false } = {}): Promise<void> {
    const [first] = holds;
    const superseded = supersede && first ? supersededBy(this.current, first) : this.current.superseded;
    const rollback = unpin ? undefined : this.current.rollback;
    return this.#save({ next: holds.at(-1), beforeNext: holds.at(-2), superseded, rollback });
  }

  /** A retry goes on showing why the last attempt failed. The run applies nothing of the `dropped` pushes. */
  start({ sequence, commit }: PushRef, start: RunStart, dropped: PushRef[]): Promise<void> {
    const { last, finished, earlier = [] } = this.current;
    const next = this.current.next && this.current.next.sequence > sequence ? this.current.next : undefined;
    const cleared = { next, beforeNext: undefined, rollback: undefined };
    const run = runningSince(start);
    if (last?.sequence === sequence)
      return this.#save(last.isUndone ? { ...cleared, last: { sequence, commit, after: last.after, run } } : cleared);
    const done =
      last && last.sequence === finished?.sequence
        ? [{ after: last.after, upTo: last.sequence, run: finished.run }]
        : [];
    const superseded = [
      ...(supersededBy(this.current, { sequence, commit }) ?? []),
      ...dropped.map((push) => ({ after: push.sequence - 1, upTo: push.sequence, by: commit })),
    ];
    return this.#save({
      ...cleared,
      last: { sequence, commit, after: last?.sequence ?? 0, run },
      superseded: superseded.slice(-mostSupersededKept),
      earlier: [...earlier, ...done].slice(-mostRunsKept),
    });
  }

  /** From here on, no push after the pinned commit counts as applied. */
  async startRollback(pin: Pin, start: RunStart): Promise<void> {
    const { last, finished, earlier, superseded, rollback } = this.current;
    if (!last || isDeepStrictEqual(rollback?.pin, pin)) return;
    const { sequence, commit } = pin;
    const isKept = ({ upTo }: { upTo: number }) => upTo <= sequence;
    const run = earlier?.findLast(isKept)?.run ?? finished?.run;
    await this.#save({
      rollback: { pin, run: runningSince(start) },
      last: { ...last, after: Math.min(last.after, sequence), retryAt: undefined, isUndone: true },
      finished: run && finished && finished.sequence > sequence ? { sequence, commit, run } : finished,
      earlier: earlier?.filter(isKept),
      // Earlier pushes stay superseded, even if a resume applies the last commit again.
      superseded: superseded?.filter(({ upTo }) => upTo < last.sequence),
    });
  }

  /** One commit may take several runs, and the reports show what they did together. */
  end(latest: Run, { resumedAt, ...more }: { retryAt?: string; recordedAs?: string; resumedAt?: string }) {
    const { last, finished, rollback } = this.current;
    if (!last) throw new Error('A run is recorded before it starts');
    const run = combineRuns((rollback ?? last).run, latest);
    const { sequence, commit } = rollback?.pin ?? last;
    return this.#save({
      ...(rollback ? { rollback: { ...rollback, run, ...more } } : { last: { ...last, run, ...more } }),
      finished: isFinished(run) ? { sequence, commit, run } : finished,
      resumedAt,
    });
  }

  /** A job that dies or throws records nothing, so after several of them this says that the apply is failing. */
  async keepsFailing(newest: PushRef, failure: { cause?: string; now: number; retryAt: string }): Promise<void> {
    const { cause, now, retryAt } = failure;
    const { last, next, rollback } = this.current;
    const errors = [
      { message: `Lockstep could not finish this apply in several tries. ${cause ?? 'Its logs say why.'}` },
    ];
    if (rollback && !isFinished(rollback.run))
      return this.#save({ rollback: { ...rollback, run: { ...rollback.run, status: 'failed', errors }, retryAt } });
    const isUnderWay = last?.run.status === 'applying' || last?.run.status === 'interrupted';
    if (last && (isUnderWay || (cause && last.retryAt && last.sequence === newest.sequence)))
      await this.#save({ last: { ...last, run: { ...last.run, status: 'failed', errors }, retryAt } });
    else if (last?.retryAt) await this.#save({ last: { ...last, retryAt } });

    const hold = next?.sequence === newest.sequence ? next.hold : undefined;
    if (last?.sequence === newest.sequence || (hold && hold.status !== 'failed')) return;
    const run = hold && !cause ? hold.run : failedRun(newest.commit, now, errors);
    await this.hold([{ sequence: newest.sequence, commit: newest.commit, hold: { status: 'failed', run, retryAt } }]);
  }

  /** The last attempt may have died between saving and reporting, so this requeues each report that it may have changed. */
  async reportAgain(): Promise<void> {
    const { last, finished } = this.current;
    const reportedUpTo = Math.min(last?.after ?? 0, finished?.sequence ?? 0);
    const pushes = await this.#readPushes();
    await this.#report(pushes.filter(({ sequence }) => sequence > reportedUpTo));
  }

  /** Fails if another worker has saved since this one read. */
  async #save(changes: Partial<StackProgress>): Promise<void> {
    const before = this.current;
    await this.#document.save(changes);
    // A push can gain its pull request during a run, so the pushes are read after the save.
    const pushes = await this.#readPushes();
    await this.#report(pushes.filter((push) => hasChanged(push, before, this.current)));
  }

  #report(pushes: Push[]): Promise<void> {
    const ownMerges = ({ merges }: Push) => merges.filter(({ stacks }) => stacks.includes(this.#name));
    return this.#requeue(pushes.flatMap((push) => reportsOf({ ...push, merges: ownMerges(push) })));
  }
}

export function isLastSuperseded({ last, superseded = [] }: StackProgress): boolean {
  return superseded.some(({ upTo }) => upTo === last?.sequence);
}

function supersededBy(progress: StackProgress, { sequence, commit }: PushRef): StackProgress['superseded'] {
  const { last, finished, superseded = [] } = progress;
  if (!last || last.sequence >= sequence || last.sequence === finished?.sequence || isLastSuperseded(progress))
    return superseded;
  return [...superseded, { after: last.after, upTo: last.sequence, by: commit }].slice(-mostSupersededKept);
}

function hasChanged({ sequence }: PushRef, before: StackProgress, after: StackProgress): boolean {
  const [was, is] = [statusAt(before, sequence), statusAt(after, sequence)];
  // What an earlier run applied keeps that run's report, whatever later runs do.
  const isPast = was.status === 'applied' && isFinished(was.run) && is.status === 'applied' && !is.target;
  return !isPast && !isDeepStrictEqual(was, is);
}
