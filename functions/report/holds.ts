import type { StackPlan } from '../model/plan.ts';
import type { Reason } from '../model/run.ts';
import { few, time } from './text.ts';

/** The gate's name, as JSON gives it. */
const gateNames: Record<Reason['status'], string> = {
  off: 'off',
  paused: 'pause',
  pinned: 'pin',
  frozen: 'freeze',
  failed: 'invalid',
  rewritten: 'force-push',
  waiting: 'dependsOn',
  unapproved: 'approvers',
  manual: 'manual',
};

/** For history, as in "freeze (holidays)". */
export function describeGate(reason: Reason): string {
  const detail = reason.status === 'frozen' ? reason.reason : reason.status === 'waiting' && reason.on.join(', ');
  return detail ? `${gateNames[reason.status]} (${detail})` : gateNames[reason.status];
}

/** Why a gate would hold a stack that is planned, in plain text. */
export function describeHold(reason: Reason, stack: string): { gate: string; reason: string } {
  return { gate: gateNames[reason.status], reason: whyHeld(reason, stack) };
}

export function whyHeld(reason: Reason, stack: string): string {
  switch (reason.status) {
    case 'off':
      return 'It has `apply: off`, so it is only planned.';
    case 'paused': {
      const { by, at, until, reason: why } = reason.pause;
      const end = until ? `until ${time(until)}` : `until someone resumes ${reason.of ?? stack}`;
      const subject = reason.of ? `It would adopt objects from ${reason.of}, which` : 'It';
      return `${subject} is paused ${end}. ${by} paused it at ${time(at)}: ${why}`;
    }
    case 'pinned':
      return `${reason.pin.by} rolled it back to ${reason.pin.commit.slice(0, 7)}. It stays there until a commit changes its objects, or someone resumes it.`;
    case 'frozen': {
      const subject = reason.of ? `It would adopt objects from ${reason.of}, which` : 'It';
      return `${subject} is frozen until ${time(reason.until)}: ${reason.reason}`;
    }
    case 'failed':
      return 'Its entry in lockstep.yaml has errors.';
    case 'rewritten':
      return 'The branch was force-pushed, so it waits for an approval.';
    case 'waiting':
      return `It depends on ${few(reason.on, 10, String)}, which must be applied and healthy first.`;
    case 'unapproved':
      return `Its cluster has approvers: ${few(reason.approvers, 10, (name) => `\`${name}\``)}. One of them must approve the last commit of each pull request or merge it, or else give the apply command after the merge.`;
    case 'manual':
      return 'It has `apply: manual`, so after the merge it waits for the apply command.';
  }
}

/** A stack's own pause has a line of its own in every report. */
export function holdsBesidesPause({ holds = [], pause }: Pick<StackPlan, 'holds' | 'pause'>) {
  return holds.filter(({ gate }) => gate !== gateNames.paused || !pause);
}
