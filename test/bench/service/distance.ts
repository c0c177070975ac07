import { AsyncLocalStorage } from 'node:async_hooks';
import { setTimeout } from 'node:timers/promises';
import type { Services } from '../../../functions/controller/services.ts';

/** In milliseconds, as they are in life. */
export const latencies = { github: 150, aws: 15, cluster: 20 };

/**
 * Delays the calls of jobs, and gives each job a clock that only those delays move. It starts where the clock of the job's
 * sender stood. So it shows the longest chain of calls that followed each other, whatever the processor was doing.
 */
export class Distance {
  /** Sees each request to GitHub or the cluster once it is answered, with the time on its job's clock. */
  onAnswer = (_request: string, _waited: number) => {};
  readonly #clocks = new AsyncLocalStorage<{ now: number }>();
  readonly #sentAt = new Map<string, number>();
  readonly #fetch = globalThis.fetch;

  /** Until `stop()`, a job's `fetch` takes as long as GitHub does. A tarball's redirect is a second round trip. */
  constructor() {
    globalThis.fetch = async (url, init) => {
      if (!this.#clocks.getStore()) return this.#fetch(url, init);
      if (String(url).includes('/tarball/')) await this.#travel('github', async () => {});
      return this.#travel('github', () => this.#fetch(url, init), `${init.method} ${url}`);
    };
  }

  stop(): void {
    globalThis.fetch = this.#fetch;
  }

  /** A job that no other job has sent comes from a webhook, which has sent it at the time 0. */
  runJob<T>(body: string, job: () => Promise<T>): Promise<T> {
    const now = (this.#sentAt.get(body) ?? latencies.aws) + latencies.aws;
    return this.#clocks.run({ now }, job);
  }

  /** The same services, further away. To send a job, to be handed it and to render are a call to AWS each. */
  from(services: Services): Services {
    const { storage, queue, renderer, clusters } = services;
    const behind = (port) =>
      new Proxy(port, {
        get:
          (_, method) =>
          (...args) =>
            this.#travel('aws', () => port[method](...args)),
      });
    const send = async (messages) => {
      await this.#travel('aws', async () => {});
      for (const { body } of messages) this.#sentAt.set(body, this.#clocks.getStore()?.now);
      await queue.send(messages);
    };
    const farSession = (session) => ({
      ...session,
      send: (request) =>
        this.#travel('cluster', () => session.send(request), `cluster ${request.method} ${request.url}`),
    });
    return {
      ...services,
      storage: { ...storage, blobs: behind(storage.blobs), leases: behind(storage.leases) },
      queue: { send },
      renderer: (request) => this.#travel('aws', () => renderer(request)),
      clusters: {
        connect(stack) {
          const connection = clusters.connect(stack);
          return { session: () => connection.session().then(farSession), close: () => connection.close() };
        },
      },
    };
  }

  async #travel<T>(to: keyof typeof latencies, call: () => Promise<T>, request?: string): Promise<T> {
    const clock = this.#clocks.getStore() ?? { now: 0 };
    const arrival = clock.now + latencies[to];
    await setTimeout(latencies[to]);
    return call().finally(() => {
      clock.now = Math.max(clock.now, arrival);
      if (request) this.onAnswer(request, arrival);
    });
  }
}
