import { currentStatus, latestHealth } from '../../functions/controller/stack/current.ts';
import { type Problem, problemsOf } from '../../functions/model/errors.ts';
import type { Pause } from '../../functions/model/plan.ts';
import type { Pin, Run, SeenHealth, StackStatus } from '../../functions/model/run.ts';
import type { LeaseRecord } from '../../functions/ports/leases.ts';
import { wordingOf } from '../../functions/report/wording.ts';
import { latestRuns } from '../../functions/stacks/history.ts';
import { type Branch, isRetiredIn, targetOf } from '../../functions/store/branch.ts';
import type { LiveStack } from '../../functions/store/live.ts';
import type { Store } from '../../functions/store/store.ts';

export interface StackSummary {
  name: string;
  status: StackStatus['status'] | Run['status'] | 'new' | 'unknown';
  /** The newest commit that was fully applied and healthy. */
  commit?: string;
  pause?: Pause;
  pin?: Pin;
  lease?: LeaseRecord;
  pending: number;
  waitsFor?: string;
  lastRun?: Run;
  /** By the last run, or by a later drift check. */
  seen?: SeenHealth;
  /** Of the last run, and of documents that do not open. */
  errors: Problem[];
  isReadable: boolean;
  /** The service managed it, and it has since left the branch's lockstep.yaml or was renamed. */
  isRemoved: boolean;
  /** It is listed under `retired`, and all its objects are gone. */
  isRetired: boolean;
}

/** As recorded: neither GitHub nor the cluster is asked. A document that does not open hides no other. */
export async function statusOf(
  store: Store,
  branch: Branch | undefined,
  name: string,
  checked?: LiveStack,
): Promise<StackSummary> {
  const unread: Problem[] = [];
  const noting = <T>(reading: Promise<T>) => reading.catch((error) => void unread.push(...problemsOf(error)));
  const [state, progress, pause, lease, history] = await Promise.all([
    noting(store.states.read(name)),
    noting(store.progress.read(name)),
    noting(store.pauseOn(name)),
    noting(store.leaseHolder(name)),
    noting(latestRuns(store, [name], 1)),
  ]);
  // The service records its runs as they go. One from a terminal is only in the history.
  const [noted, recorded] = [(progress?.rollback ?? progress?.last)?.run, history?.[0]];
  const isByHand = recorded && !recorded.commit && recorded.startedAt > (noted?.startedAt ?? '');
  const lastRun = isByHand || (progress?.last?.isUndone && !progress.rollback) ? recorded : (noted ?? recorded);

  const target = targetOf(branch, name);
  const reached = (pause || target) && currentStatus({ stack: name, cluster: '' }, { progress, pause, newest: target });
  const isResumed = reached?.status === 'applied' && isByHand && (await isDue(store, name));
  const current: StackStatus | undefined = isResumed ? { ...reached, status: 'queued' } : reached;
  const isReadable = unread.length === 0;
  return {
    name,
    status: isReadable ? (current?.status ?? lastRun?.status ?? (state ? 'unknown' : 'new')) : 'unknown',
    commit: progress?.finished?.commit,
    pause,
    lease,
    pending: state?.pending.length ?? 0,
    waitsFor: current && wordingOf(current).waitsFor?.(current, target?.commit.slice(0, 7) ?? ''),
    lastRun,
    seen: latestHealth(lastRun, checked),
    errors: [...unread, ...(lastRun?.errors ?? [])],
    isReadable,
    pin: progress?.rollback?.pin,
    isRemoved: branch?.lastValidCommit !== undefined && state?.repository !== undefined && !target,
    isRetired: isReadable && isRetiredIn(target, name) && !state?.objects.length && !state?.pending.length,
  };
}

/** By name, what the drift checks last saw of each stack. A stack that has moved is known by its newer entry. */
export async function checkedStacks({ live }: Store): Promise<Map<string, LiveStack>> {
  const documents = await Promise.all((await live.names()).map((cluster) => live.tryGet(cluster)));
  const stacks = documents.flatMap((document) => document?.stacks ?? []);
  return new Map(stacks.sort((a, b) => a.seenAt.localeCompare(b.seenAt)).map((stack) => [stack.name, stack]));
}

async function isDue({ schedule, clock }: Store, stack: string): Promise<boolean> {
  return (await schedule.list({ kind: 'stack', stack })).some(({ at }) => at <= clock.now());
}
