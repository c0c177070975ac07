import { setImmediate as turn } from 'node:timers/promises';
import type { Clock } from '../../functions/ports/clock.ts';
import { Chance } from './chance.ts';

/** Time that moves only while a test runs it, and chance that one seed decides. */
export class VirtualClock implements Clock {
  chance: Chance;
  #now = Date.parse('2030-01-01T00:00:00Z');
  /** The earliest is last. */
  readonly #timers: { at: number; wake(): void }[] = [];

  constructor(seed = 1) {
    this.chance = new Chance(seed);
  }

  now(): number {
    return this.#now;
  }

  sleep(ms: number, signal?: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const cancel = () => {
        this.#timers.splice(this.#timers.indexOf(timer), 1);
        reject(signal.reason);
      };
      const wake = () => {
        signal?.removeEventListener('abort', cancel);
        resolve();
      };
      const timer = { at: this.#now + Math.max(0, Math.ceil(ms)), wake };
      this.#timers.splice(this.#timers.findLastIndex(({ at }) => at > timer.at) + 1, 0, timer);
      signal?.addEventListener('abort', cancel, { once: true });
    });
  }

  random(): number {
    return this.chance.fraction();
  }

  randomId(): string {
    const part = () => (this.random() * 2 ** 32).toString(16).padStart(8, '0');
    return (part() + part() + part()).slice(0, 20);
  }

  /** Moves time from one timer to the next, until the work is done. */
  async run<T>(work: Promise<T>): Promise<T> {
    let isDone = false;
    const done = () => {
      isDone = true;
    };
    work.then(done, done);
    await this.runUntil(() => isDone);
    return work;
  }

  async runUntil(isDone: () => unknown): Promise<void> {
    // Whatever does not wait for this clock comes to rest within one turn of the event loop.
    for (await turn(); !(await isDone()); await turn()) {
      const timer = this.#timers.pop();
      if (!timer) throw new Error('Nothing is left to happen, so the wait would never end.');
      this.#now = timer.at;
      timer.wake();
    }
  }
}
