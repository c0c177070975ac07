import pMap from 'p-map';
import { stacksFileName } from '../../config/stacks.ts';
import type { JobKey } from '../../model/job-key.ts';
import type { StackStatus } from '../../model/run.ts';
import { failedRun } from '../../model/run.ts';
import type { PullRequest } from '../../ports/forge.ts';
import { anyIs } from '../../report/status.ts';
import type { Branch, Merge, Push } from '../../store/branch.ts';
import type { StackProgress } from '../../store/progress.ts';
import type { PullRecord } from '../../store/reports.ts';
import type { Store } from '../../store/store.ts';

/** The push that a report is about, and those of its stacks that the report covers. */
export interface Scope {
  push: Push;
  stacks: Push['stacks'];
}

/** Where a push stands for one stack, by the decisions and runs that are recorded. Every report and command reads this. */
export function statusAt(
  { last, finished, next: newest, beforeNext, superseded, earlier, rollback }: StackProgress,
  sequence: number,
  stack = { stack: '', cluster: '' },
): StackStatus {
  const covers = ({ after, upTo }: { after: number; upTo: number }) => after < sequence && sequence <= upTo;
  if (rollback && last) {
    const { pin, run, retryAt } = rollback;
    const pinned = [newest, beforeNext].find((held) => held?.hold.status === 'pinned');
    const upTo = Math.max(pinned?.sequence ?? 0, pin.over.sequence);
    // The rollout's own errors stay on show, because they are why the stack was rolled back.
    const errors = pin.isAutomatic ? [...last.run.errors, ...run.errors] : run.errors;
    const target = { sequence: last.sequence, commit: last.commit };
    if (covers({ after: Math.max(last.after, pin.sequence), upTo })) {
      const stop = [beforeNext, newest].find((held) => held?.hold.status === 'paused' || held?.hold.status === 'off');
      if (stop && run.status !== 'applied' && run.status !== 'held') return { ...stack, ...stop.hold, target };
      return { ...stack, status: 'pinned', pin, run: { ...run, errors }, retryAt, target };
    }
  }
  const overtaken = superseded?.find(covers);
  if (overtaken) return { ...stack, status: 'superseded', commit: overtaken.by };

  const next = beforeNext && beforeNext.sequence >= sequence ? beforeNext : newest;
  const isDone = finished && finished.sequence >= sequence;
  const isInLastRun = last && covers({ after: last.after, upTo: last.sequence });
  // A finished commit is checked again after a lost write. Once a gate holds the stack, nothing retries such a check.
  const isCutShort = last?.run.status === 'interrupted' || last?.run.status === 'failed';
  const hasMovedOn = !isInLastRun || (next && (next.sequence > last.sequence || isCutShort));
  if (isDone && hasMovedOn) return { ...stack, status: 'applied', run: (earlier?.find(covers) ?? finished).run };
  if (next && next.sequence >= sequence && !isDone) {
    const holdsThisPush = !isInLastRun || next.hold.status === 'paused' || next.sequence === last.sequence;
    if (holdsThisPush) return { ...stack, ...next.hold, target: { sequence: next.sequence, commit: next.commit } };
  }
  if (!isInLastRun) return { ...stack, status: 'queued' };
  const { run, retryAt } = last;
  if (run.status === 'applying' || run.status === 'interrupted') return { ...stack, status: 'applying' };
  const target = { sequence: last.sequence, commit: last.commit };
  return run.status === 'held'
    ? { ...stack, status: 'held', run, target }
    : { ...stack, status: run.status, run, retryAt, target };
}

export async function statusesOf(store: Store, { push, stacks }: Scope): Promise<StackStatus[]> {
  if (push.errors.length > 0)
    return [
      { stack: stacksFileName, cluster: '', status: 'failed', run: failedRun(push.commit, push.sequence, push.errors) },
    ];
  const touched = new Set(push.stacks.map(({ name }) => name));
  const statusOf = async ({ name: stack, cluster, removedBy }: Push['stacks'][number]): Promise<StackStatus> => {
    // A later merge of the same push changed the stack back.
    if (!touched.has(stack)) return { stack, cluster, status: 'superseded', commit: push.commit };
    const status = statusAt((await store.progress.read(stack)) ?? {}, push.sequence, { stack, cluster });
    const isCutShort = removedBy && !anyIs([status], 'healthy', 'unverified', 'superseded', 'off');
    return isCutShort ? { stack, cluster, status: 'superseded', commit: removedBy } : status;
  };
  return pMap(stacks, statusOf, { concurrency: 16 });
}

/** The jobs that report a push on GitHub. */
export function reportsOf({ commit, merges }: Push): JobKey[] {
  const commits = new Set([commit, ...merges.flatMap((merge) => (merge.pull ? [] : merge.commit))]);
  return [
    ...merges.flatMap(({ pull }): JobKey[] => (pull ? [{ kind: 'pull', number: pull.number }] : [])),
    ...[...commits].map((each): JobKey => ({ kind: 'commit', commit: each })),
  ];
}

/** The push that a commit's check is about. A force-push can bring a commit back, in a push that has nothing to report. */
export function pushReportedOn(branch: Branch | undefined, commit: string): Push | undefined {
  return branch?.pushes.findLast(
    (push) =>
      push.stacks.length + push.errors.length > 0 &&
      reportsOf(push).some((key) => key.kind === 'commit' && key.commit === commit),
  );
}

/** The stacks whose last attempt failed, and that a person may therefore retry at once. */
export function retriable(statuses: StackStatus[]): string[] {
  return statuses.flatMap((status) => (status.target && 'retryAt' in status && status.retryAt ? status.stack : []));
}

/** Undefined until the branch's job has seen the merge. That job then requeues the pull request. */
export function scopeOfPull(
  branch: Branch | undefined,
  pull: Pick<PullRequest, 'number' | 'head'>,
  { plan }: PullRecord,
): Scope | undefined {
  const isIt = (merge: Merge) => merge.pull?.number === pull.number;
  // A force-push can bring a merge back, in a push that has nothing to report.
  const pushes = branch?.pushes.filter(({ merges }) => merges.some(isIt)) ?? [];
  const push = pushes.findLast(({ merges }) => merges.find(isIt)?.stacks.length) ?? pushes.at(-1);
  if (!push) return undefined;
  const touched = new Set(push.merges.find(isIt)?.stacks);
  const planned = plan?.outcome === 'planned' && plan.head === pull.head ? plan.stacks : [];
  return {
    push,
    stacks: [
      ...push.stacks.filter(({ name }) => touched.has(name)),
      // A stack's job requeues only the merges that it is attributed to, so any other would show a stale status.
      ...planned.filter(({ name }) => push.stacks.every((stack) => stack.name !== name)),
    ],
  };
}
