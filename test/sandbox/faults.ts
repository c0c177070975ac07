import type { IncomingMessage, OutgoingHttpHeaders } from 'node:http';
import { type RefusalStatus, refusalOf, type Service } from './refusals.ts';

/** One call that the proxy has read in full. */
interface Exchange {
  service: Service;
  /** Sends it to the server. Once this resolves, the server has acted. */
  forward(): Promise<IncomingMessage>;
  reply(answer: IncomingMessage): Promise<void>;
  /** Answers in the server's place. */
  respond(status: number, body: string, headers?: OutgoingHttpHeaders): void;
  reset(): void;
}

export type Fault = (exchange: Exchange) => Promise<void>;

/** Before or after the server acts. */
type Moment = 'before' | 'after';

function signal() {
  let fire = () => {};
  const fired = new Promise<void>((resolve) => {
    fire = resolve;
  });
  return { fire, fired };
}

export const pass: Fault = async (exchange) => exchange.reply(await exchange.forward());

/** The server never sees the call. A 429 carries Retry-After. */
export function refuse(status: RefusalStatus, { retryAfterSeconds = 1 } = {}): Fault {
  return async (exchange) => {
    const refusal = refusalOf(exchange.service, status);
    const headers = {
      'content-type': refusal.contentType,
      ...(status === 429 && { 'retry-after': String(retryAfterSeconds) }),
    };
    exchange.respond(refusal.status, refusal.body, headers);
  };
}

/** The server never sees the call, and the caller gets this answer. */
export function respond(status: number, body: string, headers?: OutgoingHttpHeaders): Fault {
  return async (exchange) => exchange.respond(status, body, headers);
}

export function reset(moment: Moment): Fault {
  return async (exchange) => {
    if (moment === 'after') (await exchange.forward()).resume();
    exchange.reset();
  };
}

/** Holds every call that it is given until `release()`. `reached` resolves once it holds the first. */
export function gate(moment: Moment) {
  const [reached, released] = [signal(), signal()];
  const fault: Fault = async (exchange) => {
    const answer = moment === 'after' ? await exchange.forward() : undefined;
    reached.fire();
    await released.fired;
    await exchange.reply(answer ?? (await exchange.forward()));
  };
  return Object.assign(fault, { reached: reached.fired, release: released.fire });
}

/**
 * The caller never gets an answer, and the server sees the call only at `land()`, which gives its statuses.
 * With `reset`, the caller's connection breaks at once, so that a test need not wait for its timeout.
 */
export function hang({ reset = false } = {}) {
  const reached = signal();
  const held: Exchange[] = [];
  const fault: Fault = async (exchange) => {
    held.push(exchange);
    if (reset) exchange.reset();
    reached.fire();
  };
  async function land() {
    const statuses = [];
    for (const exchange of held.splice(0)) statuses.push((await exchange.forward()).resume().statusCode);
    return statuses;
  }
  return Object.assign(fault, { reached: reached.fired, land });
}
