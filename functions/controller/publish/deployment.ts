import { groupBy } from '../../model/group-by.ts';
import type { StackStatus } from '../../model/run.ts';
import { deploymentStatus } from '../../report/check.ts';
import type { Versioned } from '../../store/collection.ts';
import type { CommitRecord } from '../../store/reports.ts';
import type { Next, Using } from '../context.ts';
import { reserveWrites } from './pace.ts';

const duplicate = { state: 'inactive', description: 'Another deployment reports on this commit' } as const;

/** Keeps one GitHub deployment for each cluster that a commit touches. */
export async function publishDeployments(
  context: Using<'repo' | 'store' | 'settings' | 'attempt'>,
  commit: string,
  record: Versioned<CommitRecord>,
  statuses: StackStatus[],
): Promise<Next> {
  const {
    repo,
    attempt: { isRepeat },
  } = context;
  for (const [cluster, all] of groupBy(statuses, ({ cluster }) => cluster)) {
    const stacks = all.filter(({ status }) => status !== 'off');
    const deployment = { commit, environment: cluster };
    const known = record.content.deployments?.[cluster];
    // An attempt that failed, or that lost to another worker, may have created a deployment without recording it.
    const found = isRepeat ? await repo.deploymentsOf(deployment) : [];
    const existing = known?.id ?? found[0]?.id;
    // A stack that is off counts as queued until its job has run, so its cluster may have a deployment to end.
    if (stacks.length === 0 && !existing) continue;
    const status = deploymentStatus(stacks);
    // Between two stacks a cluster is queued again, which is not worth a write.
    const isBetweenStacks =
      status.state === 'queued' && known?.state === 'in_progress' && stacks.some(({ status }) => status === 'queued');
    if ((known?.state === status.state || isBetweenStacks) && !isRepeat) continue;
    const later = await reserveWrites(context, existing ? 1 : 2, 'report');
    if (later) return later;
    const id = existing ?? (await repo.createDeployment(deployment));
    for (const extra of found) if (extra.id !== id) await repo.setDeploymentStatus(extra.id, duplicate);
    await repo.setDeploymentStatus(id, status);
    await record.save({ deployments: { ...record.content.deployments, [cluster]: { id, state: status.state } } });
  }
  return undefined;
}
