import { isDeepStrictEqual } from 'node:util';
import pMap from 'p-map';
import { branchTip } from '../../adapters/github/commits.ts';
import { openPullRequests } from '../../adapters/github/pulls.ts';
import { Source } from '../../git/reader.ts';
import { messageOf } from '../../model/errors.ts';
import { type Batch, type Branch, namesIn } from '../../store/branch.ts';
import type { Draft } from '../../store/collection.ts';
import type { Subject } from '../../store/job.ts';
import { enqueue, type Next, type Visit, wakeStacks } from '../context.ts';
import { isOvertaken } from '../pull-request/reconcile.ts';
import { reportsOf } from '../stack/status.ts';
import { advance } from './pushes.ts';

const lookEveryMs = 15_000;

/** Notes which stacks the branch's new commits touch, and then has those applied. */
export async function followBranch(visit: Visit): Promise<Next> {
  const { repo, store, settings } = visit;
  // The document is read before the tip, so a worker with an older tip cannot save over one with a newer.
  const branch = await store.branch.edit({ tip: '', batches: [], announced: 0 });
  const tip = await branchTip(repo, settings.branch);
  const isMoved = tip && tip !== branch.content.tip;
  if (isMoved && !(await saveFirst(visit, branch, await advance(visit, branch.content, tip))))
    return { at: store.clock() };

  const { batches, announced } = branch.content;
  const news = batches.filter(({ serial }) => serial > announced);
  const latest = news.at(-1);
  if (!latest) return undefined;
  const cutShort = batches.filter(({ stacks }) =>
    stacks.some(({ removedBy }) => news.some(({ commit }) => commit === removedBy)),
  );
  await wakeStacks(visit, [...new Set(news.flatMap(namesIn))]);
  await enqueue(visit, [...[...cutShort, ...news].flatMap(reportsOf), ...(await overtakenPulls(visit, batches))]);
  return (await saveFirst(visit, branch, { announced: latest.serial })) ? undefined : { at: store.clock() };
}

/**
 * Follows the branch from a stack's job, because the branch's own job can be queued behind the very rollouts that its
 * commit would end. It never fails: that job is still to come.
 */
export async function catchUp(visit: Visit): Promise<void> {
  const { repo, store, settings, log } = visit;
  try {
    const [branch, tip] = await Promise.all([store.branch.read(), branchTip(repo, settings.branch)]);
    if (!tip || tip === branch?.tip) return;
    // Once the tip is saved, only this marker tells the sweep that there may be more to do.
    await store.agenda.wake({ kind: 'branch' }, store.clock());
    // A source remembers its failures, and the apply must not inherit these.
    await followBranch({ ...visit, source: new Source(repo) });
  } catch (error) {
    log.info('The branch is left to its own job', { cause: messageOf(error) });
  }
}

/** Gives a function to call often, which catches up now and then. It does not wait, so a slow GitHub delays no pause. */
export function branchWatcher(visit: Visit): () => void {
  const { clock } = visit.store;
  let dueAt = clock() + lookEveryMs;
  return () => {
    if (clock() < dueAt) return;
    dueAt = Number.POSITIVE_INFINITY;
    void catchUp(visit).then(() => {
      dueAt = clock() + lookEveryMs;
    });
  };
}

/** False if another worker has saved first. */
async function saveFirst({ store }: Visit, branch: Draft<Branch>, changes: Partial<Branch>): Promise<boolean> {
  try {
    await branch.save(changes);
    return true;
  } catch (error) {
    const stored = await store.branch.read();
    if (!stored || isDeepStrictEqual(stored, branch.content)) throw error;
    return false;
  }
}

async function overtakenPulls({ repo, settings, store }: Visit, batches: Batch[]): Promise<Subject[]> {
  const check = async ({ number }: { number: number }): Promise<Subject[]> =>
    isOvertaken((await store.pulls.read(String(number))) ?? {}, batches) ? [{ kind: 'pull', number }] : [];
  return (await pMap(await openPullRequests(repo, settings.branch), check, { concurrency: 8 })).flat();
}
