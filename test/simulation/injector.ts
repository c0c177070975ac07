import { isDeepStrictEqual } from 'node:util';
import { RateLimited } from '../../functions/adapters/github/errors.ts';
import { timings } from '../../functions/config/timings.ts';
import type { Chance } from '../memory/chance.ts';
import { forgeWrite } from '../memory/service.ts';
import type { Call, Fault } from '../memory/worker.ts';
import { faultKinds } from './faults.ts';
import { minute, type World } from './world.ts';

const hour = 60 * minute;
const staleForMs = timings.staleRead - timings.clockSkew;
const mayBeStale = /forge (branchTip|pullRequest|openPullRequests|checksOn)$/;
/** GitHub's quotas for an installation. */
const quotas = [
  { counts: /forge/, most: 5000, perMs: hour },
  { counts: forgeWrite, most: 500, perMs: hour },
  { counts: forgeWrite, most: 80, perMs: minute },
];

/** A fault that strikes every call that it fits, for a number of calls or until a time. */
interface Lasting {
  kind: string;
  port: Call['port'];
  calls: number;
  until: number;
}

/** Decides which calls and webhooks meet a fault, and counts only those that do. */
export class Injector {
  readonly struck: Record<string, number> = {};
  /** It strikes no more than this many. */
  left: number;
  readonly #world: World;
  readonly #tell: (text: string) => void;
  readonly #used = quotas.map(() => ({ window: 0, calls: 0 }));
  readonly #answers = new Map<string, { at: number; answer: unknown }>();
  #chance: Chance | undefined;
  #rate = 0;
  #kinds: string[] = [];
  #lasting: Lasting | undefined;

  constructor(world: World, faults: number, tell: (text: string) => void) {
    [this.#world, this.left, this.#tell] = [world, faults, tell];
    const { lockstep, repo } = world;
    lockstep.skewMs = () => this.#chance?.between(-timings.clockSkew / 2, timings.clockSkew / 2) ?? 0;
    const receive = repo.webhooks.receiver;
    repo.webhooks.receiver = (delivery) => this.#deliver(() => receive(delivery));
  }

  /** Chooses how faults strike from now on. With few kinds at a time, the rare ones get their turn. */
  start(chance: Chance, isHardest: boolean): void {
    this.#chance = chance;
    this.#rate = isHardest ? 0.4 : chance.pick([0.02, 0.05, 0.1, 0.2, 0.4]);
    const share = chance.pick([0.25, 0.5, 1]);
    this.#kinds = Object.keys(faultKinds).filter(() => chance.happens(share));
  }

  stop(): void {
    [this.#chance, this.#lasting] = [undefined, undefined];
  }

  /** Fails one port for that long. */
  startOutage(port: Call['port'], ms: number): void {
    const kinds = { cluster: ['failure', '401', '403', '503'], forge: ['failure', 'rate limit'] }[port] ?? ['failure'];
    const until = this.#world.clock.now() + ms;
    this.#lasting = { kind: this.#chance.pick(kinds), port, calls: Number.POSITIVE_INFINITY, until };
  }

  faultFor(call: Call): Fault | undefined {
    const chance = this.#chance;
    if (!chance || this.left === 0) return undefined;
    const kind = this.#lastingKind(call) ?? this.#newKind(call, chance);
    if (kind) return this.#strike(kind, call.name, () => faultKinds[kind].strike(call, chance, this.#world));
    return call.port === 'forge' ? (this.#overQuota(call) ?? this.#stale(call, chance)) : undefined;
  }

  #isLasting(): boolean {
    return this.#lasting?.calls > 0 && this.#lasting.until > this.#world.clock.now();
  }

  #lastingKind(call: Call): string | undefined {
    const lasting = this.#lasting;
    if (!this.#isLasting() || lasting.port !== call.port) return undefined;
    return faultKinds[lasting.kind].fits(call) && lasting.calls-- > 0 ? lasting.kind : undefined;
  }

  #newKind(call: Call, chance: Chance): string | undefined {
    // Most calls only read the store, so the others would hardly ever be struck at one rate.
    const isRoutine = /blobs (get|list)| due\//.test(call.name);
    if (!chance.happens(isRoutine ? this.#rate / 2 : this.#rate)) return undefined;
    const kind = chance.pick(this.#kinds.filter((each) => faultKinds[each].fits(call)));
    if (kind && faultKinds[kind].canLast && !this.#isLasting() && chance.happens(0.3))
      this.#lasting = { kind, port: call.port, calls: chance.between(1, 30), until: this.#world.clock.now() + minute };
    return kind;
  }

  #overQuota({ name }: Call): Fault | undefined {
    for (const [index, { counts, most, perMs }] of quotas.entries()) {
      const window = Math.floor(this.#world.clock.now() / perMs);
      if (this.#used[index].window !== window) this.#used[index] = { window, calls: 0 };
      if (counts.test(name) && ++this.#used[index].calls > most)
        return this.#strike('used-up quota', name, () => Promise.reject(new RateLimited((window + 1) * perMs)));
    }
    return undefined;
  }

  /** Gives the answer that the same read got a moment ago, if that is out of date. */
  #stale({ name, args }: Call, chance: Chance): Fault | undefined {
    const read = mayBeStale.exec(name)?.[1];
    if (!read) return undefined;
    return async ({ send }) => {
      const [key, at, answer] = [`${read} ${args}`, this.#world.clock.now(), await send()];
      const earlier = this.#answers.get(key);
      const isOutOfDate = earlier?.at > at - staleForMs && !isDeepStrictEqual(earlier.answer, answer);
      if (isOutOfDate && this.left > 0 && chance.happens(this.#rate * 2))
        return this.#strike('stale read', name, earlier.answer);
      if (!isOutOfDate) this.#answers.set(key, { at, answer });
      return answer;
    };
  }

  async #deliver(deliver: () => Promise<unknown>): Promise<unknown> {
    const chance = this.#chance;
    if (!chance?.happens(0.2) || this.left === 0) return deliver();
    const kind = chance.pick(['lost', 'late', 'repeated']);
    if (kind !== 'lost') void this.#world.clock.sleep(chance.fraction() ** 2 * 10 * minute).then(deliver);
    return this.#strike(`${kind} webhook`, 'GitHub', kind === 'repeated' && deliver());
  }

  #strike<T>(kind: string, where: string, fault: T): T {
    this.left--;
    this.struck[kind] = (this.struck[kind] ?? 0) + 1;
    this.#tell(`Fault: ${kind} at ${where.replace(/ due\/.*/, ' the schedule')}`);
    return fault;
  }
}
