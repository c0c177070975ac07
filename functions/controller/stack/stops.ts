import pMap from 'p-map';
import type { Freeze } from '../../config/freezes.ts';
import type { Stack } from '../../config/stacks.ts';
import type { Hold, Reason } from '../../model/run.ts';
import { freezeOn } from '../../stacks/freezes.ts';
import type { Store } from '../../store/store.ts';
import type { GateFacts, Stops } from './gates/gate.ts';

export async function stopsOn(store: Store, stack: Pick<Stack, 'name' | 'cluster'>, freezes: Freeze[]): Promise<Stops> {
  return { pause: await store.pauseOn(stack.name), freeze: freezeOn(stack, freezes, store.clock.now()) };
}

/** An old owner's entry may be gone, but its objects are in the same cluster. */
export function stopsOnOldOwners(
  store: Store,
  { cluster }: Pick<Stack, 'cluster'>,
  names: string[],
  freezes: Freeze[],
): Promise<GateFacts['oldOwners']> {
  const read = async (name: string) => ({ name, ...(await stopsOn(store, { name, cluster }, freezes)) });
  return pMap(names, read, { concurrency: 16 });
}

export async function resumerOfOldOwner(store: Store, hold: Hold | undefined): Promise<string | undefined> {
  if (hold?.status !== 'paused' || !hold.of) return undefined;
  const resumed = (await store.interventions.tryGet(hold.of))?.resumed;
  return resumed && Date.parse(resumed.at) >= Date.parse(hold.pause.at) ? resumed.by : undefined;
}

/** When a gate opens by itself. Infinity if it does not. */
export function opensAt(reason: Reason): number {
  const until = reason.status === 'paused' ? reason.pause.until : reason.status === 'frozen' && reason.until;
  return until ? Date.parse(until) : Number.POSITIVE_INFINITY;
}
