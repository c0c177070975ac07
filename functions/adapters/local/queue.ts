import { messageOf } from '../../model/errors.ts';
import type { Clock } from '../../ports/clock.ts';
import type { Log } from '../../ports/log.ts';
import type { Message, Queue, QueueName } from '../../ports/queue.ts';
import { systemClock } from './clock.ts';

const deduplicationMs = 5 * 60_000;
const deliveries = 5;

type Handler = (body: string) => Promise<void>;

interface Options {
  log: Log;
  clock?: Clock;
  /** How many messages of each queue are handled at once. */
  concurrency?: number;
  /** The pause before a message whose handler threw comes again. Its group waits meanwhile. */
  redeliveryMs?: number;
}

/** SQS FIFO's rules, in memory. What a stopped process still held is lost, and the resync finds that work again. */
export class InProcessQueue implements Queue {
  readonly #options: Required<Options>;
  readonly #seenAt = new Map<string, number>();
  readonly #waiting = new Set<Message>();
  readonly #running: Record<QueueName, Map<string, Promise<void>>> = { plan: new Map(), apply: new Map() };
  #stopped = false;
  #handler: Handler | undefined;

  constructor({ log, clock = systemClock, concurrency = 4, redeliveryMs = 1000 }: Options) {
    this.#options = { log, clock, concurrency, redeliveryMs };
  }

  async send(messages: Message[]): Promise<void> {
    const now = this.#options.clock.now();
    for (const [id, seenAt] of this.#seenAt) if (now - seenAt >= deduplicationMs) this.#seenAt.delete(id);
    for (const message of messages) {
      const id = `${message.queue} ${message.id}`;
      if (this.#seenAt.has(id)) continue;
      this.#seenAt.set(id, now);
      this.#waiting.add({ ...message });
    }
    this.#dispatch();
  }

  consume(handler: Handler): void {
    this.#handler = handler;
    this.#dispatch();
  }

  /** Resolves when no handler runs and none is about to, counting the messages that handlers sent. */
  async idle(): Promise<void> {
    const running = () => Object.values(this.#running).flatMap((groups) => [...groups.values()]);
    while (running().length > 0) await Promise.all(running());
  }

  /** Starts no more handlers, and waits for those that run. */
  stop(): Promise<void> {
    this.#stopped = true;
    return this.idle();
  }

  #dispatch(): void {
    if (!this.#handler || this.#stopped) return;
    for (const message of this.#waiting) {
      const running = this.#running[message.queue];
      if (running.size >= this.#options.concurrency || running.has(message.group)) continue;
      this.#waiting.delete(message);
      const delivery = this.#deliver(message, this.#handler).finally(() => {
        running.delete(message.group);
        this.#dispatch();
      });
      running.set(message.group, delivery);
    }
  }

  async #deliver({ queue, group, body }: Message, handler: Handler): Promise<void> {
    const { log, clock, redeliveryMs } = this.#options;
    for (let delivery = 1; delivery <= deliveries; delivery++) {
      // Even the first delivery waits a turn, so that a handler which sends finds its own group marked as running.
      await clock.sleep(delivery === 1 ? 0 : redeliveryMs);
      if (this.#stopped) return;
      try {
        return await handler(body);
      } catch (error) {
        const outcome = delivery < deliveries ? 'will be tried again' : 'was dropped';
        log.error(`A job failed and ${outcome}`, { queue, group, delivery, error: messageOf(error) });
      }
    }
  }
}
