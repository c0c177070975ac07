import pMap from 'p-map';
import { type CorrectionResult, type StackDrift, touchedFields } from '../../model/drift.ts';
import { describeProblem } from '../../model/errors.ts';
import { keyOf } from '../../model/object.ts';
import type { PushRef } from '../../model/run.ts';
import { describeTouched, driftNextStep, toKeepChange } from '../../report/drift.ts';
import { command } from '../../report/markdown/syntax.ts';
import { describeOverride } from '../../report/notification.ts';
import type { Branch } from '../../store/branch.ts';
import type { CorrectionRequest } from '../../store/corrections.ts';
import type { LiveStack } from '../../store/live.ts';
import { appliedPush } from '../../store/progress.ts';
import type { Using } from '../context.ts';
import { announce } from './announce.ts';
import type { Comparison, News } from './events.ts';
import { receiversOf } from './outbox.ts';

type Context = Using<'config' | 'settings' | 'store' | 'requeue'>;

interface Check {
  cluster: string;
  findings: StackDrift[];
  live: LiveStack[];
  issue: number | undefined;
}

interface Seen {
  live: LiveStack;
  drift: StackDrift | undefined;
  push: PushRef;
  issue: number | undefined;
}

/** Tells the receivers what a drift check found that they do not know yet. */
export async function announceDrift(context: Context, branch: Branch, check: Check): Promise<void> {
  const { cluster, findings, issue } = check;
  if (receiversOf(context.config).length === 0) return;
  const announcementOf = async (live: LiveStack) => {
    const drift = findings.find(({ name }) => name === live.name);
    const progress = (await context.store.progress.tryGet(live.name)) ?? {};
    const [push, ranUntil] = [appliedPush(progress), (progress.rollback ?? progress.last)?.run.finishedAt];
    // What a run has seen since is newer, and a stack that could not be read may be just as it was.
    const isOutdated = !ranUntil || ranUntil > live.seenAt;
    if (!push || isOutdated || (drift && drift.errors.length > 0 && drift.changes.length === 0)) return [];
    return [{ stack: live.name, cluster, compare: newsOfCheck({ live, drift, push, issue }) }];
  };
  await announce(context, branch, (await pMap(check.live, announcementOf, { concurrency: 16 })).flat());
}

function newsOfCheck({ live, drift, push, issue }: Seen): Comparison {
  const { changes = [], correcting = [], fights = [] } = drift ?? {};
  // A correction tells of its own objects.
  const staying = changes.filter((change) => !correcting.includes(keyOf(change)));
  const drifted = staying.map(keyOf);
  const about = { push, after: push.sequence - 1, outsideGit: { number: drift && issue } };
  return (before) => {
    const hasDrifted = drift && drifted.some((key) => !before.drifted?.includes(key));
    // The stack's own job tells of a run that failed, and of its end.
    const fell = live.health === 'unhealthy' && !before.trouble && (correcting.length === 0 || before.isUncorrected);
    const rose = (live.health === 'healthy' || live.health === 'unknown') && before.trouble === 'degraded';

    const news: News[] = [];
    if (hasDrifted) {
      const fields = staying.flatMap(touchedFields).map((field) => describeTouched(field));
      news.push({
        ...about,
        names: fell ? ['drifted', 'unhealthy'] : ['drifted'],
        title: fights.length > 0 ? 'drift keeps coming back' : undefined,
        cause: [...(fell ? [live.reason] : []), ...fields].join('\n'),
        nextStep: driftNextStep(drift),
      });
    } else if (fell) {
      const nextStep = 'Find the cause in the cluster. `lockstep status --live` shows how the stack is now.';
      news.push({ ...about, names: ['unhealthy'], cause: live.reason, nextStep });
    }
    if (rose) news.push({ ...about, names: ['recovered'], cause: 'The drift check found nothing unhealthy any more.' });
    return {
      news,
      notified: {
        ...before,
        trouble: fell ? 'degraded' : rose ? undefined : before.trouble,
        drifted: drifted.length > 0 ? drifted : undefined,
        isUncorrected: correcting.length > 0 ? before.isUncorrected : undefined,
      },
    };
  };
}

/** Tells the receivers what a correction reverted, and of the first of its failures in a row. */
export async function announceCorrection(
  context: Context,
  stack: string,
  { by, number, override }: CorrectionRequest,
  { startedAt, commit, cluster, reverted, errors, passed = [] }: CorrectionResult,
): Promise<void> {
  if (!commit || !cluster || receiversOf(context.config).length === 0) return;
  const about = { push: { sequence: 0, commit }, after: 0, outsideGit: { number } };
  const compare: Comparison = (before) => {
    if (before.correction === startedAt) return { news: [], notified: before };
    const news: News[] = [];
    if (reverted.length > 0 && by && override && passed.length > 0)
      news.push({ ...about, names: ['overridden'], cause: describeOverride({ by, reason: override, passed }) });
    if (reverted.length > 0) {
      const cause = [`Reverted${by ? ` for ${by}` : ''}:`, ...reverted.map((field) => describeTouched(field))];
      news.push({
        ...about,
        names: ['drifted'],
        title: 'drift corrected',
        cause: cause.join('\n'),
        nextStep: toKeepChange,
      });
    }
    if (errors.length > 0 && !before.isUncorrected) {
      news.push({
        ...about,
        names: ['failed', 'drifted'],
        title: 'drift could not be corrected',
        cause: errors.map(describeProblem).join('\n'),
        nextStep: `Remove the cause, and then comment ${command('apply', stack)}.`,
      });
    }
    return { news, notified: { ...before, correction: startedAt, isUncorrected: errors.length > 0 || undefined } };
  };
  await announce(context, undefined, [{ stack, cluster, compare }]);
}
