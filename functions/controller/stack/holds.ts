import type { Stack } from '../../config/stacks.ts';
import type { DestructiveChange } from '../../model/run.ts';
import type { Workspace } from '../../stacks/workspace.ts';
import { type Branch, type Push, type PushRef, pushesOf, targetOf } from '../../store/branch.ts';
import { type Approval, failedRun, type Hold, type StackProgress } from '../../store/progress.ts';
import type { JobContext } from '../context.ts';
import { errorsInDependsOn } from './depends-on.ts';

/** What the service knows of one stack before it opens the repository. */
export interface Situation {
  name: string;
  branch: Branch | undefined;
  progress: StackProgress;
  approval: Approval | undefined;
}

/** A stack as one commit declares it. */
export interface Opened {
  workspace: Workspace;
  stack: Stack;
}

/** What keeps a commit from being started now, apart from a manual stack's command. */
export async function holdOn(
  context: JobContext,
  situation: Situation,
  { workspace, stack }: Opened,
  target: PushRef,
): Promise<Hold | undefined> {
  const { progress, approval, branch } = situation;
  if (stack.apply === 'off') return { status: 'off' };
  const pause = await context.store.pauses.read(stack.name);
  if (pause) return { status: 'paused', pause };
  // What was started is carried through.
  if (progress.last?.sequence === target.sequence) return undefined;

  const errors = errorsInDependsOn(workspace, stack.name);
  if (errors.length > 0) return { status: 'failed', run: failedRun(target.commit, target.sequence, errors) };
  const from = progress.last?.commit;
  if (from && approval?.sequence !== target.sequence && !(await context.repo.descends({ from, to: target.commit })))
    return { status: 'rewritten' };
  const behind = await Promise.all(
    stack.dependsOn.map(async (name) => ((await hasReached(context, branch, name, target)) ? [] : name)),
  );
  return behind.flat().length > 0 ? { status: 'waiting', on: behind.flat() } : undefined;
}

/** Whether a stack is applied and healthy at a commit. It is, too, where nothing has touched it since it was. */
async function hasReached(
  { store }: JobContext,
  branch: Branch | undefined,
  name: string,
  { sequence }: PushRef,
): Promise<boolean> {
  const { finished, last } = (await store.progress.read(name)) ?? {};
  const needed = pushesOf(branch, name).findLast((push) => push.sequence <= sequence) ?? targetOf(branch, name);
  if (!finished || !needed || finished.sequence < needed.sequence) return false;
  return last?.sequence !== finished.sequence || last.run.health !== 'unhealthy';
}

/** The batches up to `target` that the stack has not finished. */
function openPushes({ name, branch, progress }: Situation, target: PushRef): Push[] {
  return pushesOf(branch, name).filter(
    ({ sequence }) => sequence > (progress.finished?.sequence ?? 0) && sequence <= target.sequence,
  );
}

export function openMerges(situation: Situation, target: PushRef) {
  return openPushes(situation, target).flatMap(({ merges }) =>
    merges.filter(({ stacks }) => stacks.includes(situation.name)),
  );
}

/** What the open merges' last plans showed before they were merged, and what a person has released since. */
export async function approvalsFor(
  { store }: JobContext,
  situation: Situation,
  target: PushRef,
): Promise<DestructiveChange[]> {
  const { name, approval, progress } = situation;
  const pulls = openMerges(situation, target).flatMap(({ pull }) => pull ?? []);
  const shown = await Promise.all(
    pulls.map(async ({ number, head, mergedAt }) => {
      const { shown } = (await store.pulls.read(String(number))) ?? {};
      return shown?.head === head
        ? shown.destructiveChanges.filter(({ stack, at }) => stack === name && Date.parse(at) <= Date.parse(mergedAt))
        : [];
    }),
  );
  // A release is spent once a later commit is finished.
  const isApprovalOpen =
    approval && (approval.sequence > (progress.finished?.sequence ?? 0) || approval.sequence === target.sequence);
  return [...shown.flat(), ...(isApprovalOpen ? approval.destructiveChanges : [])];
}
