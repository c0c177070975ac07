import type { Metrics } from '../adapters/prometheus.ts';
import { examine } from '../model/finding.ts';
import type { Blobs } from '../ports/blobs.ts';
import type { Log } from '../ports/log.ts';
import { checkConditionalWrites } from './inspect/storage.ts';

export interface Answer {
  status: number;
  text: string;
  contentType?: string;
}

/** By path. */
type Probes = ReadonlyMap<string, () => Promise<Answer>>;

interface Options {
  blobs: Blobs;
  metrics: Metrics;
  log: Log;
  stopping: AbortSignal;
}

/** What `serve` tells Kubernetes and Prometheus. No probe calls GitHub or a cluster, which a restart would not fix. */
export function serviceProbes({ blobs, metrics, log, stopping }: Options): Probes {
  let trial: Promise<boolean> | undefined;

  // Once is enough to stop a rollout with the wrong volume or role. A later failure is retried, and counted.
  async function tryState(): Promise<boolean> {
    const [finding] = await examine('State', () => checkConditionalWrites(blobs));
    if (finding?.status === 'ok') return true;
    log.error('The state cannot be written', { error: finding?.message });
    trial = undefined;
    return false;
  }

  async function readiness(): Promise<Answer> {
    if (stopping.aborted) return { status: 503, text: 'Lockstep is stopping.' };
    trial ??= tryState();
    return (await trial)
      ? { status: 200, text: 'ok' }
      : { status: 503, text: 'The state cannot be written. See the log.' };
  }

  return new Map<string, () => Promise<Answer>>([
    ['/healthz', async () => ({ status: 200, text: 'ok' })],
    ['/readyz', readiness],
    [
      '/metrics',
      async () => ({ status: 200, text: (await metrics.text()).trimEnd(), contentType: metrics.contentType }),
    ],
  ]);
}
