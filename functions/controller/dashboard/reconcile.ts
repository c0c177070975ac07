import { hash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { dashboardIssue, dashboardMarker } from '../../report/dashboard/issue.ts';
import { outcomeOf } from '../../report/status.ts';
import { stateOption } from '../../stacks/retired.ts';
import { newestPushes } from '../../store/branch.ts';
import type { Versioned } from '../../store/collection.ts';
import type { DashboardRecord } from '../../store/dashboard.ts';
import type { Next, Using } from '../context.ts';
import { pendingApprovalsIn } from '../stack/approvals.ts';
import { observeDashboard } from './observe.ts';

type Context = Using<'repo' | 'store' | 'revisions' | 'config' | 'log'>;

/** Whatever changes a stack requeues the dashboard. This only repairs an issue that a person edited or closed. */
const refreshMs = 3600_000;

// GitHub limits writes, and an update reads every stack. So the dashboard is updated once in 30 s on average. It may
// make a small burst of updates at any time, and a large one to say how an apply ended, unless there are many stacks.
const updateMs = 30_000;
const burstMs = { small: 4 * updateMs, large: 20 * updateMs };
const manyStacks = 50;

/** Keeps the one issue that says what needs a person, and what runs where. */
export async function updateDashboard(context: Context): Promise<Next> {
  const { repo, store, config, log } = context;
  const { clock } = store;
  const [branch, record] = await Promise.all([store.branch.read(), store.dashboard.edit({})]);
  if (!branch?.dashboard || !branch.lastValidCommit) return closeDashboard(context, record);

  const before = record.content;
  const { throttledUntil = 0 } = before;
  const resumeAt = throttledUntil - burstMs.small;
  const isLarge = newestPushes(branch).size > manyStacks;
  if (clock.now() < throttledUntil - (isLarge ? burstMs.small : burstMs.large)) return { requeueAt: resumeAt };

  const { view, readings, hasMoreToRead } = await observeDashboard(
    context,
    branch,
    branch.lastValidCommit,
    before.readings,
  );
  const statuses = view.stacks.map(({ status }) => status);
  const { named, ...issue } = dashboardIssue({
    ...view,
    deployment: config.name,
    statusCommand: `lockstep status ${stateOption(store)}`,
  });
  const digest = hash('sha256', issue.body, 'base64url');
  const isNews = digest !== before.digest;
  if (isNews && clock.now() < resumeAt && !outcomeOf(statuses)) return { requeueAt: resumeAt };

  const number = await repo.upsertIssue({ ...issue, knownNumber: before.issue });
  if (!number) log.info('There is no dashboard, because the repository has issues turned off');
  const shown = statuses.filter((status) => named.has(status) || 'run' in status);
  const earlier = number === before.issue ? before.pendingApprovals : [];
  const pendingSince = (at: string) => pendingApprovalsIn(shown, named, at, earlier);
  // Only what is newly on show needs GitHub's time, which takes another call.
  const isKnown = pendingSince('').every(({ at }) => at !== '');
  const shownAt = isKnown ? '' : number && (await repo.ownIssue(number))?.updatedAt;
  const after = {
    issue: number,
    digest,
    throttledUntil: isNews || isLarge ? Math.max(throttledUntil, clock.now()) + updateMs : throttledUntil,
    pendingApprovals: typeof shownAt === 'string' ? pendingSince(shownAt) : [],
    readings,
  };
  if (!isDeepStrictEqual(after, before)) await record.save(after);
  return { requeueAt: clock.now() + (hasMoreToRead ? updateMs : refreshMs), inSync: true };
}

async function closeDashboard({ repo, config }: Context, record: Versioned<DashboardRecord>): Promise<Next> {
  // Nothing may be approved on an issue that is no longer kept up to date.
  const { issue: knownNumber } = record.content;
  await record.save({ issue: undefined, digest: undefined, pendingApprovals: undefined, readings: undefined });
  await repo.closeIssue({ marker: dashboardMarker(config.name), knownNumber });
  return undefined;
}
