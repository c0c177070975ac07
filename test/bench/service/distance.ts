import { setTimeout } from 'node:timers/promises';

/** In milliseconds, as they are in life. */
export const latencies = { github: 150, aws: 15, cluster: 20 };

/**
 * Delays calls, and keeps a clock that only those delays move. A call begins, by that clock, when the latest call before
 * it ended. So the clock gives the longest chain of calls that followed each other, whatever the processor was doing.
 */
export class Distance {
  now = 0;

  async travel<T>(to: keyof typeof latencies, call: () => Promise<T>): Promise<T> {
    const arrival = this.now + latencies[to];
    await setTimeout(latencies[to]);
    return call().finally(() => {
      this.now = Math.max(this.now, arrival);
    });
  }

  /** The same port, further away. */
  behind<Port extends object>(to: keyof typeof latencies, port: Port): Port {
    return new Proxy(port, {
      get: (_, key) =>
        typeof port[key] === 'function' ? (...args) => this.travel(to, () => port[key](...args)) : port[key],
    });
  }
}
