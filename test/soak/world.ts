import { httpClusters } from '../../functions/adapters/cluster/clusters.ts';
import { gitHubWebhooks } from '../../functions/adapters/github/events.ts';
import { systemClock } from '../../functions/adapters/local/clock.ts';
import { jsonLog } from '../../functions/adapters/log.ts';
import { Renewing } from '../../functions/adapters/renewing.ts';
import { operatorConfig } from '../../functions/config/operator.ts';
import { timings } from '../../functions/config/timings.ts';
import { resync } from '../../functions/controller/runtime/resync.ts';
import { receiveWebhook } from '../../functions/controller/runtime/webhook.ts';
import type { Services } from '../../functions/controller/services.ts';
import type { Delivery } from '../../functions/ports/forge.ts';
import type { Message } from '../../functions/ports/queue.ts';
import { prefixOfRepository, Store } from '../../functions/store/store.ts';
import { embeddedServices } from '../../functions/wiring/embedded.ts';
import { Cluster } from '../sandbox/cluster.ts';
import { type Call, type FaultProxy, startFaultProxy } from '../sandbox/fault-proxy.ts';
import { type Fault, hang, pass } from '../sandbox/faults.ts';
import type { Repository } from '../sandbox/github/index.ts';
import type { Service } from '../sandbox/refusals.ts';
import { type NamedCall, nameCall } from './calls.ts';
import { Judge } from './judge.ts';
import type { Lab } from './lab.ts';
import { filesFor, type Objects } from './objects.ts';
import { Worker } from './worker.ts';

export const minute = 60_000;
const jobMs = 5 * minute;
/** By then, every request of a job that starts now has landed. */
export const pastHorizon = jobMs + timings.landing + minute;

type Shared = Pick<Lab, 'plane' | 'aws' | 'github' | 'storage'>;

/**
 * One repository with the stack `shop`, and the real service behind fault proxies. Nothing happens by itself: the story
 * delivers the webhooks, runs the jobs and moves the clock.
 */
export class World {
  readonly cluster: Cluster;
  readonly repo: Repository;
  readonly services: Services;
  readonly store: Store;
  readonly judge: Judge;
  readonly logs: string[] = [];
  /** Sent by GitHub, and not delivered yet. */
  webhooks: Delivery[] = [];
  /** What the branch declares. */
  declared: Objects = {};
  rule: ((call: NamedCall) => Fault | undefined) | undefined;
  /** How long a job may take. */
  jobMs = jobMs;
  readonly #lab: Shared;
  readonly #proxies: FaultProxy[];
  readonly #workers = new Set<Worker>();
  #queue: Message[] = [];
  #unfinished: Message[] = [];
  #late: { landBy: number; land(): Promise<unknown> }[] = [];
  #ahead = 0;
  #isResyncing = false;

  static async create(lab: Shared): Promise<World> {
    const cluster = await Cluster.open(lab.plane);
    const repo = await lab.github.createRepository(`example/${cluster.namespace}`, { 'README.md': 'The shop\n' });
    const proxies = await Promise.all([
      startFaultProxy({ service: 'kubernetes', target: cluster.server, certificate: cluster.certificate, plain: true }),
      startFaultProxy({ service: 'github', target: lab.github.apiUrl }),
    ]);
    return new World(lab, cluster, repo, proxies);
  }

