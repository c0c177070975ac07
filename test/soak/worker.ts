import { runJob } from '../../functions/controller/runtime/worker.ts';
import type { Services } from '../../functions/controller/services.ts';
import type { Message } from '../../functions/ports/queue.ts';

/** One invocation of a function. It can be frozen or killed at the ports, which is all that the outside can tell. */
export class Worker {
  readonly message: Message;
  readonly deadline: number;
  /** Whether the job ended as the queue expects, so that its message is not delivered again. */
  readonly ended: Promise<boolean>;
  state: 'running' | 'frozen' | 'dead' = 'running';
  #onFreeze = () => {};
  #thaw = () => {};
  #thawed = Promise.resolve();

  constructor(services: Services, message: Message, deadline: number) {
    this.message = message;
    this.deadline = deadline;
    const { storage, queue, forge, clusters } = services;
    const own = {
      ...services,
      storage: { ...storage, blobs: this.#guard(storage.blobs), leases: this.#guard(storage.leases) },
      queue: this.#guard(queue),
      // A session is asked for before each request to the cluster.
      clusters: { connect: (stack) => this.#guard(clusters.connect(stack), ['close']) },
      forge: { repository: async (name: string) => this.#guard(await forge.repository(name)) },
    };
    this.ended = runJob(own, message.body, { deadline, enforced: true }).then(
      () => this.state !== 'dead',
      () => false,
    );
  }

  get job(): string {
    return JSON.parse(this.message.body).subject.kind;
  }

  /** Resolves when it has ended or is frozen. */
  async rested(): Promise<void> {
    if (this.state === 'frozen') return;
    await Promise.race([this.ended, new Promise<void>((resolve) => (this.#onFreeze = resolve))]);
  }

  freeze(): void {
    if (this.state !== 'running') return;
    this.state = 'frozen';
    this.#thawed = new Promise((resolve) => (this.#thaw = resolve));
    this.#onFreeze();
  }

  thaw(): void {
    if (this.state === 'frozen') this.state = 'running';
    this.#thaw();
  }

  /** No further call of its own arrives anywhere. */
  kill(): void {
    this.state = 'dead';
    this.#thaw();
  }

  #guard<Port extends object>(port: Port, synchronous: string[] = []): Port {
    const whileAlive = async () => {
      while (this.state === 'frozen') await this.#thawed;
      if (this.state === 'dead') throw new Error('The worker is dead.');
    };
    return new Proxy(port, {
      get: (_, name: string) =>
        synchronous.includes(name)
          ? port[name].bind(port)
          : typeof port[name] !== 'function'
            ? port[name]
            : (...args) => whileAlive().then(() => port[name](...args).finally(whileAlive)),
    });
  }
}
