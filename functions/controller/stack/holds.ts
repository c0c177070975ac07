import { descends } from '../../adapters/github/commits.ts';
import type { Stack } from '../../config/stacks.ts';
import type { Destruction } from '../../model/run.ts';
import type { Workspace } from '../../stacks/workspace.ts';
import { type Batch, type Branch, batchesOf, type Target, targetOf } from '../../store/branch.ts';
import { failedRun, type Hold, type Release, type StackProgress } from '../../store/progress.ts';
import type { Visit } from '../context.ts';
import { errorsInDependsOn } from './depends-on.ts';

/** What the service knows of one stack before it opens the repository. */
export interface Situation {
  name: string;
  branch: Branch | undefined;
  progress: StackProgress;
  release: Release | undefined;
}

/** A stack as one commit declares it. */
export interface Opened {
  workspace: Workspace;
  stack: Stack;
}

/** What keeps a commit from being started now, apart from a manual stack's command. */
export async function holdOn(
  visit: Visit,
  situation: Situation,
  { workspace, stack }: Opened,
  target: Target,
): Promise<Hold | undefined> {
  const { progress, release, branch } = situation;
  if (stack.apply === 'off') return { status: 'off' };
  const pause = await visit.store.pauses.read(stack.name);
  if (pause) return { status: 'paused', pause };
  // What was started is carried through.
  if (progress.last?.serial === target.serial) return undefined;

  const errors = errorsInDependsOn(workspace, stack.name);
  if (errors.length > 0) return { status: 'failed', run: failedRun(target.commit, target.serial, errors) };
  const from = progress.last?.commit;
  if (from && release?.serial !== target.serial && !(await descends(visit.repo, { from, to: target.commit })))
    return { status: 'rewritten' };
  const behind = await Promise.all(
    stack.dependsOn.map(async (name) => ((await hasReached(visit, branch, name, target)) ? [] : name)),
  );
  return behind.flat().length > 0 ? { status: 'waiting', on: behind.flat() } : undefined;
}

/** Whether a stack is applied and healthy at a commit. It is, too, where nothing has touched it since it was. */
async function hasReached(
  { store }: Visit,
  branch: Branch | undefined,
  name: string,
  { serial }: Target,
): Promise<boolean> {
  const { finished, last } = (await store.progress.read(name)) ?? {};
  const needed = batchesOf(branch, name).findLast((batch) => batch.serial <= serial) ?? targetOf(branch, name);
  if (!finished || !needed || finished.serial < needed.serial) return false;
  return last?.serial !== finished.serial || last.run.health !== 'unhealthy';
}

/** The batches up to `target` that the stack has not finished. */
function openBatches({ name, branch, progress }: Situation, target: Target): Batch[] {
  return batchesOf(branch, name).filter(
    ({ serial }) => serial > (progress.finished?.serial ?? 0) && serial <= target.serial,
  );
}

export function openMerges(situation: Situation, target: Target) {
  return openBatches(situation, target).flatMap(({ merges }) =>
    merges.filter(({ stacks }) => stacks.includes(situation.name)),
  );
}

/** What the open merges' last plans showed before they were merged, and what a person has released since. */
export async function approvalsFor({ store }: Visit, situation: Situation, target: Target): Promise<Destruction[]> {
  const { name, release, progress } = situation;
  const pulls = openMerges(situation, target).flatMap(({ pull }) => pull ?? []);
  const shown = await Promise.all(
    pulls.map(async ({ number, head, mergedAt }) => {
      const { shown } = (await store.pulls.read(String(number))) ?? {};
      return shown?.head === head
        ? shown.destructions.filter(({ stack, at }) => stack === name && Date.parse(at) <= Date.parse(mergedAt))
        : [];
    }),
  );
  // A release is spent once a later commit is finished.
  const isReleaseOpen =
    release && (release.serial > (progress.finished?.serial ?? 0) || release.serial === target.serial);
  return [...shown.flat(), ...(isReleaseOpen ? release.destructions : [])];
}