  private constructor(lab: Shared, cluster: Cluster, repo: Repository, proxies: FaultProxy[]) {
    [this.#lab, this.cluster, this.repo, this.#proxies] = [lab, cluster, repo, proxies];
    const [kubernetes, github] = proxies;
    kubernetes.rule = (call) => this.faultFor('kubernetes', call);
    github.rule = (call) => this.faultFor('github', call);
    const credential = new Renewing(async () => ({
      server: kubernetes.url,
      headers: { authorization: `Bearer ${cluster.access.token}` },
      tls: {},
    }));
    this.services = {
      ...embeddedServices({
        config: operatorConfig.parse({
          repositories: [{ name: repo.fullName, clusters: [{ name: 'staging' }] }],
          clusters: { staging: { context: 'sandbox' } },
          github: { apiUrl: github.url, webUrl: lab.github.webUrl },
          driftMinutes: 0,
        }),
        storage: { ...lab.storage, clock: { ...systemClock, now: () => Date.now() + this.#ahead } },
        app: async () => ({ appId: lab.github.app.id, privateKey: lab.github.app.privateKey }),
        log: jsonLog((line) => this.logs.push(line)),
      }),
      queue: { send: async (messages) => this.#enqueue(messages) },
      clusters: httpClusters(() => credential),
    };
    this.store = new Store(this.services.storage, prefixOfRepository(repo.id));
    this.judge = new Judge(this, lab.aws);
  }

  faultFor(service: Service, call: Call): Fault | undefined {
    const running = [...this.#workers].findLast(({ state }) => state === 'running');
    const job = running?.job ?? (this.#isResyncing ? 'sweep' : undefined);
    return job && this.rule?.(nameCall(job, service, call));
  }

  /** Gives the fault to the next call whose name holds the text, and to no other. */
  once(text: string, fault: Fault): void {
    this.rule = ({ name }) => {
      if (!name.includes(text)) return undefined;
      this.rule = undefined;
      return fault;
    };
  }

  filesFor(objects: Objects, settings: object = {}) {
    return filesFor(this.cluster.namespace, objects, settings);
  }

  async push(objects: Objects, options = {}): Promise<string> {
    this.declared = objects;
    return this.repo.push(this.filesFor(objects), options);
  }

  /** Opens a pull request, lets the service plan it, and merges it. */
  async merge(objects: Objects) {
    const pull = await this.repo.openPullRequest(this.filesFor(objects));
    await this.deliver();
    await this.work('plan');
    this.declared = objects;
    await pull.merge('squash');
    return pull;
  }

  async deliver(deliveries = this.webhooks.splice(0)): Promise<void> {
    const webhookSecret = async () => ({ value: this.#lab.github.app.webhookSecret });
    const readWebhook = gitHubWebhooks(this.services.config, webhookSecret);
    for (const delivery of deliveries)
      await receiveWebhook({ ...this.services, readWebhook, clock: this.store.clock }, delivery);
  }

  /** Runs jobs until none is left, applies first. A frozen worker is left behind. */
  async work(only?: Message['queue']): Promise<void> {
    // The worlds share one owner, and together would use up its budget of writes at a point left to chance.
    await this.store.writes.delete('example');
    for (;;) {
      const message =
        this.#queue.find(({ queue }) => queue === (only ?? 'apply')) ?? (only ? undefined : this.#queue[0]);
      if (!message) return;
      this.#queue.splice(this.#queue.indexOf(message), 1);
      await this.#start(message).rested();
    }
  }

  async settle(): Promise<void> {
    await this.deliver();
    await this.work();
  }

  /** Time passes. Workers die at their deadline, late requests land in time, and the queue repeats unfinished jobs. */
  async pass(ms: number): Promise<void> {
    const then = this.store.clock.now() + ms;
    const overdue = [...this.#workers].filter(({ deadline }) => deadline < then);
    for (const worker of overdue) worker.kill();
    await Promise.all(overdue.map(({ ended }) => ended));
    if (this.#late.some(({ landBy }) => landBy < then)) await this.land();
    this.#ahead += ms;
    this.#enqueue(this.#unfinished.splice(0));
  }

  async resync(afterMs = 0): Promise<void> {
    if (afterMs > 0) await this.pass(afterMs);
    this.#isResyncing = true;
    await resync(this.services);
    this.#isResyncing = false;
    await this.work();
  }

  /** Whether nothing is due, now or later, and no lease is left to run out. */
  async isAtRest(): Promise<boolean> {
    const waiting = this.#workers.size + this.#queue.length + this.#unfinished.length + this.#late.length;
    return waiting === 0 && (await this.store.schedule.list()).length === 0 && !(await this.store.leaseHolder('shop'));
  }

  /** The caller gives up on the call, and the server gets it at `land()`. */
  readonly late: Fault = (exchange) => {
    const held = hang({ reset: true });
    this.#late.push({ landBy: this.store.clock.now() + timings.landing, land: held.land });
    return held(exchange);
  };

  /** Gives the statuses. */
  async land(): Promise<unknown[]> {
    const statuses = [];
    for (const { land } of this.#late.splice(0)) statuses.push(await land());
    return statuses.flat();
  }

  /** The running workers freeze or die as they make this call, which then meets `fault`. */
  befall(fate: 'freeze' | 'kill', fault = pass): Fault {
    return (exchange) => {
      for (const worker of this.#workers) if (worker.state === 'running') worker[fate]();
      return fault(exchange);
    };
  }

  async thaw(): Promise<void> {
    for (const worker of this.#workers) worker.thaw();
    await Promise.all([...this.#workers].map((worker) => worker.rested()));
  }

  async stop(): Promise<void> {
    for (const worker of this.#workers) worker.kill();
    await this.judge.stop();
    await Promise.all([this.cluster, ...this.#proxies].map((part) => part.stop()));
  }

  #start(message: Message): Worker {
    const worker = new Worker(this.services, message, this.store.clock.now() + this.jobMs);
    this.#workers.add(worker);
    void worker.ended.then((isFinished) => {
      this.#workers.delete(worker);
      if (!isFinished) this.#unfinished.push(message);
    });
    return worker;
  }

  // A report's job that is already waiting makes a second one pointless, and leaving those out halves the work.
  #enqueue(messages: Message[]): void {
    const gist = ({ body }: Message) => JSON.stringify([JSON.parse(body).subject, JSON.parse(body).ifDue]);
    for (const message of messages) {
      const isRepeat = message.queue === 'plan' && this.#queue.some((each) => gist(each) === gist(message));
      if (!isRepeat) this.#queue.push(message);
    }
  }
}
