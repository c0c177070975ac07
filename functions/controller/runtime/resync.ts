import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { Repository } from '../../adapters/github/app.ts';
import { branchTip } from '../../adapters/github/commits.ts';
import { openPullRequests } from '../../adapters/github/pulls.ts';
import type { RepositoryConfig } from '../../config/operator.ts';
import { messageOf } from '../../model/errors.ts';
import { messageFor, type Subject } from '../../store/job.ts';
import type { Marker } from '../../store/schedule.ts';
import { prefixOfRepository, Store } from '../../store/store.ts';
import type { Services } from '../context.ts';

const stuckAfterMs = 30 * 60_000;

export type Sweeper = Pick<Services, 'config' | 'github' | 'storage' | 'queue' | 'log'>;

type Send = (subjects: Subject[], ifDue?: true) => Promise<void>;

/** Enqueues what is due, and what no webhook told of. When nothing is, it costs a few calls for each repository. */
export async function sweep(services: Sweeper): Promise<void> {
  const delivery = `sweep-${randomUUID()}`;
  const log = services.log.with({ delivery });
  let stuck = 0;
  for (const settings of services.config.repositories) {
    const send: Send = (subjects, ifDue) => {
      const jobs = subjects.map((subject) => ({
        repository: settings.name,
        subject,
        delivery,
        receivedAt: Date.now(),
        hops: 0,
        ifDue,
      }));
      return services.queue.send(jobs.map((job) => messageFor(job, randomUUID())));
    };
    try {
      const repo = await services.github.repository(settings.name);
      const store = new Store(services.storage, prefixOfRepository(repo.id));
      const markers = await store.agenda.list();
      stuck += distinct(
        markers.filter(({ subject, since }) => subject.kind === 'stack' && since < store.clock() - stuckAfterMs),
      ).length;
      await send(distinct(markers.filter(({ at }) => at <= store.clock())), true);
      await scheduleDrift(store, settings, markers, services.config.driftMinutes);
      await findMissed(repo, store, settings, send);
    } catch (error) {
      log.error('The sweep failed', { repository: settings.name, error: messageOf(error) });
      log.measure('Failures', 1);
    }
  }
  log.measure('StuckStacks', stuck);
}

function distinct(markers: Marker[]): Subject[] {
  return [...new Map(markers.map(({ subject }) => [JSON.stringify(subject), subject])).values()];
}

async function scheduleDrift(
  store: Store,
  { clusters }: RepositoryConfig,
  markers: Marker[],
  minutes: number,
): Promise<void> {
  const scheduled = markers.flatMap(({ subject }) => (subject.kind === 'drift' ? subject.cluster : []));
  const at = store.clock() + minutes * 60_000;
  for (const { name } of clusters) {
    if (minutes > 0 && !scheduled.includes(name))
      await store.agenda.add({ kind: 'drift', cluster: name }, { at, since: at, failures: 0 });
  }
}

async function findMissed(repo: Repository, store: Store, settings: RepositoryConfig, send: Send): Promise<void> {
  const [tip, branch, pulls, known] = await Promise.all([
    branchTip(repo, settings.branch),
    store.branch.read(),
    openPullRequests(repo, settings.branch),
    store.sweep.edit({}),
  ]);
  // A pull request whose webhook did come is enqueued too, once for each head, and its job then finds nothing to do.
  const moved = pulls.filter(({ number, head }) => known.content.heads?.[number] !== head);
  const heads = Object.fromEntries(pulls.map(({ number, head }) => [number, head]));
  const closed = Object.keys(known.content.heads ?? {}).filter((number) => !(number in heads));
  const numbers = [...moved.map(({ number }) => number), ...closed.map(Number)];
  const subjects = numbers.map((number): Subject => ({ kind: 'pull', number }));
  await send(tip && tip !== branch?.tip ? [{ kind: 'branch' }, ...subjects] : subjects);
  if (!isDeepStrictEqual(heads, known.content.heads ?? {})) await known.save({ heads });
}
