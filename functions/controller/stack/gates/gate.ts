import type { Stack } from '../../../config/stacks.ts';
import type { Problem } from '../../../model/errors.ts';
import type { Pause } from '../../../model/plan.ts';
import type { Pin, Reason } from '../../../model/run.ts';
import type { ActiveFreeze } from '../../../stacks/freezes.ts';

/** What holds a stack whatever the commit. It follows the stack's objects to any stack that would adopt them. */
export interface Stops {
  pause?: Pause;
  freeze?: ActiveFreeze;
}

/** What the gates know about one commit of one stack. */
export interface GateFacts extends Stops {
  mode: Stack['apply'];
  /** The stacks that it would adopt objects from. Only a plan tells, so the gates are asked again after it. */
  oldOwners?: (Stops & { name: string })[];
  /** The pin, if it holds this commit back. */
  pin?: Pin;
  /** A run of this commit has begun. */
  isStarted: boolean;
  /** That run has not failed or been held since, so to stop it would leave the stack half applied. */
  isUnderWay?: boolean;
  /** A person has approved this commit. */
  isApproved: boolean;
  /** A person has overridden the gates for this commit. */
  isOverridden?: boolean;
  /** Present if the cluster has approvers, and the commit carries a merge that none of them has approved. */
  unapproved?: { approvers: string[]; unreadTeams?: string[] };
  /** What is wrong with the stack's entry in lockstep.yaml. */
  errors: Problem[];
  /** The commit does not descend from the last one that was started. */
  isForcePushed: boolean;
  /** The stacks of `dependsOn` that are not yet applied and healthy at this commit. */
  waitingFor: string[];
}

export interface Gate {
  /** Gives a reason if the gate is shut. */
  check(facts: GateFacts): Reason | undefined;
  /** Without this, a commit that was started is carried through. */
  stopsStarted?: true;
  /** An override passes it. */
  isOverridable?: true;
  /** When to check again. Whatever opens a gate requeues the stack, so this only makes up for a lost requeue. */
  recheckMs?: number;
  /** Waiting at this gate is normal, so it raises no alarm however long it takes. */
  inSync?: true;
}

export const daily = 24 * 3600_000;

/** The facts of a commit that nothing holds. */
export const unheld = { isStarted: false, isApproved: false, errors: [], isForcePushed: false, waitingFor: [] };
