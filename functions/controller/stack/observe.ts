import pMap from 'p-map';
import type { Stack } from '../../config/stacks.ts';
import { InputError } from '../../model/errors.ts';
import type { PushRef } from '../../model/run.ts';
import type { Repository } from '../../ports/forge.ts';
import { errorsInDependsOn } from '../../stacks/depends-on.ts';
import type { Workspace } from '../../stacks/workspace.ts';
import type { Branch, Merge, Push } from '../../store/branch.ts';
import { dashboardKeys, namesIn, pushesOf } from '../../store/branch.ts';
import type { Approval, StackProgress } from '../../store/progress.ts';
import type { Store } from '../../store/store.ts';
import type { Using } from '../context.ts';
import type { Revision } from '../revisions.ts';
import type { Candidates } from './decide.ts';
import type { GateFacts } from './gates/gate.ts';
import { isLastSuperseded, ProgressRecord } from './progress.ts';

// Each costs a call to GitHub, and a manual stack can be far behind.
const mostPushesChecked = 50;

/** What the store says about one stack. */
export interface StoredStack {
  name: string;
  branch: Branch | undefined;
  progress: ProgressRecord;
  approval: Approval | undefined;
}

/** One commit of a stack, with what the gates ask about it. */
export interface Candidate extends PushRef, GateFacts {
  stack: Stack;
  workspace: Workspace;
}

type Context = Using<'repo' | 'store' | 'revisions'>;

export async function readStack({ store, requeue }: Using<'store' | 'requeue'>, name: string): Promise<StoredStack> {
  // Progress is read before the branch, so a worker that froze with an old commit cannot record it as started.
  const document = await store.progress.edit(name, {});
  const [branch, approval] = await Promise.all([store.branch.read(), store.approvals.read(name)]);
  const report: typeof requeue = (keys) => requeue([...keys, ...dashboardKeys(branch)]);
  return { name, branch, approval, progress: new ProgressRecord(name, document, pushesOf(branch, name), report) };
}

export async function observe(
  context: Context,
  stored: StoredStack,
  newestPush: PushRef,
): Promise<Candidates<Candidate>> {
  const revision = await context.revisions.at(newestPush.commit);
  // The file was valid when it was pushed, so only an upgrade of Lockstep leads here. That must not pass in silence.
  if (revision.errors.length > 0) throw new InputError(revision.errors);
  const newest = await candidateAt(context, stored, newestPush, revision);
  const earlier = newest?.mode === 'manual' ? await unfinishedPush(context.store, stored) : undefined;
  if (!earlier || earlier.sequence >= newestPush.sequence) return { newest };
  return {
    newest,
    unfinished: await candidateAt(context, stored, earlier, await context.revisions.find(earlier.commit)),
  };
}

async function unfinishedPush(store: Store, { name, approval, progress }: StoredStack): Promise<PushRef | undefined> {
  const { last, finished } = progress.current;
  if ((approval?.sequence ?? 0) > (last?.sequence ?? 0)) return approval;
  if (!last || isLastSuperseded(progress.current)) return undefined;
  return last.sequence !== finished?.sequence || (await store.states.read(name))?.pending.length ? last : undefined;
}

async function candidateAt(
  { repo, store }: Context,
  { name, branch, progress, approval }: StoredStack,
  { sequence, commit }: PushRef,
  revision: Revision | undefined,
): Promise<Candidate | undefined> {
  const stack = revision?.workspace.find(name);
  if (!revision || !stack) return undefined;
  const { workspace } = revision;
  const { last } = progress.current;
  const isStarted = last?.sequence === sequence;
  const [pause, descends, reached] = await Promise.all([
    store.pauses.read(name),
    !last || isStarted || repo.descends({ from: last.commit, to: commit }),
    Promise.all(
      stack.dependsOn.map(async (other) =>
        hasReached(await store.progress.read(other), pushesOf(branch, other), sequence),
      ),
    ),
  ]);
  return {
    sequence,
    commit,
    stack,
    workspace,
    mode: stack.apply,
    pause,
    isStarted,
    isApproved: approval?.sequence === sequence,
    errors: errorsInDependsOn(workspace, name),
    isForcePushed: !descends,
    waitingFor: stack.dependsOn.filter((_, index) => !reached[index]),
  };
}

/** Whether a stack is applied and healthy at a push. It also is if nothing has touched it since it last was. */
function hasReached({ finished, last }: StackProgress = {}, pushes: Push[], sequence: number): boolean {
  const needed = pushes.findLast((push) => push.sequence <= sequence) ?? pushes.at(-1);
  if (!finished || !needed || finished.sequence < needed.sequence) return false;
  return last?.sequence !== finished.sequence || (last.run.health !== 'unhealthy' && !last.run.suspended);
}

/** The merges up to a push that the stack has not finished. */
export function openMerges({ name, branch, progress }: StoredStack, upTo: PushRef): Merge[] {
  return pushesOf(branch, name)
    .filter(({ sequence }) => sequence > (progress.current.finished?.sequence ?? 0) && sequence <= upTo.sequence)
    .flatMap(({ merges }) => merges.filter(({ stacks }) => stacks.includes(name)));
}

/** The stack's latest pushes before a commit that it never started, and that a force-push or its removal has dropped. */
export async function droppedPushes(repo: Repository, stored: StoredStack, target: PushRef): Promise<PushRef[]> {
  const { name, branch, progress } = stored;
  const startedUpTo = progress.current.last?.sequence ?? 0;
  const skipped = (branch?.pushes ?? [])
    .filter(({ stacks }) => stacks.some((stack) => stack.name === name))
    .filter(({ sequence }) => startedUpTo < sequence && sequence < target.sequence)
    .slice(-mostPushesChecked);
  const isKept = (push: Push) =>
    namesIn(push).includes(name) && repo.descends({ from: push.commit, to: target.commit });
  const kept = await pMap(skipped, isKept, { concurrency: 8 });
  return skipped.filter((_, index) => !kept[index]);
}
