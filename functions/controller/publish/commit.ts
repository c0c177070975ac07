import { groupBy } from '../../model/group-by.ts';
import type { StackStatus } from '../../model/run.ts';
import { applyCheck, checkName, deploymentStatus } from '../../report/check.ts';
import { pushWith } from '../../store/branch.ts';
import type { Versioned } from '../../store/collection.ts';
import type { Position } from '../../store/progress.ts';
import type { CommitRecord } from '../../store/reports.ts';
import { enqueue, type JobContext, type Next, requeueStacks } from '../context.ts';
import { approval, nextPublication, pendingApprovalsIn, positionsOf, retriable, throttle } from '../stack/status.ts';
import { beginCheck } from './check.ts';

const applyButton = { label: 'Apply', description: 'Release what this check shows as held', identifier: 'apply' };

/** Reports the apply of a commit of the branch, on its check and in a deployment for each cluster. */
export async function reportCommit(context: JobContext, commit: string, rerun?: true): Promise<Next> {
  const { store } = context;
  const push = pushWith(await store.branch.read(), commit);
  if (!push) return undefined;
  const scope = { push, stacks: push.stacks };
  const record = await store.commits.edit(commit, {});
  const later = !rerun && (await throttle(context, scope, record.content.lastPublished));
  if (later) return later;
  const positions = await positionsOf(context, scope);
  if (positions.length === 0) return undefined;
  if (rerun) await requeueStacks(context, retriable(positions));

  const next = await reportOnCheck(context, commit, record, positions, rerun);
  if (push.commit === commit && push.errors.length === 0) {
    await reportDeployments(
      context,
      commit,
      record,
      positions.map(({ progress }) => progress),
    );
  }
  return next;
}

async function reportOnCheck(
  context: JobContext,
  commit: string,
  record: Versioned<CommitRecord>,
  positions: Position[],
  rerun?: true,
): Promise<Next> {
  const { repo, store } = context;
  const progress = positions.map(({ progress }) => progress);
  const { named, annotations, ...output } = applyCheck({ progress });
  const lastPublished = nextPublication(
    rerun ? undefined : record.content.lastPublished,
    JSON.stringify(output),
    progress,
    store.clock.now(),
  );
  if (typeof lastPublished !== 'object') return lastPublished === undefined ? undefined : { at: lastPublished };

  // A concluded check is never changed. So its button stands for what it shows, and its annotations do not double.
  const { check } = record.content;
  const start = { commit, rerun: { kind: 'commit', commit, rerun: true } as const, title: output.title };
  const id = check && !check.concluded ? check.id : await beginCheck(context, start);
  if (id !== check?.id) await record.save({ check: { id, concluded: false }, pendingApprovals: undefined });

  const concluded = output.conclusion !== undefined;
  const pendingApprovals = concluded
    ? pendingApprovalsIn(positions, new Set(named), new Date(store.clock.now()).toISOString())
    : [];
  await repo.updateCheck(id, {
    ...output,
    annotations: concluded ? annotations : [],
    buttons: pendingApprovals.length > 0 ? [applyButton] : [],
  });
  await record.save({ check: { id, concluded }, lastPublished, pendingApprovals });
  return undefined;
}

async function reportDeployments(
  { repo }: JobContext,
  commit: string,
  record: Versioned<CommitRecord>,
  progress: StackStatus[],
): Promise<void> {
  for (const [cluster, all] of groupBy(progress, ({ cluster }) => cluster)) {
    const stacks = all.filter(({ status }) => status !== 'off');
    const known = record.content.deployments?.[cluster];
    // A stack that is off counts as queued until its job has run, so its cluster may have a deployment to end.
    if (stacks.length === 0 && !known) continue;
    const status = deploymentStatus(stacks);
    // Between two stacks a cluster is queued again, which is no news.
    const isLull =
      status.state === 'queued' && known?.state === 'in_progress' && stacks.some(({ status }) => status === 'queued');
    if (known?.state === status.state || isLull) continue;
    const id = known?.id ?? (await repo.findOrCreateDeployment({ commit, environment: cluster }));
    await repo.setDeploymentStatus(id, status);
    await record.save({ deployments: { ...record.content.deployments, [cluster]: { id, state: status.state } } });
  }
}

export async function pressButton(
  context: JobContext,
  press: { commit: string; checkRunId: number; login: string },
): Promise<Next> {
  const record = await context.store.commits.read(press.commit);
  if (record?.check?.id === press.checkRunId && (await context.repo.canWrite(press.login)))
    await approval(context, record.pendingApprovals ?? []);
  return undefined;
}

export async function rerunSuite(context: JobContext, commit: string): Promise<Next> {
  const checks = await context.repo.checksOn(commit, checkName(context.services.config.name));
  await enqueue(context, [
    ...new Map(checks.flatMap(({ rerun }) => (rerun ? [[JSON.stringify(rerun), rerun]] : []))).values(),
  ]);
  return undefined;
}
