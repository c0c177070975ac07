import { Duration } from 'aws-cdk-lib';
import { timings } from '../functions/config/timings.ts';

export const timeouts = {
  // GitHub gives up after ten seconds, but a job that is enqueued later still counts.
  webhook: Duration.seconds(30),
  plan: Duration.millis(timings.job),
  apply: Duration.millis(timings.job),
  render: Duration.millis(timings.render),
  // Two resyncs never overlap.
  sweep: Duration.millis(timings.resyncEvery - 5000),
};

/** In MB: at least twice the peak that `npm run bench` measures. Lambda gives a whole core at 1,769. */
export const memory = { webhook: 512, plan: 1769, apply: 1769, render: 1769, sweep: 256 };

export const visibility = Duration.millis(timings.visibility);

/** A delivery that Lambda throttles counts as a receive too. */
export const mostReceives = 5;

/** Divides the concurrency among both queues' workers and their renders, and leaves a tenth to `webhook` and `sweep`. */
export function share(concurrency: number): { workers: number; rendersAtOnce: number } {
  const spare = Math.max(2, Math.ceil(concurrency / 10));
  const rendersAtOnce = Math.min(4, Math.floor(concurrency / 10));
  return { workers: Math.floor((concurrency - spare) / (2 * (1 + rendersAtOnce))), rendersAtOnce };
}
