import pMap from 'p-map';
import type { OperatorConfig, RepositoryConfig } from '../config/operator.ts';
import type { GitReader } from '../git/reader.ts';
import type { Tools } from '../manifests/render.ts';
import type { JobKey } from '../model/job-key.ts';
import type { Clusters } from '../ports/clusters.ts';
import type { Forge, Repository } from '../ports/forge.ts';
import type { Keyring } from '../ports/keyring.ts';
import type { Log } from '../ports/log.ts';
import type { Queue } from '../ports/queue.ts';
import type { Renderer } from '../ports/renderer.ts';
import { type Job, messageFor } from '../store/job.ts';
import type { Storage, Store } from '../store/store.ts';

/** All that the service works with, on Lambda and in one process alike. */
export interface Services {
  config: OperatorConfig;
  forge: Forge;
  storage: Storage;
  queue: Queue;
  renderer: Renderer;
  clusters: Clusters;
  /** The SOPS keys of one of the operator's clusters. Each keyring reads them anew. */
  keyringOf(cluster: string): Keyring;
  /** Fetches the charts and remote bases that one repository's stacks name. Each result remembers what it fetched. */
  remotesFor(repository: string): Pick<Tools, 'fetcher' | 'repositories'>;
  log: Log;
}

export interface Limit {
  /** When the job must have ended. */
  deadline: number;
  /** Whether the process is killed then. */
  enforced: boolean;
  signal?: AbortSignal;
}

/** One worker's look at one subject. */
export interface JobContext {
  services: Services;
  job: Job;
  limit: Limit;
  settings: RepositoryConfig;
  repo: Repository;
  source: GitReader;
  store: Store;
  log: Log;
  /** Tries in a row, before this one, that failed or died. */
  failures: number;
  /** An earlier try failed or died, perhaps between saving and telling. Unlike `failures`, a wake does not undo this. */
  isRepeat: boolean;
  /** When the next try is due if this one fails. */
  retryAt: number;
}

/** After this many tries that failed or died, people are told so, and no report is left to hang. */
export const attemptsBeforeNotice = 4;

/** When to look at the subject again. Undefined: not until something happens. */
export type Next = undefined | 'retry' | { at: number /** It is where it should be until then. */; settled?: true };

export function enqueue(
  { services, job }: Pick<JobContext, 'services' | 'job'>,
  keys: JobKey[],
  ifDue?: true,
): Promise<void> {
  const jobs = keys.map((key) => ({ ...job, key, hops: job.hops + 1, ifDue }));
  return services.queue.send(jobs.map((each) => messageFor(each, services.storage.clock.randomId())));
}

/** Has these looked at now. The marker comes first, so the sweep makes up for a lost job, and repeats cost nothing. */
export async function requeue(context: JobContext, keys: JobKey[]): Promise<void> {
  await pMap(keys, (key) => context.store.schedule.makeDue(key), { concurrency: 16 });
  await enqueue(context, keys, true);
}

export function requeueStacks(context: JobContext, stacks: string[]): Promise<void> {
  const keys = stacks.map((stack) => ({ kind: 'stack' as const, stack }));
  return requeue(context, keys);
}
