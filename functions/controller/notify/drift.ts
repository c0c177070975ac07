import pMap from 'p-map';
import { type StackDrift, touchedFields } from '../../model/drift.ts';
import { keyOf } from '../../model/object.ts';
import type { PushRef } from '../../model/run.ts';
import { describeTouched, driftNextStep } from '../../report/drift.ts';
import type { Branch } from '../../store/branch.ts';
import type { LiveStack } from '../../store/live.ts';
import type { Using } from '../context.ts';
import { announce } from './announce.ts';
import type { Comparison, News } from './events.ts';
import { receiversOf } from './outbox.ts';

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
export async function announceDrift(
  context: Using<'config' | 'settings' | 'store' | 'requeue'>,
  branch: Branch,
  { cluster, findings, live, issue }: Check,
): Promise<void> {
  if (receiversOf(context.config).length === 0) return;
  const announcementOf = async (each: LiveStack) => {
    const drift = findings.find(({ name }) => name === each.name);
    const push = (await context.store.progress.tryGet(each.name))?.last;
    // What a run has seen since is newer, and a stack that could not be read may be just as it was.
    const isOutdated = !push?.run.finishedAt || push.run.finishedAt > each.seenAt;
    if (isOutdated || (drift && drift.errors.length > 0 && drift.changes.length === 0)) return [];
    return [{ stack: each.name, cluster, compare: newsOfCheck({ live: each, drift, push, issue }) }];
  };
  await announce(context, branch, (await pMap(live, announcementOf, { concurrency: 16 })).flat());
}

function newsOfCheck({ live, drift, push, issue }: Seen): Comparison {
  return (before) => {
    const drifted = drift?.changes.map(keyOf) ?? [];
    const hasDrifted = drift && drifted.some((key) => !before.drifted?.includes(key));
    // The stack's own job tells of a run that failed, and of its end.
    const fell = live.health === 'unhealthy' && !before.trouble;
    const rose = (live.health === 'healthy' || live.health === 'unknown') && before.trouble === 'degraded';
    const about = { push, after: push.sequence - 1, outsideGit: { issue: drifted.length > 0 ? issue : undefined } };

    const news: News[] = [];
    if (hasDrifted) {
      const cause = [...(fell ? [live.reason] : []), ...drift.changes.flatMap(touchedFields).map(describeTouched)];
      const names: News['names'] = fell ? ['drifted', 'unhealthy'] : ['drifted'];
      news.push({ ...about, names, cause: cause.join('\n'), nextStep: driftNextStep(drift) });
    } else if (fell) {
      const nextStep = 'Find the cause in the cluster. `lockstep status --live` shows how the stack is now.';
      news.push({ ...about, names: ['unhealthy'], cause: live.reason, nextStep });
    }
    if (rose) news.push({ ...about, names: ['recovered'], cause: 'The drift check found nothing unhealthy any more.' });
    const trouble = fell ? 'degraded' : rose ? undefined : before.trouble;
    return { news, notified: { ...before, trouble, drifted: drifted.length > 0 ? drifted : undefined } };
  };
}
