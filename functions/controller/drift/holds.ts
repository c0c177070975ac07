import { isDeepStrictEqual } from 'node:util';
import type { Stack } from '../../config/stacks.ts';
import { describeGate, whyHeld } from '../../report/holds.ts';
import { type Branch, pushesOf } from '../../store/branch.ts';
import { pinInForce } from '../../store/progress.ts';
import type { Store } from '../../store/store.ts';
import { overridden, shutGates } from '../stack/decide.ts';
import { unheld } from '../stack/gates/gate.ts';
import { stopsOn } from '../stack/stops.ts';

interface Clearance {
  /** Why the stack's drift may not be reverted now, as a sentence. */
  hold?: string;
  /** The gates that only the override passes. */
  passed: string[];
}

/**
 * The applied commit has passed the gates once, so only those that stop a started commit hold its correction. `stack` is
 * the entry at the branch's tip.
 */
export async function askGates(
  store: Store,
  branch: Branch | undefined,
  stack: Stack,
  { isOverridden = false } = {},
): Promise<Clearance> {
  const [progress = {}, interventions] = await Promise.all([
    store.progress.read(stack.name),
    store.interventions.read(stack.name),
  ]);
  // Approvers have agreed to lifting a freeze once the stack has started the commit that does so.
  const unstarted = pushesOf(branch, stack.name).filter(({ sequence }) => sequence > (progress.last?.sequence ?? 0));
  const unlifted = branch?.approvers?.[stack.cluster] ? unstarted.flatMap(({ lifted = [] }) => lifted) : [];
  const stops = await stopsOn(store, stack, [...(branch?.freezes ?? []), ...unlifted]);
  const facts = { ...unheld, ...stops, mode: stack.apply, isStarted: true, isOverridden };
  const [shut] = shutGates(facts);
  if (shut) return { hold: whyHeld(shut.reason, stack.name), passed: [] };

  const pin = pinInForce(interventions, progress);
  if (pin && !isDeepStrictEqual(pin, progress.rollback?.pin))
    return { hold: 'It is about to be rolled back, which reverts its drift too.', passed: [] };
  const { status } = (progress.rollback ?? progress.last)?.run ?? {};
  if (status === 'applying' || status === 'interrupted')
    return { hold: 'It has an unfinished apply, which reverts its drift too.', passed: [] };
  return { passed: overridden(facts).map(describeGate) };
}
