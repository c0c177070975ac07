import { stackKeys } from '../../model/job-key.ts';
import { emptyPlan } from '../../model/plan.ts';
import type { Hold } from '../../model/run.ts';
import { failedRun } from '../../model/run.ts';
import { pinInForce } from '../../store/progress.ts';
import type { Next, Using } from '../context.ts';
import { planInTime, retryIfTransient } from '../planning.ts';
import { applyCommit } from './apply.ts';
import type { Decision, Wait } from './decide.ts';
import type { Candidate } from './observe.ts';
import { rollBackIfFailed } from './rollback.ts';
import { siblingsAtTip } from './siblings.ts';
import { opensAt } from './stops.ts';
import type { StoredStack } from './stored.ts';
import { openMerges } from './stored.ts';

const recheckAdopterMs = 5 * 60_000;

type Context = Using<'repo' | 'store' | 'revisions' | 'settings' | 'log' | 'limit' | 'attempt' | 'requeue'>;

/** Carries out what `decide` said. */
export async function act(context: Context, stored: StoredStack, decision: Decision<Candidate>): Promise<Next> {
  if (decision.do === 'nothing') return undefined;
  const later = decision.next ? [decision.next] : [];
  // A paused stack goes back to its unfinished run if it is resumed in time.
  if (decision.do === 'wait')
    return wait(context, stored, [decision, ...later], { supersede: decision.reason.status !== 'paused' });

  const { commit } = decision;
  const finishedBefore = stored.progress.current.finished?.sequence;
  const next = await applyCommit(context, stored, commit);
  if (next && 'do' in next) return wait(context, stored, [next, ...later]);
  const { finished, last, rollback } = stored.progress.current;
  if (finished?.sequence !== finishedBefore) await requeueDependents(context, commit);
  if (await rollBackIfFailed(context, stored, commit.stack)) return { requeueAt: context.store.clock.now() };
  // If the lease was busy, the reports go on showing the commit that is still to start.
  const hasRun = commit.rollback ? rollback !== undefined : last?.sequence === commit.sequence;
  if (!decision.next || !hasRun) return next;
  const afterWait = await wait(context, stored, [decision.next]);
  return next ?? afterWait;
}

/** The oldest commit comes first. */
async function wait(
  context: Context,
  stored: StoredStack,
  waits: [Wait<Candidate>, ...Wait<Candidate>[]],
  { supersede = false } = {},
): Promise<Next> {
  const [{ recheckMs, inSync }] = waits;
  const holds = [];
  for (const each of waits) {
    const { sequence, commit } = each.commit;
    holds.push({ sequence, commit, hold: await holdFor(context, stored, each) });
  }
  const isPinned = pinInForce(stored.interventions, stored.progress.current) !== undefined;
  await stored.progress.hold(holds, { supersede: supersede && !isPinned, unpin: !isPinned });
  const retry = retryIfTransient(holds.flatMap(({ hold }) => ('plan' in hold ? hold.plan : [])));
  if (retry || !recheckMs) return retry;
  const reasons = waits.map((each) => each.reason);
  // A resume requeues the stacks that wait to adopt, but it can miss one whose hold is recorded only now.
  const adopts = reasons.some((reason) => reason.status === 'paused' && reason.of);
  const recheckAt = context.store.clock.now() + (adopts ? recheckAdopterMs : recheckMs);
  return { requeueAt: Math.min(recheckAt, ...reasons.map(opensAt)), inSync };
}

async function holdFor(
  context: Context,
  stored: StoredStack,
  { commit: target, reason }: Wait<Candidate>,
): Promise<Hold> {
  const { commit, sequence, stack, workspace } = target;
  if (reason.status === 'failed') return { status: 'failed', run: failedRun(commit, sequence, reason.errors) };
  if (reason.status !== 'manual' && reason.status !== 'unapproved') return reason;
  const siblings = () => siblingsAtTip(context, stored, target);
  const [plan = emptyPlan(stack)] = await planInTime(context, workspace, [stack], { siblings });
  const changes = plan.changes.filter(({ action }) => action !== 'unchanged');
  const pulls = openMerges(stored, target).flatMap(({ pull }) => pull?.number ?? []);
  return { ...reason, commit, pulls, plan: { ...plan, changes } };
}

async function requeueDependents({ store, requeue }: Context, { workspace, stack }: Candidate): Promise<void> {
  const dependents = workspace.stacks.filter(({ dependsOn }) => dependsOn.includes(stack.name));
  if (dependents.length === 0) return;
  const outOfSync = await store.schedule.outOfSyncStacks();
  await requeue(stackKeys(dependents.map(({ name }) => name).filter((name) => outOfSync.has(name))));
}
