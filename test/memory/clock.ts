import { setImmediate as turn } from 'node:timers/promises';
import type { Clock } from '../../functions/ports/clock.ts';

/** Time that moves only while a test runs it, and chance that one seed decides. */
export class VirtualClock implements Clock {
  #now = Date.parse('2030-01-01T00:00:00Z');
  #seed: number;
  /** The earliest is last. */
  readonly #timers: { at: number; wake(): void }[] = [];

  constructor(seed = 1) {
    this.#seed = seed;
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
    this.#seed = (this.#seed + 0x9e3779b9) | 0;
    const mix = (bits: number, factor: number) => Math.imul(bits ^ (bits >>> 16), factor);
    const mixed = mix(mix(this.#seed, 0x85ebca6b), 0xc2b2ae35);
    return ((mixed ^ (mixed >>> 16)) >>> 0) / 2 ** 32;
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
