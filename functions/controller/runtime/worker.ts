import { findRepository } from '../../config/operator.ts';
import { timings } from '../../config/timings.ts';
import { TransientError } from '../../model/errors.ts';
import type { JobKey } from '../../model/job-key.ts';
import { withoutRerun } from '../../model/job-key.ts';
import { backoffMs } from '../../ports/retry.ts';
import { jobCodec } from '../../store/job.ts';
import type { Due } from '../../store/schedule.ts';
import { prefixOfRepository, Store } from '../../store/store.ts';
import { relinkPush } from '../branch/late-merge.ts';
import { followBranch } from '../branch/reconcile.ts';
import { handleComment } from '../commands/reconcile.ts';
import type { JobContext, Limit, Next } from '../context.ts';
import { updateDashboard } from '../dashboard/reconcile.ts';
import { correctStack } from '../drift/correct.ts';
import { checkDrift } from '../drift/reconcile.ts';
import { announcingStack } from '../notify/announce.ts';
import { deliverOutbox } from '../notify/deliver.ts';
import { rerunSuite } from '../publish/check.ts';
import { pressButton, reportCommit } from '../publish/commit.ts';
import { planMergeGroup } from '../pull-request/merge-queue.ts';
import { reconcilePullRequest } from '../pull-request/reconcile.ts';
import { Revisions } from '../revisions.ts';
import type { Services } from '../services.ts';
import { reconcileStack } from '../stack/reconcile.ts';
import { countFailure } from './failures.ts';
import { jobQueue } from './requeue.ts';

// Lambda breaks a chain of about 16 invocations. Past this many, the resync starts a new chain.
const mostHops = 10;
// A report that has failed for about three days is given up. A merge never is.
const mostFailures = 150;
const reports: JobKey['kind'][] = ['pull', 'commit', 'dashboard'];
const backoff = { firstMs: timings.firstRetry, mostMs: timings.longestRetry };

/**
 * Runs one queued job. A failure is stored in the schedule and the message is finished, so that it never blocks its
 * group. This throws, and leaves the message to the queue, only if it cannot reach the schedule.
 */
export async function runJob(services: Services, body: string, limit: Limit): Promise<void> {
  const { config, forge, storage, queue, notifier } = services;
  const { key, ifDue, ...origin } = jobCodec.read(body, 'a queued job').content;
  const log = services.log.with({ delivery: origin.delivery, repository: origin.repository, ...key });
  const settings = findRepository(config, origin.repository);
  if (!settings) return log.info('The repository is no longer configured');

  const repo = await forge.repository(settings.name, origin.installation);
  const store = new Store(storage, prefixOfRepository(repo.id));
  const { schedule, clock } = store;
  const entries = await schedule.list(key);
  if (ifDue && !entries.some(({ at }) => at <= clock.now() + timings.clockSkew)) return;

  const startedAt = clock.now();
  const failures = entries.length > 0 ? Math.min(...entries.map(({ failures }) => failures)) : 0;
  const since = Math.min(clock.now(), ...entries.map(({ since }) => since));
  const retryAt = clock.now() + backoffMs(clock, failures, backoff);
  const failed = (at: number): Due => ({ at, since, failures: failures + 1 });
  // If this worker dies, the resync finds this entry once the worker's lease has run out.
  const crashTimer = await schedule.add(
    key,
    failed(Math.max(retryAt, clock.now() + timings.lease + timings.clockSkew)),
  );
  await schedule.remove(entries);

  const { enqueue, requeue } = jobQueue(queue, store, { ...origin, hops: origin.hops + 1 });
  const revisions = new Revisions({ ...services, settings, repo, store, log });
  const isRepeat = entries.some(({ failures }) => failures > 0);
  const attempt = { failures, isRepeat, since, retryAt, receivedAt: origin.receivedAt };
  const count = (cause: unknown) => countFailure(log, 'Job', cause, { failures: failures + 1 });

  const followUp = await reconcile(
    { config, settings, repo, revisions, store, notifier, log, limit, attempt, requeue },
    key,
  ).then(
    (next) => {
      if (next && 'retry' in next && next.transient) count(next.transient);
      else log.info('Job done');
      if (!next) return undefined;
      if ('retry' in next) return { key: withoutRerun(key), ...failed(retryAt) };
      return { key: withoutRerun(key), at: next.requeueAt, since: next.inSync ? next.requeueAt : since, failures: 0 };
    },
    (error) => {
      count(error);
      return { key, ...failed((error instanceof TransientError && error.retryAt) || retryAt) };
    },
  );
  const isGivenUp = followUp && followUp.failures > mostFailures && key.kind !== 'stack' && key.kind !== 'branch';
  if (followUp && !isGivenUp) await schedule.add(followUp.key, followUp);
  // A write of the attempt that failed may have landed after this one's, so a report that ran early runs again on time.
  const isEarly = entries.some(({ at, failures }) => failures > 0 && at > startedAt + timings.clockSkew);
  if (isEarly && !followUp?.failures && reports.includes(key.kind))
    await schedule.add(withoutRerun(key), { at: clock.now() + timings.firstRetry, since, failures: 1 });
  await schedule.remove([crashTimer]);
  if (followUp?.failures === 0 && followUp.at <= clock.now() && origin.hops < mostHops) await enqueue([followUp.key]);
}

function reconcile(context: JobContext, key: JobKey): Promise<Next> {
  switch (key.kind) {
    case 'pull':
      return reconcilePullRequest(context, key.number, key.replan);
    case 'comment':
      return handleComment(context, key);
    case 'merge-group':
      return planMergeGroup(context, key);
    case 'commit':
      return reportCommit(context, key.commit, key.rerun);
    case 'suite':
      return rerunSuite(context, key.commit);
    case 'button':
      return pressButton(context, key);
    case 'branch':
      return followBranch(context);
    case 'push':
      return relinkPush(context, key.sequence);
    case 'stack':
      return announcingStack(context, key.stack, () => reconcileStack(context, key.stack));
    case 'correction':
      return correctStack(context, key.stack);
    case 'drift':
      return checkDrift(context, key.cluster);
    case 'dashboard':
      return updateDashboard(context);
    case 'notify':
      return deliverOutbox(context, key.receiver);
  }
}
