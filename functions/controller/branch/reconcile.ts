import { isDeepStrictEqual } from 'node:util';
import pMap from 'p-map';
import { GitReader } from '../../git/reader.ts';
import { messageOf } from '../../model/errors.ts';
import type { JobKey } from '../../model/job-key.ts';
import { type Branch, namesIn, type Push } from '../../store/branch.ts';
import type { Versioned } from '../../store/collection.ts';
import { enqueue, type JobContext, type Next, requeueStacks } from '../context.ts';
import { isOvertaken } from '../pull-request/reconcile.ts';
import { reportsOf } from '../stack/status.ts';
import { advance } from './pushes.ts';

const lookEveryMs = 15_000;

/** Notes which stacks the branch's new commits touch, and then has those applied. */
export async function followBranch(context: JobContext): Promise<Next> {
  const { repo, store, settings } = context;
  // The document is read before the tip, so a worker with an older tip cannot save over one with a newer.
  const branch = await store.branch.edit({ tip: '', pushes: [], dispatched: 0 });
  const tip = await repo.branchTip(settings.branch);
  const isMoved = tip && tip !== branch.content.tip;
  if (isMoved && !(await saveFirst(context, branch, await advance(context, branch.content, tip))))
    return { at: store.clock.now() };

  const { pushes, dispatched } = branch.content;
  const news = pushes.filter(({ sequence }) => sequence > dispatched);
  const latest = news.at(-1);
  if (!latest) return undefined;
  const cutShort = pushes.filter(({ stacks }) =>
    stacks.some(({ removedBy }) => news.some(({ commit }) => commit === removedBy)),
  );
  await requeueStacks(context, [...new Set(news.flatMap(namesIn))]);
  await enqueue(context, [...[...cutShort, ...news].flatMap(reportsOf), ...(await overtakenPulls(context, pushes))]);
  return (await saveFirst(context, branch, { dispatched: latest.sequence })) ? undefined : { at: store.clock.now() };
}

/**
 * Follows the branch from a stack's job, because the branch's own job can be queued behind the very rollouts that its
 * commit would end. It never fails: that job is still to come.
 */
export async function catchUp(context: JobContext): Promise<void> {
  const { repo, store, settings, log } = context;
  try {
    const [branch, tip] = await Promise.all([store.branch.read(), repo.branchTip(settings.branch)]);
    if (!tip || tip === branch?.tip) return;
    // Once the tip is saved, only this marker tells the sweep that there may be more to do.
    await store.schedule.makeDue({ kind: 'branch' });
    // A source remembers its failures, and the apply must not inherit these.
    await followBranch({ ...context, source: new GitReader(repo) });
  } catch (error) {
    log.info('The branch is left to its own job', { cause: messageOf(error) });
  }
}

/** Gives a function to call often, which catches up now and then. It does not wait, so a slow GitHub delays no pause. */
export function branchWatcher(context: JobContext): () => void {
  const { clock } = context.store;
  let dueAt = clock.now() + lookEveryMs;
  return () => {
    if (clock.now() < dueAt) return;
    dueAt = Number.POSITIVE_INFINITY;
    void catchUp(context).then(() => {
      dueAt = clock.now() + lookEveryMs;
    });
  };
}

/** False if another worker has saved first. */
async function saveFirst({ store }: JobContext, branch: Versioned<Branch>, changes: Partial<Branch>): Promise<boolean> {
  try {
    await branch.save(changes);
    return true;
  } catch (error) {
    const stored = await store.branch.read();
    if (!stored || isDeepStrictEqual(stored, branch.content)) throw error;
    return false;
  }
}

async function overtakenPulls({ repo, settings, store }: JobContext, pushes: Push[]): Promise<JobKey[]> {
  const check = async ({ number }: { number: number }): Promise<JobKey[]> =>
    isOvertaken((await store.pulls.read(String(number))) ?? {}, pushes) ? [{ kind: 'pull', number }] : [];
  return (await pMap(await repo.openPullRequests(settings.branch), check, { concurrency: 8 })).flat();
}
