import { InputError } from '../model/errors.ts';
import { Damaged } from './codec.ts';
import type { Collection } from './collection.ts';
import { type Lease, LeaseLost } from './lease.ts';
import type { StackState } from './stack-state.ts';
import type { Store } from './store.ts';

export interface Claimant {
  /** Shown to whoever waits for the lease. */
  name: string;
  /** Set by the service, which thereby takes the stack under its management. */
  repository?: string;
  /** Makes what takes the place of damaged state. If it fails, the damaged document stays as it is. */
  replaceDamaged?(empty: StackState): Promise<Partial<StackState>>;
}

/** A stack's state in the hands of its one writer. */
export class Claim {
  readonly lease: Lease;
  readonly #states: Collection<StackState>;
  readonly #stack: string;
  #state: StackState;
  #tag: string;

  constructor(lease: Lease, states: Collection<StackState>, stack: string, state: StackState, tag: string) {
    this.lease = lease;
    this.#states = states;
    this.#stack = stack;
    this.#state = state;
    this.#tag = tag;
  }

  get state(): StackState {
    return this.#state;
  }

  /** Safe even after the lease ran out: a successor's claim has changed the tag. */
  async save(changes: Partial<StackState>): Promise<void> {
    this.#state = { ...this.#state, ...changes, serial: this.#state.serial + 1 };
    for (;;) {
      const tag = await this.#states.write(this.#stack, this.#state, this.#tag);
      if (tag) {
        this.#tag = tag;
        return;
      }
      // An earlier save of this run may have failed here and landed there.
      const found = await this.#states.open(this.#stack);
      if (found?.content.writer !== this.lease.id) throw new LeaseLost();
      this.#tag = found.tag;
    }
  }
}

/** Takes the lease, claims the state, does the work and releases. Throws LeaseBusy if someone else holds it. */
export async function withClaim<T>(
  store: Store,
  stack: string,
  claimant: Claimant,
  work: (claim: Claim) => Promise<T>,
): Promise<T> {
  const lease = store.leaseOn(stack, claimant.name);
  try {
    await lease.take();
    return await work(await claimState(store, stack, lease, claimant));
  } finally {
    await lease.release();
  }
}

// A former holder can save until someone else has written, so a new holder writes before it relies on what it read.
async function claimState({ states, clock }: Store, stack: string, lease: Lease, claimant: Claimant): Promise<Claim> {
  for (;;) {
    const { content, tag } = await openForClaim(states, stack, claimant, clock.randomId());
    // The order matters: a run that froze before this read would otherwise claim its successor's state.
    lease.assertHeld();
    const repository = claimant.repository ?? content.repository;
    const state = { ...content, serial: content.serial + 1, writer: lease.id, repository };
    const claimed = await states.write(stack, state, tag);
    if (claimed) return new Claim(lease, states, stack, state, claimed);
  }
}

async function openForClaim(states: Collection<StackState>, stack: string, claimant: Claimant, owner: string) {
  const fresh: StackState = { serial: 0, writer: '', owner, objects: [], pending: [] };
  try {
    const stored = await states.open(stack);
    if (stored?.content.repository && !claimant.repository && stored.storedVersion < states.version) {
      const message =
        `The service keeps this state in format ${stored.storedVersion}, and could not read what this newer CLI writes. ` +
        "Upgrade the service first, or use the service's version of the CLI.";
      throw new InputError({ file: states.locate(stack), message });
    }
    return stored ?? { content: fresh, tag: null };
  } catch (error) {
    if (!(error instanceof Damaged && claimant.replaceDamaged)) throw error;
    const tag = await states.tagOf(stack);
    return { content: { ...fresh, ...(await claimant.replaceDamaged(fresh)) }, tag };
  }
}
