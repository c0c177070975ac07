import { approval } from './gates/approval.ts';
import { dependsOn } from './gates/depends-on.ts';
import { forcePushed } from './gates/force-pushed.ts';
import type { Gate, GateFacts, Reason } from './gates/gate.ts';
import { invalid } from './gates/invalid.ts';
import { off } from './gates/off.ts';
import { paused } from './gates/paused.ts';

/** In order. The first that is shut gives the reason that people see. */
const gates = [off, paused, invalid, forcePushed, dependsOn, approval];

/** The commits that a stack could be brought to. */
export interface Candidates<Commit> {
  /** The newest commit that touches the stack. Undefined if the stack is not on the branch. */
  newest?: Commit;
  /** An older commit that was approved or started, and is not finished. */
  unfinished?: Commit;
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
export function decide<Commit extends GateFacts>({ newest, unfinished }: Candidates<Commit>): Decision<Commit> {
  if (!newest) return { do: 'nothing' };
  const wait = firstShutGate(newest);
  if (!wait) return { do: 'apply', commit: newest };
  // A manual stack goes as far as people have asked for, however long its newest commit waits.
  const isAskedFor = newest.isApproved || newest.isStarted;
  if (newest.mode !== 'manual' || isAskedFor || !unfinished) return wait;
  return { ...(firstShutGate(unfinished) ?? { do: 'apply', commit: unfinished }), next: wait };
}

function firstShutGate<Commit extends GateFacts>(commit: Commit): Wait<Commit> | undefined {
  for (const { check, stopsStarted, ...recheck } of gates) {
    const reason = (stopsStarted || !commit.isStarted) && check(commit);
    if (reason) return { do: 'wait', commit, reason, ...recheck };
  }
  return undefined;
}
