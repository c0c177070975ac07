import { isWrite, type Quotas } from './quotas.ts';
import { Refusal } from './world.ts';

/** `line` is the method and the path, such as `POST /repos/acme/shop/check-runs`. */
export type Call = { line: string; by?: string; status: number; at: number };

type Failure = {
  /** Tested against the call's line; a string may be any part of it. Every call by default. */
  match?: string | RegExp;
  status?: number;
  times?: number;
  /** The call takes effect, and only its answer is lost. */
  afterActing?: boolean;
  /** A secondary rate limit, in seconds. */
  retryAfter?: number;
  /** The hourly limit, used up for so many seconds. */
  resetIn?: number;
};

/** The record of API calls, and the failures in store for them. */
export class Traffic {
  readonly calls: Call[] = [];
  /** Without them, any number of calls is answered. */
  quotas?: Quotas;
  readonly #failures: Failure[] = [];

  /** The returned function calls off whatever is left of the failure. */
  failNext(failure: Failure = {}) {
    const planned = { match: '', times: 1, ...failure };
    this.#failures.push(planned);
    return () => {
      planned.times = 0;
    };
  }

  /** Runs the call's action, unless or until a failure is due. */
  attempt<T>(line: string, act: () => T) {
    const failure = this.#failures.find(
      ({ match, times }) => times > 0 && (typeof match === 'string' ? line.includes(match) : match.test(line)),
    );
    if (!failure) return act();
    failure.times--;
    if (failure.afterActing) act();
    throw refusalFor(failure);
  }

  /** Whatever an App changed in a repository: the widest reading of "content-creating". */
  writes() {
    return this.calls.filter(({ line, by }) => by?.endsWith('[bot]') && isWrite(line));
  }
}

function refusalFor({ status, retryAfter, resetIn }: Failure) {
  if (resetIn !== undefined) {
    const reset = String(Math.ceil(Date.now() / 1000 + resetIn));
    const headers = { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': reset };
    return new Refusal(status ?? 403, 'API rate limit exceeded', headers);
  }
  if (retryAfter !== undefined || status === 403 || status === 429) {
    const headers = retryAfter === undefined ? {} : { 'retry-after': String(retryAfter) };
    return new Refusal(status ?? 403, 'You have exceeded a secondary rate limit', headers);
  }
  return new Refusal(status ?? 502, 'Server Error');
}
