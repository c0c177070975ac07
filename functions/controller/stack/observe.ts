import type { Freeze } from '../../config/freezes.ts';
import { approversOf } from '../../config/operator.ts';
import type { Stack } from '../../config/stacks.ts';
import { InputError } from '../../model/errors.ts';
import type { Pin, PushRef } from '../../model/run.ts';
import { errorsInDependsOn } from '../../stacks/depends-on.ts';
import type { Workspace } from '../../stacks/workspace.ts';
import type { Branch, Push } from '../../store/branch.ts';
import { pushesOf } from '../../store/branch.ts';
import type { Approval, Interventions, StackProgress } from '../../store/progress.ts';
import { pinInForce } from '../../store/progress.ts';
import type { Store } from '../../store/store.ts';
import type { Using } from '../context.ts';
import type { Revision } from '../revisions.ts';
import { checkApprovers, freezesAt } from './approvers.ts';
import type { Candidates } from './decide.ts';
import type { GateFacts } from './gates/gate.ts';
import { unheld } from './gates/gate.ts';
import { isLastSuperseded } from './progress.ts';
import { isAsRolledBack, unreachedPin } from './rollback.ts';
import { resumerOfOldOwner, stopsOn, stopsOnOldOwners } from './stops.ts';
import { descends, type StoredStack } from './stored.ts';

/** One commit of a stack, with what the gates ask about it. */
export interface Candidate extends PushRef, GateFacts {
  stack: Stack;
  workspace: Workspace;
  /** The approvers whose reviews and merges cover it. */
  approvedBy: string[];
  /** All that can hold it, or the stacks that it adopts from. */
  freezes: Freeze[];
  /** Who ended the pause of a stack that it waited to adopt from. */
  resumedBy?: string;
  /** Present if to apply it is a rollback. */
  rollback?: Pin;
}

type Context = Using<'repo' | 'store' | 'settings' | 'revisions'>;

export async function observe(
  context: Context,
  stored: StoredStack,
  newestPush: PushRef,
): Promise<Candidates<Candidate>> {
  const { store, settings, revisions } = context;
  const revision = await revisions.at(newestPush.commit);
  // The file was valid when it was pushed, so only an upgrade of Lockstep leads here. That must not pass in silence.
  if (revision.errors.length > 0) throw new InputError(revision.errors);
  const newest = await candidateAt(context, stored, newestPush, revision);
  if (!newest) return {};

  const waitsForPeople = newest.mode === 'manual' || approversOf(settings, newest.stack.cluster) !== undefined;
  const earlier = waitsForPeople || stored.approval?.override ? await unfinishedPush(store, stored) : undefined;
  const isAskedFor = earlier && (waitsForPeople || earlier.sequence === stored.approval?.sequence);
  const unfinished =
    isAskedFor && earlier.sequence < newestPush.sequence
      ? await candidateAt(context, stored, earlier, await revisions.find(earlier.commit))
      : undefined;
  return { newest, unfinished, rollback: await rollbackOf(context, stored, newest) };
}

async function unfinishedPush(store: Store, { name, approval, progress }: StoredStack): Promise<PushRef | undefined> {
  const { last, finished } = progress.current;
  if ((approval?.sequence ?? 0) > (last?.sequence ?? 0)) return approval;
  if (!last || last.isUndone || isLastSuperseded(progress.current)) return undefined;
  return last.sequence !== finished?.sequence || (await store.states.read(name))?.pending.length ? last : undefined;
}

