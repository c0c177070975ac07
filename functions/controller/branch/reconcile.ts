import { isDeepStrictEqual } from 'node:util';
import pMap from 'p-map';
import { timings } from '../../config/timings.ts';
import { messageOf } from '../../model/errors.ts';
import type { JobKey } from '../../model/job-key.ts';
import { stackKeys } from '../../model/job-key.ts';
import type { Branch, Push } from '../../store/branch.ts';
import { dashboardKeys, namesIn, pushWith } from '../../store/branch.ts';
import type { Versioned } from '../../store/collection.ts';
import type { Store } from '../../store/store.ts';
import type { Next, Using } from '../context.ts';
import { isStale } from '../pull-request/staleness.ts';
import { reportsOf } from '../stack/status.ts';
import { advance } from './pushes.ts';

type Context = Using<'repo' | 'store' | 'settings' | 'revisions' | 'attempt' | 'requeue'>;

// A wide merge starts a job for each stack, and they need not all ask for the tip.
const recentMs = 14_000;
const justFollowedMs = 5000;
// GitHub can send a push's webhook a moment before it names the new tip.
const webhookLeadMs = 1000;

/** Records which stacks the branch's new commits touch, and then requeues those stacks and their reports. */
export async function followBranch(context: Context): Promise<Next> {
  const { repo, store, settings, attempt, requeue } = context;
  // The document is read before the tip, so a worker with an older tip cannot save over one with a newer.
  const branch = await store.branch.edit({ tip: '', pushes: [], dispatched: 0 });
  // In a burst, the job of an earlier push has read the tip since this one's webhook came.
  const maxAgeMs = store.clock.now() - attempt.receivedAt - webhookLeadMs;
  const tip = await repo.branchTip(settings.branch, { tip: branch.content.tip, maxAgeMs });
  const isMoved = tip && tip !== branch.content.tip;
  const askAgainAt = isMoved ? await whenToBelieve(context, branch.content, tip) : undefined;
  if (isMoved && !askAgainAt && !(await saveFirst(store, branch, await advance(context, branch.content, tip))))
    return { requeueAt: store.clock.now() };
  const next = askAgainAt ? { requeueAt: askAgainAt } : undefined;

  const { pushes, dispatched } = branch.content;
  const recent = pushes.filter(({ sequence }) => sequence > dispatched);
  const latest = recent.at(-1);
  if (!latest) return next;
  const removedIn = ({ stacks }: Push) =>
    stacks.flatMap(({ name, removedBy }) => (recent.some(({ commit }) => commit === removedBy) ? name : []));
  const cutShort = pushes.filter((push) => removedIn(push).length > 0);
  // A removed stack's job only clears its schedule, where the stack would otherwise count as stuck.
  await requeue(stackKeys([...recent.flatMap(namesIn), ...cutShort.flatMap(removedIn)]));
  await requeue([...[...cutShort, ...recent].flatMap(reportsOf), ...(await stalePulls(context, pushes))]);
  await requeue(dashboardKeys(branch.content));
  const isSaved = await saveFirst(store, branch, {
    dispatched: latest.sequence,
    dashboard: branch.content.dashboard || undefined,
  });
  return isSaved ? next : { requeueAt: store.clock.now() };
}

/**
 * Follows the branch from a stack's job, because the branch's own job can be queued behind the very rollouts that its
 * commit would end. This never fails, since that job is still to come.
 */
export async function catchUp(context: Context & Using<'log'>): Promise<void> {
  const { repo, store, settings, revisions, log } = context;
  try {
    const branch = await store.branch.read();
    if (store.clock.now() < (branch?.pushes.at(-1)?.sequence ?? 0) + justFollowedMs) return;
    const tip = await repo.branchTip(settings.branch, branch && { tip: branch.tip, maxAgeMs: recentMs });
    if (!tip || tip === branch?.tip || (await isBeingFollowed(store))) return;
    // Once the tip is saved, only this entry tells the resync that there may be more to do.
    await store.schedule.makeDue({ kind: 'branch' });
    await followBranch({ ...context, revisions: revisions.fresh() });
  } catch (error) {
    log.info('The branch is left to its own job', { cause: messageOf(error) });
  }
}

/**
 * Whether another worker is following the branch. That costs a call for each new commit, so only one should. The schedule
 * then holds the crash timer of the branch's job, or the entry that a stack's job has just added.
 */
async function isBeingFollowed({ schedule, clock }: Store): Promise<boolean> {
  const [from, until] = [clock.now() - recentMs, clock.now() + timings.lease + 2 * timings.clockSkew];
  return (await schedule.list({ kind: 'branch' })).some(({ at }) => from < at && at <= until);
}

/**
 * Just after a push, GitHub can still name an earlier tip, which looks like a force-push back to it. For such a tip this
 * gives the time from which it counts.
 */
async function whenToBelieve({ repo, store }: Context, branch: Branch, tip: string): Promise<number | undefined> {
  const at = (branch.pushes.at(-1)?.sequence ?? 0) + timings.staleRead;
  if (at <= store.clock.now()) return undefined;
  const isEarlier = pushWith(branch, tip) || (await repo.descends({ from: tip, to: branch.tip }));
  return isEarlier ? at : undefined;
}

/** False if another worker has saved first. */
async function saveFirst(store: Store, branch: Versioned<Branch>, changes: Partial<Branch>): Promise<boolean> {
  try {
    await branch.save(changes);
    return true;
  } catch (error) {
    const stored = await store.branch.read();
    if (!stored || isDeepStrictEqual(stored, branch.content)) throw error;
    return false;
  }
}

async function stalePulls({ repo, settings, store }: Context, pushes: Push[]): Promise<JobKey[]> {
  const check = async ({ number }: { number: number }): Promise<JobKey[]> =>
    isStale((await store.pulls.read(String(number))) ?? {}, pushes) ? [{ kind: 'pull', number }] : [];
  const pulls = (await repo.openPullRequests()).filter(({ baseBranch }) => baseBranch === settings.branch);
  return (await pMap(pulls, check, { concurrency: 8 })).flat();
}
