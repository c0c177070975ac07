import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client';
import type { Log, Metric } from '../ports/log.ts';

const buckets = [1, 2, 5, 10, 30, 60, 120, 300, 900, 3600];

/** Keeps the measures that CloudWatch gets from Lambda, and Node's own, for Prometheus to scrape. */
export function prometheusMetrics() {
  const registry = new Registry();
  collectDefaultMetrics({ register: registry });
  const named = (name: string, help: string) => ({ name: `lockstep_${name}`, help, registers: [registry] });

  const toComment = new Histogram({ ...named('time_to_comment_seconds', 'From a webhook to its plan.'), buckets });
  const toApply = new Histogram({
    ...named('time_to_apply_seconds', 'From a merge to the end of its apply.'),
    buckets,
  });
  const retries = new Counter(named('retries_total', 'Calls to GitHub or a cluster that were sent again.'));
  const refreshes = new Counter(named('refreshes_total', 'Credentials that were renewed after a refusal.'));
  const failures = new Counter(named('failures_total', 'Jobs, resyncs and webhooks that failed.'));
  const stuck = new Gauge(named('stuck_stacks', 'Stacks that have been behind, unhealthy or held for 30 minutes.'));
  const lastResync = new Gauge(named('last_resync_timestamp_seconds', 'When the last resync ended.'));

  const record: Record<Metric, (value: number) => void> = {
    TimeToComment: (seconds) => toComment.observe(seconds),
    TimeToApply: (seconds) => toApply.observe(seconds),
    Retries: (count) => retries.inc(count),
    Refreshes: (count) => refreshes.inc(count),
    Failures: (count) => failures.inc(count),
    // Every resync ends with this measure.
    StuckStacks(count) {
      stuck.set(count);
      lastResync.setToCurrentTime();
    },
  };

  /** The same log, whose measures also go to the registry. */
  const measuring = (log: Log): Log => ({
    ...log,
    measure(metric, value) {
      record[metric](value);
      log.measure(metric, value);
    },
    with: (facts) => measuring(log.with(facts)),
  });
  return { measuring, contentType: registry.contentType, text: () => registry.metrics() };
}
export type Metrics = ReturnType<typeof prometheusMetrics>;
