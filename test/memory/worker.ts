import type { Services } from '../../functions/controller/services.ts';
import type { Clock } from '../../functions/ports/clock.ts';
import type { ApiRequest } from '../../functions/ports/clusters.ts';
import type { Loose } from '../sandbox/api.ts';

/** One call of a worker to a port. */
export interface Call {
  /** Such as `stack job: cluster write web`, or `resync job: blobs get branch/branch.json`. */
  name: string;
  port: 'forge' | 'blobs' | 'leases' | 'queue' | 'renderer' | 'cluster' | 'notifier';
  args: Loose[];
  worker: Worker;
  /** Lets the call reach the port. */
  send(): Promise<Loose>;
}

/** Takes the call's place. */
export type Fault = (call: Call) => Promise<Loose>;
export type Rule = (call: Call) => Fault | undefined;

/** One invocation of a function. Each of its calls takes a moment, and may meet a fault. */
export class Worker {
  readonly job: string;
  readonly services: Services;
  readonly clock: Clock;
  /** Aborted when it has ended or was killed. */
  readonly ended = new AbortController();
  readonly #rule: Rule;
  #frozenUntil = 0;

  constructor(job: string, services: Services, rule: Rule, skewMs = 0) {
    const { storage, forge, queue, renderer, clusters } = services;
    const { clock } = storage;
    [this.job, this.clock, this.#rule] = [job, clock, rule];
    const ownClock = {
      now: () => clock.now() + skewMs,
      sleep: (ms, signal) => clock.sleep(ms, signal).finally(() => this.#whileAlive()),
      random: () => clock.random(),
      randomId: () => clock.randomId(),
    };
    const watchSession = (session) => ({
      ...session,
      send: (request) => this.#call('cluster', describe(request), [request], () => session.send(request)),
    });
    this.services = {
      ...services,
      storage: {
        ...storage,
        clock: ownClock,
        blobs: this.#watch('blobs', storage.blobs),
        leases: this.#watch('leases', storage.leases),
      },
      forge: {
        repository: async (name) => this.#watch('forge', await forge.repository(name)),
        recentClicks: this.#watch('forge', forge).recentClicks,
      },
      queue: this.#watch('queue', queue),
      notifier: this.#watch('notifier', services.notifier),
      renderer: (request) => this.#call('renderer', 'render', [request], () => renderer(request)),
      clusters: {
        connect(stack) {
          const { session, close } = clusters.connect(stack);
          return { session: () => session().then(watchSession), close };
        },
      },
    };
  }

  /** It makes no further call, and sees no further answer. */
  kill(): void {
    this.ended.abort('ended');
  }

  freeze(ms: number): void {
    this.#frozenUntil = this.clock.now() + ms;
  }

  async #whileAlive(): Promise<void> {
    if (this.#frozenUntil > this.clock.now()) await this.clock.sleep(this.#frozenUntil - this.clock.now());
    // A promise that all workers shared would keep every dead one in memory.
    if (this.ended.signal.aborted) await new Promise(() => {});
  }

  #watch<Port extends object>(port: Call['port'], target: Port): Port {
    const watched =
      (method: string) =>
      (...args) => {
        const subject = port === 'blobs' ? ` ${args[0].replace(/^repositories\/\d+\//, '')}` : '';
        return this.#call(port, method + subject, args, () => target[method](...args));
      };
    return new Proxy(target, {
      get: (_, key: string) => (typeof target[key] === 'function' ? watched(key) : target[key]),
    });
  }

  async #call(port: Call['port'], what: string, args: Loose[], send: Call['send']): Promise<Loose> {
    await this.clock.sleep(1 + 20 * this.clock.random());
    await this.#whileAlive();
    const call = { name: `${this.job} job: ${port} ${what}`, port, args, worker: this, send };
    return (this.#rule(call)?.(call) ?? call.send()).finally(() => this.#whileAlive());
  }
}

function describe({ method, url }: ApiRequest): string {
  const [path, query] = url.split('?');
  const read = query.includes('limit=') ? 'list' : 'get';
  const verb = query.includes('dryRun') ? 'dry-run' : ({ GET: read, DELETE: 'delete' }[method] ?? 'write');
  return `${verb} ${path.split('/').at(-1)}`;
}
