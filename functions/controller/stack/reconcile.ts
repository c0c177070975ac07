import { isDeepStrictEqual } from 'node:util';
import type { Stack } from '../../config/stacks.ts';
import type { Workspace } from '../../stacks/workspace.ts';
import { type Batch, batchesOf, type Target, targetOf } from '../../store/branch.ts';
import { type Hold, isLastSuperseded, positionOf, type StackProgress, supersededBy } from '../../store/progress.ts';
import { catchUp } from '../branch/reconcile.ts';
import { type Next, type Visit, wake, wakeStacks } from '../context.ts';
import { planningSignal, revisionAt, withUnsettled, workspaceOf } from '../revisions.ts';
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
export async function advanceStack(visit: Visit, name: string): Promise<Next> {
  await catchUp(visit);
  const job = await openStackJob(visit, name);
  const target = targetOf(job.branch, name);
  if (!target) return undefined;
  await noteRepeatedFailure(visit, job, target);
  const opened = await open(visit, name, target);
  if (!opened) return undefined;

  const asked = opened.stack.apply === 'manual' ? lastAskedFor(job) : target;
  if (asked?.serial === target.serial) return start(visit, job, opened, target);

  const next = asked && (await carryThrough(visit, job, asked));
  // Whatever holds the earlier commit is the news, and the newer one is not offered yet.
  if (asked && job.progress.next?.serial === asked.serial) return next;
  const hold = await holdOn(visit, { ...job, release: { ...target, destructions: [] } }, opened, target);
  const waiting = await wait(visit, job, target, hold ?? (await manualHold(visit, job, opened, target)));
  return next ?? waiting;
}

/** A manual stack goes as far as the newest commit that a person asked for. */
function lastAskedFor({ release, progress }: StackJob): Target | undefined {
  if ((release?.serial ?? 0) > (progress.last?.serial ?? 0)) return release;
  return isLastSuperseded(progress) ? undefined : progress.last;
}

async function carryThrough(visit: Visit, job: StackJob, asked: Target): Promise<Next> {
  const isFinished = asked.serial === job.progress.finished?.serial;
  if (isFinished && !(await visit.store.states.read(job.name))?.pending.length) return undefined;
  const opened = await open(visit, job.name, asked);
  return opened && start(visit, job, opened, asked);
}

async function openStackJob(visit: Visit, name: string): Promise<StackJob> {
  const { store } = visit;
  // Progress is read before the branch. So a worker that froze with an old commit cannot note it as started.
  const draft = await store.progress.edit(name, {});
  const [branch, release] = await Promise.all([store.branch.read(), store.releases.read(name)]);
  const batches = batchesOf(branch, name);
  const tell = (moved: Batch[]) =>
    wake(
      visit,
      moved.flatMap((batch) =>
        reportsOf({ ...batch, merges: batch.merges.filter(({ stacks }) => stacks.includes(name)) }),
      ),
    );
  if (visit.isRepeat) {
    // At once, because a try that ends on a rate limit or a busy lease leaves no sign of the one that failed.
    const { last, finished } = draft.content;
    const toldUpTo = Math.min(last?.after ?? 0, finished?.serial ?? 0);
    await tell(batches.filter(({ serial }) => serial > toldUpTo).slice(-mostReportsRepeated));
  }

  const job: StackJob = {
    name,
    branch,
    release,
    progress: draft.content,
    async note(changes) {
      await draft.save(changes);
      const moved = batches.filter((batch) => hasMoved(batch, job.progress, draft.content));
      job.progress = draft.content;
      await tell(moved);
    },
  };
  return job;
}

function hasMoved({ serial }: Target, before: StackProgress, after: StackProgress): boolean {
  const at = (progress: StackProgress) => positionOf(progress, serial, { stack: '', cluster: '' });
  const [was, is] = [at(before), at(after)];
  // What an earlier run applied keeps that run's report, whatever later runs do.
  const isPast = was.progress.status === 'applied' && is.progress.status === 'applied' && !is.target;
  return !isPast && !isDeepStrictEqual(was, is);
}

async function open(visit: Visit, name: string, { commit }: Target): Promise<Opened | undefined> {
  const workspace = workspaceOf(visit, await revisionAt(visit, commit));
  const stack = workspace.find(name);
  return stack && { workspace, stack };
}

async function start(visit: Visit, job: StackJob, { workspace, stack }: Opened, target: Target): Promise<Next> {
  const hold = await holdOn(visit, job, { workspace, stack }, target);
  // Nobody goes back to an unfinished run, so its reports end here. Those of a paused stack show the pause.
  const superseded = hold?.status === 'paused' ? job.progress.superseded : supersededBy(job.progress, target);
  if (hold) return wait(visit, job, target, hold, superseded);
  const finishedBefore = job.progress.finished?.serial;
  const next = await applyCommit(visit, job, workspace, stack, target);
  if (job.progress.finished?.serial !== finishedBefore) await wakeDependents(visit, workspace, stack);
  return next;
}

async function wait(
  { store }: Visit,
  job: StackJob,
  { serial, commit }: Target,
  hold: Hold,
  superseded = job.progress.superseded,
): Promise<Next> {
  await job.note({ next: { serial, commit, hold }, superseded });
  if (hold.status === 'off') return undefined;
  const at = store.clock() + (hold.status === 'waiting' ? lookAgainMs.waiting : lookAgainMs.forPerson);
  return hold.status === 'manual' ? { at, settled: true } : { at };
}

async function manualHold(visit: Visit, job: StackJob, { workspace, stack }: Opened, target: Target): Promise<Hold> {
  const changing = withUnsettled(visit, workspace, []);
  const describeChanging = (stacks: Stack[]) => describeOnce(workspace, target.commit, stacks);
  const plan = await workspace.planOne(stack, { changing, describeChanging, signal: planningSignal(visit) });
  const pulls = openMerges(job, target).flatMap(({ pull }) => pull?.number ?? []);
  return {
    status: 'manual',
    commit: target.commit,
    pulls,
    plan: { ...plan, changes: plan.changes.filter(({ action }) => action !== 'unchanged') },
  };
}

async function wakeDependents(visit: Visit, { stacks }: Workspace, { name }: Stack): Promise<void> {
  const dependents = stacks.filter(({ dependsOn }) => dependsOn.includes(name));
  if (dependents.length === 0) return;
  const unsettled = await visit.store.agenda.unsettledStacks();
  await wakeStacks(
    visit,
    dependents.map(({ name }) => name).filter((each) => unsettled.has(each)),
  );
}
