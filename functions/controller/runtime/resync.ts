import { isDeepStrictEqual } from 'node:util';
import type { RepositoryConfig } from '../../config/operator.ts';
import { messageOf } from '../../model/errors.ts';
import type { JobKey } from '../../model/job-key.ts';
import type { Repository } from '../../ports/forge.ts';
import { messageFor } from '../../store/job.ts';
import type { ScheduleEntry } from '../../store/schedule.ts';
import { prefixOfRepository, Store } from '../../store/store.ts';
import type { Services } from '../context.ts';

const stuckAfterMs = 30 * 60_000;

export type ResyncServices = Pick<Services, 'config' | 'forge' | 'storage' | 'queue' | 'log'>;

type Send = (keys: JobKey[], ifDue?: true) => Promise<void>;

/** Enqueues what is due, and what no webhook told of. When nothing is, it costs a few calls for each repository. */
export async function resync(services: ResyncServices): Promise<void> {
  const delivery = `sweep-${services.storage.clock.randomId()}`;
  const log = services.log.with({ delivery });
  let stuck = 0;
  for (const settings of services.config.repositories) {
    const send: Send = (keys, ifDue) => {
      const jobs = keys.map((key) => ({
        repository: settings.name,
        key,
        delivery,
        receivedAt: services.storage.clock.now(),
        hops: 0,
        ifDue,
      }));
      return services.queue.send(jobs.map((job) => messageFor(job, services.storage.clock.randomId())));
    };
    try {
      const repo = await services.forge.repository(settings.name);
      const store = new Store(services.storage, prefixOfRepository(repo.id));
      const entries = await store.schedule.list();
      stuck += distinct(
        entries.filter(({ key, since }) => key.kind === 'stack' && since < store.clock.now() - stuckAfterMs),
      ).length;
      await send(distinct(entries.filter(({ at }) => at <= store.clock.now())), true);
      await scheduleDrift(store, settings, entries, services.config.driftMinutes);
      await findMissed(repo, store, settings, send);
    } catch (error) {
      log.error('The sweep failed', { repository: settings.name, error: messageOf(error) });
      log.measure('Failures', 1);
    }
  }
  log.measure('StuckStacks', stuck);
}

function distinct(entries: ScheduleEntry[]): JobKey[] {
  return [...new Map(entries.map(({ key }) => [JSON.stringify(key), key])).values()];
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

async function findMissed(repo: Repository, store: Store, settings: RepositoryConfig, send: Send): Promise<void> {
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
  await send(tip && tip !== branch?.tip ? [{ kind: 'branch' }, ...keys] : keys);
  if (!isDeepStrictEqual(heads, known.content.heads ?? {})) await known.save({ heads });
}
