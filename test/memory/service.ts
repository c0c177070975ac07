import { blobLeases } from '../../functions/adapters/local/leases.ts';
import { InProcessQueue } from '../../functions/adapters/local/queue.ts';
import { jsonLog } from '../../functions/adapters/log.ts';
import { operatorConfig } from '../../functions/config/operator.ts';
import { timings } from '../../functions/config/timings.ts';
import { resync } from '../../functions/controller/runtime/resync.ts';
import { receiveWebhook } from '../../functions/controller/runtime/webhook.ts';
import { runJob } from '../../functions/controller/runtime/worker.ts';
import type { Services } from '../../functions/controller/services.ts';
import { loadBuilders } from '../../functions/manifests/load-builders.ts';
import { Fetcher } from '../../functions/manifests/remote/fetcher.ts';
import { prefixOfRepository, Store } from '../../functions/store/store.ts';
import { MemoryBlobs } from './blobs.ts';
import type { VirtualClock } from './clock.ts';
import type { Cluster } from './cluster/index.ts';
import { portOf } from './forge/port.ts';
import type { Repository } from './forge/repository.ts';
import { readMemoryWebhook } from './forge/webhooks.ts';
import { MemoryNotifier } from './notifier.ts';
import { memoryRenderer } from './renderer.ts';
import { type Rule, Worker } from './worker.ts';

// Loading takes real time, during which the virtual clock would run ahead.
await loadBuilders();

const minute = 60_000;
export const forgeWrite = /forge (react|reply|upsert|start|update|create|set|close)/;

/** The real service on memory ports. Nothing happens until a test lets time pass. */
export class Service {
  readonly blobs = new MemoryBlobs();
  readonly notifier = new MemoryNotifier();
  readonly logs: string[] = [];
  /** The name of every call that a worker has made. */
  readonly calls: string[] = [];
  readonly workers = new Set<Worker>();
  readonly services: Services & { queue: InProcessQueue };
  readonly store: Store;
  rule: Rule | undefined;
  /** How long a job may take. */
  jobMs = timings.job;
  /** How far the next worker's clock is ahead. */
  skewMs = () => 0;
  readonly #clock: VirtualClock;
  readonly #repo: Repository;
  readonly #cluster: Cluster;

  constructor({ clock, repo, cluster }: { clock: VirtualClock; repo: Repository; cluster: Cluster }) {
    [this.#clock, this.#repo, this.#cluster] = [clock, repo, cluster];
    const { blobs } = this;
    const storage = { blobs, leases: blobLeases(new MemoryBlobs()), clock, locate: String, urlOf: () => 'memory' };
    const [port, log] = [portOf(repo), jsonLog((line) => this.logs.push(line))];
    this.store = new Store(storage, prefixOfRepository(repo.id));
    this.services = {
      config: undefined,
      queue: undefined,
      storage,
      log,
      forge: { repository: async () => port, recentClicks: async () => repo.webhooks.clicks(repo.id) },
      renderer: memoryRenderer,
      clusters: cluster.port,
      notifier: this.notifier,
      keyringOf: () => undefined,
      remotesFor: () => ({
        fetcher: new Fetcher({ hosts: [], cache: blobs }),
        repositories: { isGitHub: () => false },
      }),
    };
    this.configure({});
    this.restart();
    repo.webhooks.receiver = (delivery) =>
      receiveWebhook({ readWebhook: readMemoryWebhook, queue: this.services.queue, clock, log }, delivery);
  }

  /** The clusters `staging` and `production` are one. */
  configure({ clusters = [{ name: 'staging' }, { name: 'production' }], ...more }): void {
    this.services.config = operatorConfig.parse({
      repositories: [{ name: this.#repo.fullName, clusters }],
      clusters: { staging: { context: 'memory' }, production: { context: 'memory' } },
      ...more,
    });
  }

  /** As when `lockstep serve` is killed and started again: the workers die, and the queue is lost. */
  restart({ concurrency = 4 } = {}): void {
    void this.services.queue?.stop();
    for (const worker of this.workers) worker.kill();
    this.services.queue = new InProcessQueue({ log: this.services.log, clock: this.#clock, concurrency });
    this.services.queue.consume((body) =>
      this.invoke(JSON.parse(body).subject.kind, (services) =>
        runJob(services, body, { deadline: services.storage.clock.now() + this.jobMs, enforced: true }),
      ),
    );
  }

  /** Runs one function, which is killed at its deadline. A killed job's message is lost, which is the harder case. */
  async invoke(job: string, work: (services: Services) => Promise<void>): Promise<void> {
    const rule: Rule = (call) => {
      this.calls.push(call.name);
      return this.rule?.(call);
    };
    const worker = new Worker(job, this.services, rule, this.skewMs());
    const { signal } = worker.ended;
    this.workers.add(worker);
    try {
      await Promise.race([work(worker.services), this.#clock.sleep(this.jobMs, signal).catch(() => {})]);
    } finally {
      worker.kill();
      this.workers.delete(worker);
    }
  }

  /** Lets time pass until every job, and every job that follows from one, is done. */
  settle(): Promise<void> {
    return this.#clock.run(this.services.queue.idle());
  }

  until(isTrue: () => unknown): Promise<void> {
    return this.#clock.runUntil(isTrue);
  }

  pass(ms: number): Promise<void> {
    return this.#clock.run(this.#clock.sleep(ms));
  }

  async resync({ afterMinutes = 0 } = {}): Promise<void> {
    await this.pass(afterMinutes * minute);
    await this.#clock.run(this.invoke('resync', resync));
    await this.settle();
  }

  /** Resyncs once a minute, as a deployment does. */
  async runFor({ minutes }: { minutes: number }): Promise<void> {
    const end = this.#clock.now() + minutes * minute;
    while (this.#clock.now() < end) await this.resync({ afterMinutes: 1 });
  }

  /** The calls that count against GitHub's ration of writes. */
  forgeWrites(): string[] {
    return this.calls.filter((name) => forgeWrite.test(name));
  }

  /** The sum of what was logged for an alarm's metric. */
  measured(metric: string): number {
    return this.logs.reduce((sum, line) => sum + (JSON.parse(line)[metric] ?? 0), 0);
  }

  async confirmedObjects(stack: string) {
    return (await this.store.states.read(stack))?.objects ?? [];
  }

  revokeCredential(): void {
    this.#cluster.isCredentialRevoked = true;
  }

  restoreCredential(): void {
    this.#cluster.isCredentialRevoked = false;
  }
}
