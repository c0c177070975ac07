import { RateLimited } from '../../functions/adapters/github/errors.ts';
import { TransientError } from '../../functions/model/errors.ts';
import { refusal } from './cluster/server.ts';
import type { Fault, Rule } from './worker.ts';

/** The call does not reach its port, and fails as that port's real adapter does. */
export const fail: Fault = async ({ port }) => {
  if (port === 'cluster') throw Object.assign(new Error('socket hang up'), { code: 'ECONNRESET' });
  throw new TransientError(`The ${port} did not answer.`);
};

/** The call is carried out, and fails all the same. */
export const loseAnswer: Fault = (call) => call.send().then(() => fail(call));

/** For a call to the forge. */
export function rateLimit(seconds: number): Fault {
  return async ({ worker }) => {
    throw new RateLimited(worker.clock.now() + seconds * 1000);
  };
}

/** For a call to the cluster. */
export function refuse(status: number): Fault {
  return async () => refusal(status, `The server answered with ${status}`);
}

/** The worker dies before the call leaves. */
export const kill: Fault = async ({ worker }) => worker.kill();

/** The call takes this long to reach its port. */
export function delay(ms: number): Fault {
  return ({ worker, send }) => worker.clock.sleep(ms).then(send);
}

/** Gives the fault to the calls whose name holds the text, or matches the pattern. */
export function on(pattern: string | RegExp, fault: Fault, { times = Number.POSITIVE_INFINITY } = {}): Rule {
  let left = times;
  return ({ name }) => {
    const matches = typeof pattern === 'string' ? name.includes(pattern) : pattern.test(name);
    return matches && left-- > 0 ? fault : undefined;
  };
}

export function once(pattern: string | RegExp, fault: Fault): Rule {
  return on(pattern, fault, { times: 1 });
}

/** The caller gives up, and the call reaches its port later. */
export function landAfter(ms: number): Fault {
  return (call) => {
    void call.worker.clock.sleep(ms).then(call.send);
    return fail(call);
  };
}
