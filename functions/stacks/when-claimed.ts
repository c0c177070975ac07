import { InputError } from '../model/errors.ts';
import type { Log } from '../ports/log.ts';
import { retry } from '../ports/retry.ts';
import { type Claim, type Claimant, withClaim } from '../store/claim.ts';
import { LeaseBusy } from '../store/lease.ts';
import type { Store } from '../store/store.ts';

/** A person at a terminal. */
export interface Person {
  name: string;
  /** Ctrl-C. */
  signal: AbortSignal;
  log: Log;
}

/** Waits for the lease for as long as it takes, and says who holds it. */
export async function whenClaimed<T>(
  store: Store,
  stack: string,
  person: Person & Pick<Claimant, 'replaceDamaged'>,
  work: (claim: Claim) => Promise<T>,
): Promise<T> {
  let told: string | undefined;
  const isBusy = (error: unknown) => {
    if (!(error instanceof LeaseBusy)) return false;
    if (error.message !== told) person.log.info(`Waiting for the stack ${stack}. ${error.message}`);
    told = error.message;
    return true;
  };
  return retry(store.clock, { when: isBusy, firstMs: 500, mostMs: 500 }, () => {
    stopIfInterrupted(person);
    return withClaim(store, stack, person, work);
  });
}

export function stopIfInterrupted({ signal }: Person): void {
  if (signal.aborted) throw new InputError('Interrupted before anything of this stack was written.');
}