async function candidateAt(
  context: Context,
  stored: StoredStack,
  { sequence, commit }: PushRef,
  revision: Revision | undefined,
): Promise<Candidate | undefined> {
  const { repo, store } = context;
  const { name, branch, progress, approval, interventions } = stored;
  const stack = revision?.workspace.find(name);
  if (!revision || !stack) return undefined;
  const { workspace } = revision;
  const { last, finished, next, beforeNext } = progress.current;
  const isStarted = last?.sequence === sequence;
  const isApproved = approval?.sequence === sequence;
  const hold = [next, beforeNext].find((held) => held?.sequence === sequence)?.hold;
  const freezes = await freezesAt(context, stored, stack, { sequence, commit });
  const pin = pinInForce(interventions, progress.current);
  const [stops, oldOwners, isPinned, approved, followsLast, waitingFor] = await Promise.all([
    stopsOn(store, stack, freezes),
    stopsOnOldOwners(store, stack, hold && 'of' in hold && hold.of ? [hold.of] : [], freezes),
    pin && (sequence <= pin.over.sequence || isAsRolledBack(context, pin, { workspace, stack })),
    isStarted || stack.apply === 'off'
      ? { approvedBy: [] }
      : checkApprovers(context, stored, stack, { sequence, commit }),
    !last || isStarted || descends(repo, branch, { from: last.commit, to: commit }),
    unreached(store, branch, stack.dependsOn, sequence),
  ]);
  // A finished commit is applied again after a resume, and neither its start nor its override covers that.
  const isAskedAgain = isStarted && finished?.sequence === sequence && (freezes.length > 0 || approval?.override);
  const isDone = isAskedAgain && !(await store.states.read(name))?.pending.length;
  const isGoingOn = isStarted && !last.isUndone && !isDone;
  const isUsedUp = isDone || (isStarted && last.isUndone && isOlder(approval?.override, interventions?.resumed));
  return {
    sequence,
    commit,
    stack,
    workspace,
    mode: stack.apply,
    ...stops,
    ...approved,
    freezes,
    resumedBy: await resumerOfOldOwner(store, hold),
    oldOwners,
    pin: isPinned ? pin : undefined,
    isStarted,
    isUnderWay: isGoingOn && !hold && last.run.status !== 'failed' && last.run.status !== 'held',
    isApproved,
    isOverridden: isApproved && approval.override !== undefined && !isUsedUp,
    errors: errorsInDependsOn(workspace, name),
    isForcePushed: !followsLast,
    waitingFor,
  };
}

function isOlder(override: Approval['override'], resumed: Interventions['resumed']): boolean {
  return !override?.at || !resumed || Date.parse(override.at) < Date.parse(resumed.at);
}

/** The stack has passed the gates with this commit before, so only `apply: off` and a pause hold a rollback. */
async function rollbackOf(context: Context, stored: StoredStack, newest: Candidate): Promise<Candidate | undefined> {
  const pin = await unreachedPin(context.store, stored);
  if (!pin) return undefined;
  const { sequence, commit } = pin;
  const { workspace } = await context.revisions.at(commit);
  const stack = workspace.find(stored.name);
  if (!stack) throw new InputError(`The commit ${commit.slice(0, 7)} has no stack ${stored.name} to roll back to.`);
  const facts = { ...unheld, mode: newest.mode, pause: newest.pause, isStarted: true };
  return { ...facts, sequence, commit, stack, workspace, approvedBy: [], freezes: [], rollback: pin };
}

/** Those of the stacks that are not yet applied and healthy at a push. */
export async function unreached(store: Store, branch: Branch | undefined, stacks: string[], sequence: number) {
  const check = async (stack: string) =>
    hasReached(await store.progress.read(stack), pushesOf(branch, stack), sequence) ? [] : [stack];
  return (await Promise.all(stacks.map(check))).flat();
}

/** Whether a stack is applied and healthy at a push. It also is if nothing has touched it since it last was. */
function hasReached({ finished, last }: StackProgress = {}, pushes: Push[], sequence: number): boolean {
  const needed = pushes.findLast((push) => push.sequence <= sequence) ?? pushes.at(-1);
  if (!finished || !needed || finished.sequence < needed.sequence) return false;
  return last?.sequence !== finished.sequence || (last.run.health !== 'unhealthy' && !last.run.suspended);
}
