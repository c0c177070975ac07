import { isDeepStrictEqual } from 'node:util';
import type { Stack } from '../../config/stacks.ts';
import type { Workspace } from '../../stacks/workspace.ts';
import { type Push, type PushRef, pushesOf, targetOf } from '../../store/branch.ts';
import { type Hold, isLastSuperseded, positionOf, type StackProgress, supersededBy } from '../../store/progress.ts';
import { catchUp } from '../branch/reconcile.ts';
import { type JobContext, type Next, requeue, requeueStacks } from '../context.ts';
import { planningSignal, revisionAt, withOutOfSync, workspaceOf } from '../revisions.ts';
import { applyCommit } from './apply.ts';
import { describeOnce } from './declared-objects.ts';
import { holdOn, type Opened, openMerges, type Situation } from './holds.ts';
import { noteRepeatedFailure } from './repeated-failure.ts';
import { reportsOf } from './status.ts';

// A command or a finished dependency wakes a stack at once. These only make up for a wake that was lost.
const lookAgainMs = { waiting: 5 * 60_000, forPerson: 24 * 3600_000 };
const mostReportsRepeated = 10;

export interface StackJob extends Situation {
  /** Saves, unless another worker has done so since this one read, and tells whatever reports a change. */
  note(changes: Partial<StackProgress>): Promise<void>;
}

/** Brings one stack to the newest commit that touches it, or says why not. */
export async function advanceStack(context: JobContext, name: string): Promise<Next> {
  await catchUp(context);
  const job = await openStackJob(context, name);
  const target = targetOf(job.branch, name);
  if (!target) return undefined;
  await noteRepeatedFailure(context, job, target);
  const opened = await open(context, name, target);
  if (!opened) return undefined;

  const asked = opened.stack.apply === 'manual' ? lastAskedFor(job) : target;
  if (asked?.sequence === target.sequence) return start(context, job, opened, target);

  const next = asked && (await carryThrough(context, job, asked));
  // Whatever holds the earlier commit is the news, and the newer one is not offered yet.
  if (asked && job.progress.next?.sequence === asked.sequence) return next;
  const hold = await holdOn(context, { ...job, approval: { ...target, destructiveChanges: [] } }, opened, target);
  const waiting = await wait(context, job, target, hold ?? (await manualHold(context, job, opened, target)));
  return next ?? waiting;
}

/** A manual stack goes as far as the newest commit that a person asked for. */
function lastAskedFor({ approval, progress }: StackJob): PushRef | undefined {
  if ((approval?.sequence ?? 0) > (progress.last?.sequence ?? 0)) return approval;
  return isLastSuperseded(progress) ? undefined : progress.last;
}

async function carryThrough(context: JobContext, job: StackJob, asked: PushRef): Promise<Next> {
  const isFinished = asked.sequence === job.progress.finished?.sequence;
  if (isFinished && !(await context.store.states.read(job.name))?.pending.length) return undefined;
  const opened = await open(context, job.name, asked);
  return opened && start(context, job, opened, asked);
}

async function openStackJob(context: JobContext, name: string): Promise<StackJob> {
  const { store } = context;
  // Progress is read before the branch. So a worker that froze with an old commit cannot note it as started.
  const draft = await store.progress.edit(name, {});
  const [branch, approval] = await Promise.all([store.branch.read(), store.approvals.read(name)]);
  const pushes = pushesOf(branch, name);
  const tell = (moved: Push[]) =>
    requeue(
      context,
      moved.flatMap((push) =>
        reportsOf({ ...push, merges: push.merges.filter(({ stacks }) => stacks.includes(name)) }),
      ),
    );
  if (context.isRepeat) {
    // At once, because a try that ends on a rate limit or a busy lease leaves no sign of the one that failed.
    const { last, finished } = draft.content;
    const toldUpTo = Math.min(last?.after ?? 0, finished?.sequence ?? 0);
    await tell(pushes.filter(({ sequence }) => sequence > toldUpTo).slice(-mostReportsRepeated));
  }

  const job: StackJob = {
    name,
    branch,
    approval,
    progress: draft.content,
    async note(changes) {
      await draft.save(changes);
      const moved = pushes.filter((push) => hasMoved(push, job.progress, draft.content));
      job.progress = draft.content;
      await tell(moved);
    },
  };
  return job;
}

function hasMoved({ sequence }: PushRef, before: StackProgress, after: StackProgress): boolean {
  const at = (progress: StackProgress) => positionOf(progress, sequence, { stack: '', cluster: '' });
  const [was, is] = [at(before), at(after)];
  // What an earlier run applied keeps that run's report, whatever later runs do.
  const isPast = was.progress.status === 'applied' && is.progress.status === 'applied' && !is.target;
  return !isPast && !isDeepStrictEqual(was, is);
}

async function open(context: JobContext, name: string, { commit }: PushRef): Promise<Opened | undefined> {
  const workspace = workspaceOf(context, await revisionAt(context, commit));
  const stack = workspace.find(name);
  return stack && { workspace, stack };
}

async function start(context: JobContext, job: StackJob, { workspace, stack }: Opened, target: PushRef): Promise<Next> {
  const hold = await holdOn(context, job, { workspace, stack }, target);
  // Nobody goes back to an unfinished run, so its reports end here. Those of a paused stack show the pause.
  const superseded = hold?.status === 'paused' ? job.progress.superseded : supersededBy(job.progress, target);
  if (hold) return wait(context, job, target, hold, superseded);
  const finishedBefore = job.progress.finished?.sequence;
  const next = await applyCommit(context, job, workspace, stack, target);
  if (job.progress.finished?.sequence !== finishedBefore) await requeueDependents(context, workspace, stack);
  return next;
}

async function wait(
  { store }: JobContext,
  job: StackJob,
  { sequence, commit }: PushRef,
  hold: Hold,
  superseded = job.progress.superseded,
): Promise<Next> {
  await job.note({ next: { sequence, commit, hold }, superseded });
  if (hold.status === 'off') return undefined;
  const at = store.clock.now() + (hold.status === 'waiting' ? lookAgainMs.waiting : lookAgainMs.forPerson);
  return hold.status === 'manual' ? { at, settled: true } : { at };
}

async function manualHold(
  context: JobContext,
  job: StackJob,
  { workspace, stack }: Opened,
  target: PushRef,
): Promise<Hold> {
  const outOfSync = withOutOfSync(context, workspace, []);
  const describeOutOfSync = (stacks: Stack[]) => describeOnce(workspace, target.commit, stacks);
  const plan = await workspace.planOne(stack, { outOfSync, describeOutOfSync, signal: planningSignal(context) });
  const pulls = openMerges(job, target).flatMap(({ pull }) => pull?.number ?? []);
  return {
    status: 'manual',
    commit: target.commit,
    pulls,
    plan: { ...plan, changes: plan.changes.filter(({ action }) => action !== 'unchanged') },
  };
}

async function requeueDependents(context: JobContext, { stacks }: Workspace, { name }: Stack): Promise<void> {
  const dependents = stacks.filter(({ dependsOn }) => dependsOn.includes(name));
  if (dependents.length === 0) return;
  const unsettled = await context.store.schedule.outOfSyncStacks();
  await requeueStacks(
    context,
    dependents.map(({ name }) => name).filter((each) => unsettled.has(each)),
  );
}
