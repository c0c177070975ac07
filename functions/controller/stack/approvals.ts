import { stackKeys } from '../../model/job-key.ts';
import type { DestructiveChange, PushRef, StackStatus } from '../../model/run.ts';
import { approvalIdOf } from '../../stacks/apply.ts';
import type { Approval } from '../../store/progress.ts';
import type { PendingApproval } from '../../store/reports.ts';
import type { Store } from '../../store/store.ts';
import type { Using } from '../context.ts';
import type { StoredStack } from './stored.ts';
import { openMerges } from './stored.ts';

/** Whether only a person's approval lets the stack go on. */
export function needsApproval(status: StackStatus): boolean {
  return (
    ['manual', 'unapproved', 'rewritten'].includes(status.status) || ('run' in status && status.run.held.length > 0)
  );
}

/** What a command or a button on this report would approve. What was on show before keeps its time. */
export function pendingApprovalsIn(
  statuses: StackStatus[],
  named: ReadonlySet<object>,
  at: string,
  earlier: PendingApproval[] = [],
): PendingApproval[] {
  const identityOf = ({ stack, sequence, destructiveChanges }: Omit<PendingApproval, 'at'>) =>
    JSON.stringify([stack, sequence, destructiveChanges.map(approvalIdOf)]);
  return statuses.filter(needsApproval).flatMap((status) => {
    const destructiveChanges = 'run' in status ? status.run.held.filter((held) => named.has(held)) : [];
    if (!status.target || ('run' in status && destructiveChanges.length === 0)) return [];
    const pending = { stack: status.stack, ...status.target, destructiveChanges };
    return { ...pending, at: earlier.find((each) => identityOf(each) === identityOf(pending))?.at ?? at };
  });
}

/** Records a person's approvals, and requeues their stacks. */
export async function approve(
  { store, requeue }: Using<'store' | 'requeue'>,
  by: string,
  approvals: (Approval & { stack: string })[],
): Promise<void> {
  for (const { stack, sequence, commit, destructiveChanges, override } of approvals) {
    const [stored, progress] = await Promise.all([
      store.approvals.edit(stack, { sequence: 0, commit, destructiveChanges: [] }),
      store.progress.read(stack),
    ]);
    // A report can still show a pending approval after its stack has moved on.
    if (sequence < Math.max(stored.content.sequence, progress?.last?.sequence ?? 0)) continue;
    const kept = sequence === stored.content.sequence ? stored.content : undefined;
    await stored.save({
      sequence,
      commit,
      destructiveChanges: [...(kept?.destructiveChanges ?? []), ...destructiveChanges],
      by,
      override: override ?? kept?.override,
    });
  }
  await requeue(stackKeys(approvals.map(({ stack }) => stack)));
}

/** The deletes and replaces that the open merges showed before they were merged, and those approved by a command. */
export async function approvedChanges(
  store: Store,
  stored: StoredStack,
  target: PushRef,
): Promise<DestructiveChange[]> {
  const { name, approval, progress } = stored;
  const pulls = openMerges(stored, target).flatMap(({ pull }) => pull ?? []);
  const shown = await Promise.all(
    pulls.map(async ({ number, head, mergedAt, decidedAt = mergedAt }) => {
      const { shown } = (await store.pulls.read(String(number))) ?? {};
      // Auto-merge goes ahead with nobody looking, so it approves only what was on show when a person last decided.
      return (shown?.head === head ? shown.destructiveChanges : []).filter(
        ({ stack, at, since = at }) =>
          stack === name && Date.parse(at) <= Date.parse(mergedAt) && Date.parse(since) <= Date.parse(decidedAt),
      );
    }),
  );
  // An approval is used up once a later commit is finished.
  const finished = progress.current.finished?.sequence ?? 0;
  const isOpen = approval && (approval.sequence > finished || approval.sequence === target.sequence);
  return [...shown.flat(), ...(isOpen ? approval.destructiveChanges : [])];
}
