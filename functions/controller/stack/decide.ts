import type { Reason } from '../../model/run.ts';
import { approval } from './gates/approval.ts';
import { approvers } from './gates/approvers.ts';
import { dependsOn } from './gates/depends-on.ts';
import { forcePushed } from './gates/force-pushed.ts';
import { frozen } from './gates/frozen.ts';
import type { Gate, GateFacts } from './gates/gate.ts';
import { invalid } from './gates/invalid.ts';
import { off } from './gates/off.ts';
import { paused } from './gates/paused.ts';
import { pinned } from './gates/pinned.ts';

/** In order. The first that is shut gives the reason that people see. */
const gates = [off, paused, pinned, frozen, invalid, forcePushed, dependsOn, approvers, approval];

/** The commits that a stack could be brought to. */
export interface Candidates<Commit> {
  /** The newest commit that touches the stack. Undefined if the stack is not on the branch. */
  newest?: Commit;
  /** An older commit that a person asked for, and that is not finished. */
  unfinished?: Commit;
  /** The commit that the stack is pinned to, until the stack has reached it. */
  rollback?: Commit;
}

export interface Wait<Commit> extends Pick<Gate, 'recheckMs' | 'inSync'> {
  do: 'wait';
  commit: Commit;
  reason: Reason;
}

export type Decision<Commit> =
  /** `next` is what holds the newest commit, if that is another one. */
  (({ do: 'apply'; commit: Commit } | Wait<Commit>) & { next?: Wait<Commit> }) | { do: 'nothing' };

/** The one place that says whether a stack is applied. The service and the CLI both ask it. */
export function decide<Commit extends GateFacts>(candidates: Candidates<Commit>): Decision<Commit> {
  const { newest, rollback } = candidates;
  if (!newest) return { do: 'nothing' };
  const [wait] = shutGates(newest);
  if (!wait) return { do: 'apply', commit: newest };

  if (wait.reason.status === 'off') return wait;

  // A stack goes as far as people have asked for, however long its newest commit waits.
  const unfinished = newest.isApproved || newest.isStarted ? undefined : candidates.unfinished;
  const open = [unfinished, rollback].find((commit) => commit && shutGates(commit).length === 0);
  if (open) return { do: 'apply', commit: open, next: wait };
  const [earlier] = unfinished ? shutGates(unfinished) : [];
  return earlier ? { ...earlier, next: wait } : wait;
}

/** Every gate that holds a commit, in order. */
export function shutGates<Commit extends GateFacts>(commit: Commit): Wait<Commit>[] {
  return gates.flatMap(({ check, stopsStarted, isOverridable, ...recheck }): Wait<Commit>[] => {
    const isAsked = (stopsStarted || !commit.isStarted) && !(isOverridable && commit.isOverridden);
    const reason = isAsked && check(commit);
    return reason ? [{ do: 'wait', commit, reason, ...recheck }] : [];
  });
}

/** What would hold a commit, but for its override. */
export function overridden(commit: GateFacts): Reason[] {
  const reasonsOf = (facts: GateFacts) => shutGates(facts).map(({ reason }) => reason);
  const left = reasonsOf(commit).map(({ status }) => status);
  return reasonsOf({ ...commit, isOverridden: false }).filter(({ status }) => !left.includes(status));
}
