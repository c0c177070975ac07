import type { Log } from '../../ports/log.ts';
import { Renewing } from '../renewing.ts';

const maxRenewals = 2;
const pauseMs = 1000;

export interface Token {
  token: string;
  expiresAt: number;
  /** Until then GitHub may refuse it only because it is new. */
  newUntil?: number;
  wasAccepted?: boolean;
}

/** Keeps a token for GitHub at hand, and decides what to do when GitHub refuses it. */
export class Tokens<Held extends Token = Token> {
  readonly #held: Renewing<Held>;
  readonly #log: Log;
  #skewMs = 0;

  /** `fetch` is told how far GitHub's clock was ahead of ours at the last refusal. */
  constructor(fetch: (skewMs: number) => Promise<Held>, log: Log) {
    this.#held = new Renewing(() => fetch(this.#skewMs));
    this.#log = log;
  }

  current(): Promise<Held> {
    return this.#held.current();
  }

  /** Make one for each call. After a 401 it gives the pause before the next try, or false to give up. */
  refusals(): (token: Token, serverTime?: number) => number | false {
    let renewals = 0;
    return (token, serverTime) => {
      if (serverTime) this.#skewMs = serverTime - Date.now();
      // A token takes some seconds to reach all of GitHub's servers, and so would the next one.
      const mayBeRevoked = token.wasAccepted && renewals === 0;
      if (Date.now() < (token.newUntil ?? 0) && !mayBeRevoked) return pauseMs;
      if (this.#held.refuse(token as Held)) this.#log.measure('Refreshes', 1);
      return renewals < maxRenewals && renewals++ * pauseMs;
    };
  }
}
