import { RateLimited } from '../../adapters/github/errors.ts';
import { findRepository } from '../../config/operator.ts';
import { timings } from '../../config/timings.ts';
import { Source } from '../../git/reader.ts';
import { messageOf } from '../../model/errors.ts';
import { backoffMs } from '../../ports/retry.ts';
import { jobFormat, type Subject, unasked } from '../../store/job.ts';
import { prefixOfRepository, Store } from '../../store/store.ts';
import { mendBatch } from '../branch/late-merge.ts';
import { followBranch } from '../branch/reconcile.ts';
import { obeyComment } from '../commands/reconcile.ts';
import { enqueue, type Limit, type Next, type Services, type Visit } from '../context.ts';
import { checkDrift } from '../drift/reconcile.ts';
import { pressButton, reportCommit, rerunSuite } from '../publish/commit.ts';
import { reviewMergeGroup } from '../pull-request/merge-queue.ts';
import { visitPullRequest } from '../pull-request/reconcile.ts';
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
  const job = jobFormat.read(body, 'a queued job').content;
  const { subject } = job;
  const log = services.log.with({ delivery: job.delivery, repository: job.repository, ...subject });
  const settings = findRepository(services.config, job.repository);
  if (!settings) return log.info('The repository is no longer configured');

  const repo = await services.github.repository(settings.name);
  const store = new Store(services.storage, prefixOfRepository(repo.id));
  const { agenda, clock } = store;
  const markers = await agenda.list(subject);
  if (job.ifDue && !markers.some(({ at }) => at <= clock() + timings.clockSkew)) return;

  const failures = markers.length > 0 ? Math.min(...markers.map(({ failures }) => failures)) : 0;
  const since = Math.min(clock(), ...markers.map(({ since }) => since));
  const retryAt = clock() + backoffMs(failures, timings.firstRetry, timings.longestRetry);
  // Should this worker die, the sweep finds this marker, by when its lease has run out.
  const will = await agenda.add(subject, {
    at: clock() + timings.lease + timings.clockSkew,
    since,
    failures: failures + 1,
  });
  await agenda.remove(markers);

  const isRepeat = markers.some(({ failures }) => failures > 0);
  const source = new Source(repo);
  const visit = { services, job, limit, settings, repo, source, store, log, failures, isRepeat, retryAt };
  const next = await attempt(visit);
  if (next === 'retry') {
    const isGivenUp = failures >= mostFailures && subject.kind !== 'stack' && subject.kind !== 'branch';
    if (!isGivenUp) await agenda.add(subject, { at: retryAt, since, failures: failures + 1 });
  } else if (next instanceof RateLimited) {
    await agenda.add(subject, { at: next.retryAt, since, failures: 0 });
  } else if (next) {
    await agenda.add(unasked(subject), { at: next.at, since: next.settled ? next.at : since, failures: 0 });
  }
  await agenda.remove([will]);
  const isDueNow = typeof next === 'object' && 'at' in next && next.at <= clock();
  if (isDueNow && job.hops < mostHops) await enqueue(visit, [unasked(subject)], true);
}

async function attempt(visit: Visit): Promise<Next | RateLimited> {
  const { log, job } = visit;
  try {
    const next = await dispatch(visit, job.subject);
    log.info('Job done');
    return next;
  } catch (error) {
    log.error('Job failed', { error: messageOf(error), failures: visit.failures + 1 });
    log.measure('Failures', 1);
    return error instanceof RateLimited ? error : 'retry';
  }
}

function dispatch(visit: Visit, subject: Subject): Promise<Next> {
  switch (subject.kind) {
    case 'pull':
      return visitPullRequest(visit, subject.number, subject.replan);
    case 'comment':
      return obeyComment(visit, subject.number, subject.commentId);
    case 'merge-group':
      return reviewMergeGroup(visit, subject);
    case 'commit':
      return reportCommit(visit, subject.commit, subject.rerun);
    case 'suite':
      return rerunSuite(visit, subject.commit);
    case 'button':
      return pressButton(visit, subject);
    case 'branch':
      return followBranch(visit);
    case 'batch':
      return mendBatch(visit, subject.serial);
    case 'stack':
      return advanceStack(visit, subject.stack);
    case 'drift':
      return checkDrift(visit, subject.cluster);
  }
}
