import type { Facts, Log, Metric } from '../ports/log.ts';

const units: Record<Metric, 'Seconds' | 'Count'> = {
  TimeToComment: 'Seconds',
  TimeToApply: 'Seconds',
  Retries: 'Count',
  Refreshes: 'Count',
  Failures: 'Count',
  StuckStacks: 'Count',
};

/** `write` gets one line of JSON, newline included. Measures are in CloudWatch's embedded metric format. */
export function jsonLog(write: (line: string) => void, deployment = 'lockstep'): Log {
  const logWith = (shared: Facts): Log => {
    const line = (fields: object) => write(`${JSON.stringify({ ...shared, ...fields, time: new Date() })}\n`);
    return {
      info: (message, facts) => line({ ...facts, level: 'info', message }),
      error: (message, facts) => line({ ...facts, level: 'error', message }),
      measure(metric, value) {
        // CloudWatch charges for each set of dimensions, so a stack's name stays a plain fact.
        const metrics = [{ Name: metric, Unit: units[metric] }];
        const CloudWatchMetrics = [{ Namespace: 'Lockstep', Dimensions: [['Deployment']], Metrics: metrics }];
        line({ Deployment: deployment, [metric]: value, _aws: { Timestamp: Date.now(), CloudWatchMetrics } });
      },
      with: (facts) => logWith({ ...shared, ...facts }),
    };
  };
  return logWith({});
}

export const silentLog: Log = { info() {}, error() {}, measure() {}, with: () => silentLog };
