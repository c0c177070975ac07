import { type Problem, problemsOf } from '../../functions/model/errors.ts';
import type { Pause } from '../../functions/model/plan.ts';
import type { Run, StackStatus } from '../../functions/model/run.ts';
import type { LeaseRecord } from '../../functions/ports/leases.ts';
import { count, time } from '../../functions/report/text.ts';
import { type Branch, targetOf } from '../../functions/store/branch.ts';
import { positionOf } from '../../functions/store/progress.ts';
import type { Store } from '../../functions/store/store.ts';
import { latestRuns } from './history.ts';

export interface StackSummary {
  name: string;
  status: StackStatus['status'] | Run['status'] | 'new' | 'unknown';
  /** The newest that was applied whole and healthy. */
  commit?: string;
  pause?: Pause;
  lease?: LeaseRecord;
  pending: number;
  waitsFor?: string;
  lastRun?: Run;
  /** Of the last run, and of documents that do not open. */
  errors: Problem[];
  isReadable: boolean;
}

/** As recorded: neither GitHub nor the cluster is asked. A document that does not open hides no other. */
export async function statusOf(store: Store, branch: Branch | undefined, name: string): Promise<StackSummary> {
  const unread: Problem[] = [];
  const noting = <T>(reading: Promise<T>) => reading.catch((error) => void unread.push(...problemsOf(error)));
  const [state, progress, pause, lease, history] = await Promise.all([
    noting(store.states.read(name)),
    noting(store.progress.read(name)),
    noting(store.pauses.read(name)),
    noting(store.leaseHolder(name)),
    noting(latestRuns(store, [name], 1)),
  ]);
  // The service notes its runs as they go. One from a terminal is only in the history.
  const [noted, recorded] = [progress?.last?.run, history?.[0]];
  const isByHand = recorded && !recorded.commit && recorded.startedAt > (noted?.startedAt ?? '');
  const lastRun = isByHand ? recorded : (noted ?? recorded);

  const target = targetOf(branch, name);
  const reached = target && positionOf(progress ?? {}, target.sequence, { stack: name, cluster: '' }).progress;
  // The service notices a pause, or its end, only at its next look.
  const current: StackStatus | undefined = pause
    ? { stack: name, cluster: '', status: 'paused', pause }
    : reached?.status === 'paused' || (reached?.status === 'applied' && isByHand && (await isDue(store, name)))
      ? { ...reached, status: 'queued' }
      : reached;
  const isReadable = unread.length === 0;
  return {
    name,
    status: isReadable ? (current?.status ?? lastRun?.status ?? (state ? 'unknown' : 'new')) : 'unknown',
    commit: progress?.finished?.commit,
    pause,
    lease,
    pending: state?.pending.length ?? 0,
    waitsFor: current && awaited(current, target?.commit.slice(0, 7)),
    lastRun,
    errors: [...unread, ...(lastRun?.errors ?? [])],
    isReadable,
  };
}

async function isDue({ schedule, clock }: Store, stack: string): Promise<boolean> {
  return (await schedule.list({ kind: 'stack', stack })).some(({ at }) => at <= clock.now());
}

function awaited(progress: StackStatus, commit: string | undefined): string | undefined {
  switch (progress.status) {
    case 'paused':
      return `lockstep resume ${progress.stack}`;
    case 'queued':
      return `a worker, to apply ${commit}`;
    case 'waiting':
      return `${progress.on.join(', ')}, to be applied and healthy at ${commit}`;
    case 'manual':
      return `a person, to apply ${commit} from its pull request or its check`;
    case 'rewritten':
      return `a person, to approve ${commit} on its check after a force-push`;
    case 'held':
      return `a person, to approve ${count(progress.run.held.length, 'delete or replace', 'deletes or replaces')} on the check of ${commit}`;
    case 'applied':
    case 'failed':
      return progress.retryAt && `the next try of ${commit}, at ${time(progress.retryAt)}`;
    case 'applying':
    case 'superseded':
    case 'off':
      return undefined;
  }
}
