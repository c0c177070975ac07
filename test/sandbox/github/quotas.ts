import type { Caller } from './auth.ts';
import { type Installation, Refusal } from './world.ts';

const [MINUTE, HOUR] = [60_000, 3_600_000];

type Spent = { at: number; isWrite: boolean; isFree: boolean };

/** GitHub does not say which writes "create content", so all do here. A 304 is free only of the hourly quota. */
const QUOTAS = [
  { most: 5000, perMs: HOUR, cost: ({ isFree }: Spent) => Number(!isFree), isPrimary: true },
  { most: 900, perMs: MINUTE, cost: ({ isWrite }: Spent) => (isWrite ? 5 : 1) },
  { most: 500, perMs: HOUR, cost: ({ isWrite }: Spent) => Number(isWrite) },
  { most: 80, perMs: MINUTE, cost: ({ isWrite }: Spent) => Number(isWrite) },
];

export const isWrite = (line: string) => !/^GET |graphql$/.test(line);

/** The rate limits of each installation, in any span of time. */
export class Quotas {
  /** How many calls met a limit. */
  refusals = 0;
  readonly #spent = new Map<Installation, Spent[]>();

  /** Runs the call's action if the quotas have room for it. */
  spend<Reply extends { status?: number }>({ token }: Caller, line: string, act: () => Reply): Reply {
    if (!token) return act();
    const spent = this.#spent.get(token.installation) ?? [];
    this.#spent.set(token.installation, spent);
    const call = { at: Date.now(), isWrite: isWrite(line), isFree: false };
    for (const { most, perMs, cost, isPrimary } of QUOTAS) {
      const recent = spent.filter((each) => each.at > call.at - perMs && cost(each) > 0);
      if ([...recent, call].reduce((sum, each) => sum + cost(each), 0) <= most) continue;
      this.refusals++;
      const resetAt = Math.ceil((recent[0].at + perMs) / 1000);
      throw isPrimary
        ? new Refusal(403, 'API rate limit exceeded', {
            'x-ratelimit-remaining': '0',
            'x-ratelimit-reset': String(resetAt),
          })
        : new Refusal(403, 'You have exceeded a secondary rate limit', { 'retry-after': '60' });
    }
    spent.push(call);
    const reply = act();
    call.isFree = reply.status === 304;
    return reply;
  }
}
