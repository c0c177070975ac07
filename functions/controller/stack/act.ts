import { stackKeys } from '../../model/job-key.ts';
import { emptyPlan } from '../../model/plan.ts';
import type { Hold } from '../../model/run.ts';
import { failedRun } from '../../model/run.ts';
import type { Next, Using } from '../context.ts';
import { planInTime, retryIfTransient } from '../planning.ts';
import { applyCommit } from './apply.ts';
import type { Decision, Wait } from './decide.ts';
import type { Candidate, StoredStack } from './observe.ts';
import { openMerges } from './observe.ts';
import { siblingsAtTip } from './siblings.ts';

type Context = Using<'repo' | 'store' | 'revisions' | 'settings' | 'log' | 'limit' | 'attempt' | 'requeue'>;

/** Carries out what `decide` said. */
export async function act(context: Context, stored: StoredStack, decision: Decision<Candidate>): Promise<Next> {
  if (decision.do === 'nothing') return undefined;
  // A paused stack goes back to its unfinished run if it is resumed in time.
  if (decision.do === 'wait')
    return wait(context, stored, [decision, ...(decision.next ? [decision.next] : [])], {
      supersede: decision.reason.status !== 'paused',
    });

  const finishedBefore = stored.progress.current.finished?.sequence;
  const next = await applyCommit(context, stored, decision.commit);
  const { finished, last } = stored.progress.current;
  if (finished?.sequence !== finishedBefore) await requeueDependents(context, decision.commit);
  // If the lease was busy, the reports go on showing the commit that is still to start.
  if (!decision.next || last?.sequence !== decision.commit.sequence) return next;
  const afterWait = await wait(context, stored, [decision.next]);
  return next ?? afterWait;
}

/** The oldest commit comes first. */
async function wait(
  context: Context,
  stored: StoredStack,
  waits: [Wait<Candidate>, ...Wait<Candidate>[]],
  options = {},
): Promise<Next> {
  const [{ recheckMs, inSync }] = waits;
  const holds = [];
  for (const each of waits) {
    const { sequence, commit } = each.commit;
    holds.push({ sequence, commit, hold: await holdFor(context, stored, each) });
  }
  await stored.progress.hold(holds, options);
  const retry = retryIfTransient(holds.flatMap(({ hold }) => ('plan' in hold ? hold.plan : [])));
  return retry ?? (recheckMs ? { requeueAt: context.store.clock.now() + recheckMs, inSync } : undefined);
}

async function holdFor(
  context: Context,
  stored: StoredStack,
  { commit: target, reason }: Wait<Candidate>,
): Promise<Hold> {
  const { commit, sequence, stack, workspace } = target;
  if (reason.status === 'failed') return { status: 'failed', run: failedRun(commit, sequence, reason.errors) };
  if (reason.status !== 'manual') return reason;
  const siblings = () => siblingsAtTip(context, stored, target);
  const [plan = emptyPlan(stack)] = await planInTime(context, workspace, [stack], { siblings });
  const changes = plan.changes.filter(({ action }) => action !== 'unchanged');
  const pulls = openMerges(stored, target).flatMap(({ pull }) => pull?.number ?? []);
  return { status: 'manual', commit, pulls, plan: { ...plan, changes } };
}

async function requeueDependents({ store, requeue }: Context, { workspace, stack }: Candidate): Promise<void> {
  const dependents = workspace.stacks.filter(({ dependsOn }) => dependsOn.includes(stack.name));
  if (dependents.length === 0) return;
  const outOfSync = await store.schedule.outOfSyncStacks();
  await requeue(stackKeys(dependents.map(({ name }) => name).filter((name) => outOfSync.has(name))));
}
