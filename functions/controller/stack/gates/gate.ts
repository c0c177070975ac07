import type { Stack } from '../../../config/stacks.ts';
import type { Problem } from '../../../model/errors.ts';
import type { Pause } from '../../../model/plan.ts';
import type { Hold } from '../../../model/run.ts';

/** What the gates know about one commit of one stack. */
export interface GateFacts {
  mode: Stack['apply'];
  pause?: Pause;
  /** A run of this commit has begun. */
  isStarted: boolean;
  /** A person has approved this commit. */
  isApproved: boolean;
  /** What is wrong with the stack's entry in lockstep.yaml. */
  errors: Problem[];
  /** The commit does not descend from the last one that was started. */
  isForcePushed: boolean;
  /** The stacks of `dependsOn` that are not yet applied and healthy at this commit. */
  waitingFor: string[];
}

/** Why a gate is shut. It is a hold, less what takes I/O to add. */
export type Reason =
  Exclude<Hold, { status: 'failed' | 'manual' }> | { status: 'failed'; errors: Problem[] } | { status: 'manual' };

export interface Gate {
  /** Gives a reason if the gate is shut. */
  check(facts: GateFacts): Reason | undefined;
  /** Without this, a commit that was started is carried through. */
  stopsStarted?: true;
  /** When to check again. Whatever opens a gate requeues the stack, so this only makes up for a lost requeue. */
  recheckMs?: number;
  /** Waiting at this gate is normal, so it raises no alarm however long it takes. */
  inSync?: true;
}

export const daily = 24 * 3600_000;
