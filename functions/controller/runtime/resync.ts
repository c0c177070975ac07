import { isDeepStrictEqual } from 'node:util';
import type { RepositoryConfig } from '../../config/operator.ts';
import { messageOf } from '../../model/errors.ts';
import type { JobKey } from '../../model/job-key.ts';
import type { ScheduleEntry } from '../../store/schedule.ts';
import { prefixOfRepository, Store } from '../../store/store.ts';
import type { Using } from '../context.ts';
import type { Services } from '../services.ts';
import { distinct, jobQueue } from './requeue.ts';

const stuckAfterMs = 30 * 60_000;

export type ResyncServices = Pick<Services, 'config' | 'forge' | 'storage' | 'queue' | 'log'>;

/** Enqueues what is due, and what no webhook told of. When there is nothing, it makes five calls for each repository. */
export async function resync({ config, forge, storage, queue, log: rootLog }: ResyncServices): Promise<void> {
  const { clock } = storage;
  const delivery = `sweep-${clock.randomId()}`;
  const log = rootLog.with({ delivery });
  let stuck = 0;
  for (const settings of config.repositories) {
    try {
      const repo = await forge.repository(settings.name);
      const store = new Store(storage, prefixOfRepository(repo.id));
      const jobs = jobQueue(queue, store, { repository: settings.name, delivery, receivedAt: clock.now(), hops: 0 });
      const entries = await store.schedule.list();
      const keysOf = (isWanted: (entry: ScheduleEntry) => boolean) =>
        distinct(entries.filter(isWanted).map(({ key }) => key));
      stuck += keysOf(({ key, since }) => key.kind === 'stack' && since < clock.now() - stuckAfterMs).length;
      await jobs.enqueue(keysOf(({ at }) => at <= clock.now()));
      await scheduleDrift(store, settings, entries, config.driftMinutes);
      await findMissed({ repo, store, settings, requeue: jobs.requeue });
    } catch (error) {
      log.error('The resync failed', { repository: settings.name, error: messageOf(error) });
      log.measure('Failures', 1);
    }
  }
  log.measure('StuckStacks', stuck);
}

async function scheduleDrift(
  store: Store,
  { clusters }: RepositoryConfig,
  entries: ScheduleEntry[],
  minutes: number,
): Promise<void> {
  const scheduled = entries.flatMap(({ key }) => (key.kind === 'drift' ? key.cluster : []));
  const at = store.clock.now() + minutes * 60_000;
  for (const { name } of clusters) {
    if (minutes > 0 && !scheduled.includes(name))
      await store.schedule.add({ kind: 'drift', cluster: name }, { at, since: at, failures: 0 });
  }
}

async function findMissed({
  repo,
  store,
  settings,
  requeue,
}: Using<'repo' | 'store' | 'settings' | 'requeue'>): Promise<void> {
  const [tip, branch, pulls, known] = await Promise.all([
    repo.branchTip(settings.branch),
    store.branch.read(),
    repo.openPullRequests(settings.branch),
    store.resync.edit({}),
  ]);
  // A pull request whose webhook did come is enqueued too, once for each head, and its job then finds nothing to do.
  const moved = pulls.filter(({ number, head }) => known.content.heads?.[number] !== head);
  const heads = Object.fromEntries(pulls.map(({ number, head }) => [number, head]));
  const closed = Object.keys(known.content.heads ?? {}).filter((number) => !(number in heads));
  const numbers = [...moved.map(({ number }) => number), ...closed.map(Number)];
  const keys = numbers.map((number): JobKey => ({ kind: 'pull', number }));
  await requeue(tip && tip !== branch?.tip ? [{ kind: 'branch' }, ...keys] : keys);
  if (!isDeepStrictEqual(heads, known.content.heads ?? {})) await known.save({ heads });
}
