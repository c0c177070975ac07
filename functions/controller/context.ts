import type { OperatorConfig, RepositoryConfig } from '../config/operator.ts';
import type { JobKey } from '../model/job-key.ts';
import type { Repository } from '../ports/forge.ts';
import type { Log } from '../ports/log.ts';
import type { Notifier } from '../ports/notifier.ts';
import type { Store } from '../store/store.ts';
import type { Revisions } from './revisions.ts';

export interface Limit {
  /** When the job must have ended. */
  deadline: number;
  /** Whether the process is killed then. */
  enforced: boolean;
  signal?: AbortSignal;
}

export interface JobAttempt {
  /** How many attempts in a row failed or died before this one. */
  failures: number;
  /** An earlier attempt failed or died, perhaps between saving and reporting. A requeue resets `failures`, but not this. */
  isRepeat: boolean;
  /** Since when this work has been waiting, through all its attempts. */
  since: number;
  /** When the next attempt is due if this one fails. */
  retryAt: number;
  /** When the webhook or the resync that led to this job came. */
  receivedAt: number;
}

/** What one job of one repository can work with. */
export interface JobContext {
  config: Pick<OperatorConfig, 'name' | 'driftMinutes' | 'github' | 'notifications'>;
  settings: RepositoryConfig;
  repo: Repository;
  revisions: Revisions;
  store: Store;
  notifier: Notifier;
  log: Log;
  limit: Limit;
  attempt: JobAttempt;
  /** Has these jobs run soon, even if this process dies. */
  requeue(keys: JobKey[]): Promise<void>;
}

/** A function below a reconciler names the parts that it uses. */
export type Using<Parts extends keyof JobContext> = Pick<JobContext, Parts>;

/** When a job should run again. Undefined means not until something happens. */
export type Next =
  | undefined
  /** With `inSync`, nothing is wrong until then, so the wait does not count as being stuck. */
  | { requeueAt: number; inSync?: true }
  /** After a pause that grows with each failure. A `transient` cause is logged and counted for the alarm. */
  | { retry: true; transient?: string };

/** After this many attempts that failed or died, the reports say so. */
export const attemptsBeforeNotice = 4;
