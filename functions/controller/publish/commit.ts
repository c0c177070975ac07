import type { StackStatus } from '../../model/run.ts';
import { applyCheck } from '../../report/check.ts';
import type { Versioned } from '../../store/collection.ts';
import type { CommitRecord, Publication } from '../../store/reports.ts';
import type { JobContext, Next, Using } from '../context.ts';
import { approve, pendingApprovalsIn } from '../stack/approvals.ts';
import { forbiddenTo } from '../stack/approvers.ts';
import { pushReportedOn } from '../stack/status.ts';
import { beginCheck, unfinishedCheck } from './check.ts';
import { publishDeployments } from './deployment.ts';
import { reserveWrites, type Urgency } from './pace.ts';
import { statusesToPublish } from './statuses.ts';
import { nextPublication } from './throttle.ts';

const applyButton = { label: 'Apply', description: 'Approve what this check shows as held', identifier: 'apply' };

/** Reports the apply of a commit of the branch, on its check and in a deployment for each cluster. */
export async function reportCommit(context: JobContext, commit: string, rerun?: true): Promise<Next> {
  const { store } = context;
  const push = pushReportedOn(await store.branch.read(), commit);
  if (!push) return undefined;
  const scope = { push, stacks: push.stacks };
  const record = await store.commits.edit(commit, {});
  const found = await statusesToPublish(context, { scope, record }, rerun);
  if ('requeueAt' in found) return found;
  const { statuses, last } = found;

  // GitHub shows only the newest check, which a late request may have started. So a rerun starts another.
  if (rerun) await record.save({ check: undefined, pendingApprovals: undefined });
  const next = await publishCheck(context, commit, record, statuses, { last, urgency: rerun ? 'asked' : 'report' });
  const hasDeployments = push.commit === commit && push.errors.length === 0;
  const later = hasDeployments ? await publishDeployments(context, commit, record, statuses) : undefined;
  return next ?? later;
}

async function publishCheck(
  context: Using<'repo' | 'store' | 'config' | 'settings' | 'attempt'>,
  commit: string,
  record: Versioned<CommitRecord>,
  statuses: StackStatus[],
  { last, urgency }: { last: Publication | undefined; urgency: Urgency },
): Promise<Next> {
  const { repo, store } = context;
  const { named, annotations, ...output } = applyCheck({ statuses });
  const next = nextPublication(last, JSON.stringify(output), statuses, store.clock.now());
  if (!next || 'requeueAt' in next) return next;

  // A concluded check is never changed. So its button stands for what it shows, and its annotations do not double.
  const { check } = record.content;
  const concluded = output.conclusion !== undefined;
  const later = await reserveWrites(context, concluded && check?.concluded !== false ? 2 : 1, urgency);
  if (later) return later;
  const { title, summary } = output;
  const start = { commit, rerun: { kind: 'commit', commit, rerun: true } as const, title, summary };
  const unfinished = await unfinishedCheck(context, commit, check?.concluded ? undefined : check?.id);
  const id = unfinished ?? (await beginCheck(context, start));
  if (id !== check?.id || check.concluded)
    await record.save({ check: { id, concluded: false }, pendingApprovals: undefined });

  const pendingApprovals = concluded
    ? pendingApprovalsIn(statuses, new Set(named), new Date(store.clock.now()).toISOString())
    : [];
  // A check that has just been started already says all, unless it is to be concluded.
  if (unfinished || concluded)
    await repo.updateCheck(id, {
      ...output,
      annotations: concluded ? annotations : [],
      buttons: pendingApprovals.length > 0 ? [applyButton] : [],
    });
  await record.save({ check: { id, concluded }, lastPublished: next, pendingApprovals });
  return undefined;
}

export async function pressButton(
  context: JobContext,
  press: { commit: string; checkRunId: number; login: string },
): Promise<Next> {
  const record = await context.store.commits.read(press.commit);
  if (record?.check?.id !== press.checkRunId || !(await context.repo.canWrite(press.login))) return undefined;
  const pending = record.pendingApprovals ?? [];
  const forbidden = await forbiddenTo(context, press.login, [...new Set(pending.map(({ stack }) => stack))]);
  const allowed = pending.filter(({ stack }) => forbidden.every((each) => each.stack !== stack));
  await approve(context, press.login, allowed);
  return undefined;
}
