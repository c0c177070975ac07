import { findRepository, type RepositoryConfig } from '../../config/operator.ts';
import type { ScheduleEntry } from '../../store/schedule.ts';
import { prefixOfRepository, Store } from '../../store/store.ts';
import type { Services } from '../services.ts';
import { countFailure } from './failures.ts';
import { findMissed } from './missed.ts';
import { distinct, jobQueue } from './requeue.ts';

const stuckAfterMs = 30 * 60_000;

export type ResyncServices = Pick<Services, 'config' | 'forge' | 'storage' | 'queue' | 'log'>;

/** Enqueues what is due, and what no webhook told of. */
export async function resync({ config, forge, storage, queue, log: rootLog }: ResyncServices): Promise<void> {
  const { clock } = storage;
  const delivery = `sweep-${clock.randomId()}`;
  const log = rootLog.with({ delivery });
  const clicks = await forge
    .recentClicks()
    .catch((error) => void countFailure(log, "Reading the App's deliveries", error));
  // The webhook does not know a repository by its new name, and so drops what it hears of a renamed one.
  const missed = clicks?.filter(
    ({ wasDelivered, repository }) => !wasDelivered || !findRepository(config, repository.name),
  );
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
      const own = missed?.filter(({ repository }) => repository.id === repo.id);
      await findMissed({ repo, store, settings, requeue: jobs.requeue }, own);
    } catch (error) {
      countFailure(log, 'The resync', error, { repository: settings.name });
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
    if (minutes > 0 && !scheduled.includes(name)) await store.schedule.makeDue({ kind: 'drift', cluster: name }, at);
  }
}
