export type Facts = Record<string, string | number | boolean | undefined>;
export type Metric = 'TimeToComment' | 'TimeToApply' | 'Retries' | 'Refreshes' | 'Failures' | 'StuckStacks';

export interface Log {
  info(message: string, facts?: Facts): void;
  error(message: string, facts?: Facts): void;
  /** Times are in seconds. */
  measure(metric: Metric, value: number): void;
  /** A log that adds these facts to every line. */
  with(facts: Facts): Log;
}
