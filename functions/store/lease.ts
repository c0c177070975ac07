import { timings } from '../config/timings.ts';
import { TransientError } from '../model/errors.ts';
import type { Clock } from '../ports/clock.ts';
import type { LeaseRecord, Leases } from '../ports/leases.ts';
import { repeat } from '../ports/retry.ts';

export class LeaseBusy extends TransientError {
  override readonly name = 'LeaseBusy';
  readonly holder: LeaseRecord | undefined;

  constructor(holder: LeaseRecord | undefined) {
    super(`${holder?.holderName ?? 'Another run'} holds the lease.`);
    this.holder = holder;
  }
}

export class LeaseLost extends TransientError {
  override readonly name = 'LeaseLost';

  constructor() {
    super('This run could not renew its lease in time, so it stopped. The next run settles what it began.');
  }
}

/** The right to write one stack. It renews itself while held, and expires by itself otherwise. */
export class Lease {
  readonly id: string;
  readonly #leases: Leases;
  readonly #key: string;
  readonly #holderName: string;
  readonly #clock: Clock;
  #expiresAt = 0;
  #stopRenewing: (() => Promise<void>) | undefined;

  constructor(leases: Leases, key: string, holderName: string, clock: Clock) {
    this.id = clock.randomId();
    this.#leases = leases;
    this.#key = key;
    this.#holderName = holderName;
    this.#clock = clock;
  }

  async take(): Promise<void> {
    const record = this.#nextRecord();
    const taken = await this.#leases.take(this.#key, record, this.#clock.now() - timings.clockSkew);
    if (!taken) throw new LeaseBusy(await this.#leases.read(this.#key));
    this.#expiresAt = record.expiresAt;
    this.#stopRenewing = repeat(this.#clock, timings.leaseRenewal, () => this.#renew());
  }

  /** Judged by the clock at each use, because a frozen process runs no timer. */
  assertHeld(): void {
    if (this.#clock.now() > this.#expiresAt - timings.clockSkew) throw new LeaseLost();
  }

  async release(): Promise<void> {
    await this.#stopRenewing?.();
    this.#expiresAt = 0;
    // If this fails the lease expires by itself, so it must not hide how the run ended.
    await this.#leases.release(this.#key, this.id).catch(() => {});
  }

  /** If it throws, the old expiry stays in force, and the next renewal may succeed. */
  async #renew(): Promise<void> {
    const record = this.#nextRecord();
    this.#expiresAt = (await this.#leases.renew(this.#key, record)) ? record.expiresAt : 0;
  }

  #nextRecord(): LeaseRecord {
    return { holderId: this.id, holderName: this.#holderName, expiresAt: this.#clock.now() + timings.lease };
  }
}
