import { RateLimited } from '../../adapters/github/errors.ts';
import { findRepository } from '../../config/operator.ts';
import { timings } from '../../config/timings.ts';
import { GitReader } from '../../git/reader.ts';
import { messageOf } from '../../model/errors.ts';
import type { JobKey } from '../../model/job-key.ts';
import { withoutRerun } from '../../model/job-key.ts';
import { backoffMs } from '../../ports/retry.ts';
import { jobCodec } from '../../store/job.ts';
import { prefixOfRepository, Store } from '../../store/store.ts';
import { relinkPush } from '../branch/late-merge.ts';
import { followBranch } from '../branch/reconcile.ts';
import { handleComment } from '../commands/reconcile.ts';
import { enqueue, type JobContext, type Limit, type Next, type Services } from '../context.ts';
import { checkDrift } from '../drift/reconcile.ts';
import { pressButton, reportCommit, rerunSuite } from '../publish/commit.ts';
import { planMergeGroup } from '../pull-request/merge-queue.ts';
import { reconcilePullRequest } from '../pull-request/reconcile.ts';
import { advanceStack } from '../stack/reconcile.ts';

// Lambda breaks a chain of about 16 invocations. Past this, the sweep starts a new one.
const mostHops = 10;
// A report that keeps failing is given up. A merge never is.
const mostFailures = 20;

/**
 * Runs one queued job. A failure is stored as a time to try again and the message is finished, so that it never blocks
 * its group. It throws, and leaves the message to the queue, only if it cannot store that.
 */
export async function runJob(services: Services, body: string, limit: Limit): Promise<void> {
  const job = jobCodec.read(body, 'a queued job').content;
  const { key } = job;
  const log = services.log.with({ delivery: job.delivery, repository: job.repository, ...key });
  const settings = findRepository(services.config, job.repository);
  if (!settings) return log.info('The repository is no longer configured');

  const repo = await services.forge.repository(settings.name);
  const store = new Store(services.storage, prefixOfRepository(repo.id));
  const { schedule, clock } = store;
  const entries = await schedule.list(key);
  if (job.ifDue && !entries.some(({ at }) => at <= clock.now() + timings.clockSkew)) return;

  const failures = entries.length > 0 ? Math.min(...entries.map(({ failures }) => failures)) : 0;
  const since = Math.min(clock.now(), ...entries.map(({ since }) => since));
  const retryAt =
    clock.now() + backoffMs(clock, failures, { firstMs: timings.firstRetry, mostMs: timings.longestRetry });
  // Should this worker die, the sweep finds this marker, by when its lease has run out.
  const crashTimer = await schedule.add(key, {
    at: clock.now() + timings.lease + timings.clockSkew,
    since,
    failures: failures + 1,
  });
  await schedule.remove(entries);

  const isRepeat = entries.some(({ failures }) => failures > 0);
  const source = new GitReader(repo);
  const context = { services, job, limit, settings, repo, source, store, log, failures, isRepeat, retryAt };
  const next = await attempt(context);
  if (next === 'retry') {
    const isGivenUp = failures >= mostFailures && key.kind !== 'stack' && key.kind !== 'branch';
    if (!isGivenUp) await schedule.add(key, { at: retryAt, since, failures: failures + 1 });
  } else if (next instanceof RateLimited) {
    await schedule.add(key, { at: next.retryAt, since, failures: 0 });
  } else if (next) {
    await schedule.add(withoutRerun(key), { at: next.at, since: next.settled ? next.at : since, failures: 0 });
  }
  await schedule.remove([crashTimer]);
  const isDueNow = typeof next === 'object' && 'at' in next && next.at <= clock.now();
  if (isDueNow && job.hops < mostHops) await enqueue(context, [withoutRerun(key)], true);
}

async function attempt(context: JobContext): Promise<Next | RateLimited> {
  const { log, job } = context;
  try {
    const next = await dispatch(context, job.key);
    log.info('Job done');
    return next;
  } catch (error) {
    log.error('Job failed', { error: messageOf(error), failures: context.failures + 1 });
    log.measure('Failures', 1);
    return error instanceof RateLimited ? error : 'retry';
  }
}

function dispatch(context: JobContext, key: JobKey): Promise<Next> {
  switch (key.kind) {
    case 'pull':
      return reconcilePullRequest(context, key.number, key.replan);
    case 'comment':
      return handleComment(context, key.number, key.commentId);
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
      return advanceStack(context, key.stack);
    case 'drift':
      return checkDrift(context, key.cluster);
  }
}
