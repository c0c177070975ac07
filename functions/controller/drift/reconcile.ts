import type { Stack } from '../../config/stacks.ts';
import { timings } from '../../config/timings.ts';
import type { StackPlan } from '../../model/plan.ts';
import { driftIssue, driftMarker } from '../../report/drift.ts';
import type { JobContext, Next, Using } from '../context.ts';
import { planInTime, retryIfTransient } from '../planning.ts';

const stacksAtOnce = 8;

/** Plans a cluster's stacks at the branch's tip, and keeps one issue open for as long as any has drifted. */
export async function checkDrift(context: JobContext, cluster: string): Promise<Next> {
  const { store, config, settings, revisions, limit } = context;
  const commit = (await store.branch.read())?.lastValidCommit;
  const everyMs = config.driftMinutes * 60_000;
  if (!commit || everyMs === 0 || !settings.clusters.some(({ name }) => name === cluster)) return undefined;

  const record = await store.drift.edit(encodeURIComponent(cluster), {});
  const { workspace } = await revisions.at(commit);
  const { done, findings } = record.content.round ?? { done: [], findings: [] };
  const applied = new Set(await store.states.names());
  const open = workspace.stacks.filter(
    (stack) => stack.cluster === cluster && applied.has(stack.name) && !done.includes(stack.name),
  );
  const baseline = async (stack: Stack) => ({ stack, manifests: (await workspace.render(stack)).manifests });

  while (open.length > 0) {
    const plans = await planInTime(context, workspace, open.splice(0, stacksAtOnce), { baseline });
    done.push(...plans.map(({ name }) => name));
    findings.push(...plans.map(onlyDrift).filter(({ changes, errors }) => changes.length + errors.length > 0));
    if (open.length > 0 && store.clock.now() > limit.deadline - 2 * timings.windDown) {
      await record.save({ round: { done, findings } });
      return { requeueAt: store.clock.now() };
    }
  }
  await record.save({ round: undefined, issue: await report(context, cluster, findings, record.content.issue) });
  return retryIfTransient(findings) ?? { requeueAt: store.clock.now() + everyMs, inSync: true };
}

function onlyDrift(plan: StackPlan): StackPlan {
  return { ...plan, changes: plan.changes.filter(({ cause }) => cause === 'drift') };
}

async function report(
  { repo, config }: Using<'repo' | 'config'>,
  cluster: string,
  findings: StackPlan[],
  knownNumber?: number,
): Promise<number | undefined> {
  const deployment = config.name;
  if (findings.some(({ changes }) => changes.length > 0)) {
    return repo.upsertIssue({ ...driftIssue({ cluster, stacks: findings, deployment }), knownNumber });
  }
  // A stack that could not be read may still have drifted.
  if (findings.length > 0) return knownNumber;
  await repo.closeIssue({ marker: driftMarker(cluster, deployment), knownNumber });
  return undefined;
}
