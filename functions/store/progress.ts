import * as z from 'zod';
import type { Problem } from '../model/errors.ts';
import { objectId } from '../model/object.ts';
import { action, pause, stackPlan } from '../model/plan.ts';
import { destructiveChange, type Run, run, type StackStatus } from '../model/run.ts';
import { type PushRef, target } from './branch.ts';
import { Codec, recomputable } from './codec.ts';

/** Why a commit is not being applied. */
const hold = z.discriminatedUnion('status', [
  z.object({ status: z.literal('off') }),
  z.object({ status: z.literal('rewritten') }),
  z.object({ status: z.literal('paused'), pause }),
  z.object({ status: z.literal('waiting'), on: z.array(z.string()) }),
  z.object({ status: z.literal('manual'), commit: z.string(), pulls: z.array(z.number()), plan: stackPlan }),
  /** It could not be started, so it has yet to pass the other holds. */
  z.object({ status: z.literal('failed'), run, retryAt: z.string().optional() }),
]);
export type Hold = z.infer<typeof hold>;

/** Stands for a run that could not be made. */
export function failedRun(commit: string, at: number, errors: Problem[]): Run {
  const startedAt = new Date(at).toISOString();
  return { commit, by: 'Lockstep', startedAt, status: 'failed', health: 'unknown', applied: {}, held: [], errors };
}

/** How far the service has brought one stack along the branch. */
const stackProgress = z.object({
  /** The newest commit that was started. Its run covers every batch since the serial `after`. */
  last: target.extend({ after: z.number(), run, retryAt: z.string().optional() }).optional(),
  /** The newest commit that was applied whole and healthy. */
  finished: target.extend({ run }).optional(),
  next: recomputable(target.extend({ hold })),
  /** Runs that were not finished when a newer commit took over. */
  superseded: recomputable(z.array(z.object({ after: z.number(), upTo: z.number(), by: z.string() }))),
  /** The finished runs before the last, so that a report which is written late tells of its own. */
  earlier: recomputable(z.array(z.object({ after: z.number(), upTo: z.number(), run }))),
});
export type StackProgress = z.infer<typeof stackProgress>;

const mostRunsKept = 20;

export function isLastSuperseded({ last, superseded = [] }: StackProgress): boolean {
  return superseded.some(({ upTo }) => upTo === last?.sequence);
}

/** The superseded runs, once a newer commit has taken the last one's place. */
export function supersededBy(progress: StackProgress, { sequence, commit }: PushRef): StackProgress['superseded'] {
  const { last, finished, superseded = [] } = progress;
  if (!last || last.sequence >= sequence || last.sequence === finished?.sequence || isLastSuperseded(progress))
    return superseded;
  return [...superseded, { after: last.after, upTo: last.sequence, by: commit }].slice(-mostRunsKept);
}

/** The earlier runs, once a newer commit has taken the last one's place. */
export function finishedRuns({ last, finished, earlier = [] }: StackProgress): StackProgress['earlier'] {
  if (!last || last.sequence !== finished?.sequence) return earlier;
  return [...earlier, { after: last.after, upTo: last.sequence, run: finished.run }].slice(-mostRunsKept);
}

export const progressCodec = new Codec({
  schema: stackProgress,
  storedAs: { 'last.sequence': 'serial', 'finished.sequence': 'serial', 'next.sequence': 'serial' },
  remedy: 'Delete it. The next apply writes it again.',
});

/** Where one batch stands for one stack, and the commit that this is about. */
export interface Position {
  progress: StackStatus;
  target?: PushRef;
}

export function positionOf(
  { last, finished, next, superseded, earlier }: StackProgress,
  sequence: number,
  stack: { stack: string; cluster: string },
): Position {
  const covers = ({ after, upTo }: { after: number; upTo: number }) => after < sequence && sequence <= upTo;
  const overtaken = superseded?.find(covers);
  if (overtaken) return { progress: { ...stack, status: 'superseded', commit: overtaken.by } };

  const isFinished = finished && finished.sequence >= sequence;
  const isInLastRun = last && last.after < sequence && sequence <= last.sequence;
  if (isFinished && !isInLastRun)
    return { progress: { ...stack, status: 'applied', run: (earlier?.find(covers) ?? finished).run } };
  if (
    next &&
    next.sequence >= sequence &&
    !isFinished &&
    (!isInLastRun || next.hold.status === 'paused' || next.sequence === last.sequence)
  ) {
    return { progress: { ...stack, ...next.hold }, target: next };
  }
  if (!isInLastRun) return { progress: { ...stack, status: 'queued' } };
  const { run, retryAt } = last;
  if (run.status === 'applying' || run.status === 'interrupted') return { progress: { ...stack, status: 'applying' } };
  return {
    progress:
      run.status === 'held' ? { ...stack, status: 'held', run } : { ...stack, status: run.status, run, retryAt },
    target: last,
  };
}

/** A person's word that a commit may be applied to a stack, with the deletes and replaces that they were shown. */
export const approval = target.extend({ destructiveChanges: z.array(destructiveChange) });
export type Approval = z.infer<typeof approval>;

export const approvalCodec = new Codec({
  schema: approval,
  storedAs: { sequence: 'serial', destructiveChanges: 'destructions' },
  remedy: 'Delete it, and give the command again.',
});

export const pauseCodec = new Codec({ schema: pause, remedy: 'Run `lockstep pause` again, or delete it to resume.' });

const historyEntry = run.extend({
  changes: z.array(
    z.object({ ...objectId.shape, action, result: z.enum(['applied', 'failed', 'held', 'skipped', 'unknown']) }),
  ),
});
export type HistoryEntry = z.infer<typeof historyEntry>;

export const historyCodec = new Codec({
  schema: historyEntry,
  remedy: 'Restore an earlier version of it, or delete it.',
});
