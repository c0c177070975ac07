import { readObjects } from '../../kubernetes/read.ts';
import type { Problem } from '../../model/errors.ts';
import { keyOf, type LiveObject, nameOf } from '../../model/object.ts';
import { backoffMs, sleep } from '../../ports/retry.ts';
import { scrub } from '../fields/sensitive.ts';
import { diagnose } from '../health/diagnosis.ts';
import { whyTerminating } from '../health/readiness.ts';
import { selectorFor } from '../owner-labels.ts';
import { problemAt } from '../status-errors.ts';
import { type Declaration, type Delete, isDeclaration, type Terminating } from '../task.ts';
import { checkHealth, type Watched } from './check-health.ts';
import type { Context } from './context.ts';

/** For an object that no run is rolling out, and that may only be scaling or restarting. */
const graceMs = 30_000;
const longestDeleteMs = 60_000;
const tellEveryMs = 10_000;

/** Waits until each object is healthy, has failed or has had its time. Polls with one list for each kind. */
export async function awaitHealth(context: Context, watched: Watched[]): Promise<Problem[]> {
  const { planning, inventory, clock } = context;
  const timeoutMs = planning.stack.healthTimeout * 1000;
  const graceEnd = clock() + Math.min(graceMs, timeoutMs);
  const problems: Problem[] = [];
  let open = watched.map((each) => ({ ...each, hasFailed: false }));

  for (let polls = 0, toldAt = 0; ; polls++) {
    const waiting: typeof open = [];
    for (const each of open) {
      const { task, last, goneAt, hasFailed } = each;
      const readiness = await checkHealth(context, each, polls === 0);
      const since = inventory.entry(task.change)?.rollout?.since;
      const isLate =
        polls > 0 && goneAt === undefined && clock() > (since === undefined ? graceEnd : since + timeoutMs);
      // A failure is believed the second time, because a controller can be a moment late in clearing the one before.
      const isFailed = readiness.state === 'failed' && hasFailed;
      if (readiness.state === 'ready') {
        inventory.remark(task.change, { rollout: undefined });
      } else if (isFailed || isLate) {
        if (since !== undefined) inventory.remark(task.change, { rollout: { since, failed: true } });
        problems.push(await explain(context, task, last, readiness.why));
      } else {
        waiting.push({ ...each, hasFailed: readiness.state === 'failed' });
      }
    }
    if (waiting.length === 0) return problems;
    if (Date.now() - toldAt > tellEveryMs) {
      context.log.info(describeWait(waiting.map(({ task }) => task)));
      toldAt = Date.now();
    }

    await sleep(backoffMs(polls, 50, 2000), context.abortWaits);
    const found = await readObjects(
      planning.cluster,
      waiting.map(({ task }) => task.declared),
      selectorFor(planning.owner.id),
    );
    open = waiting.map((each) => {
      const now = found.get(each.task.declared.key)?.object;
      return now?.metadata.uid === each.last.metadata.uid
        ? { ...each, last: now }
        : { ...each, goneAt: each.goneAt ?? Date.now() };
    });
  }
}

/** Waits until each deleted uid is gone, and only then drops it from state. */
export async function awaitGone(
  { planning, inventory, abortWaits }: Context,
  tasks: (Delete | Terminating)[],
): Promise<Problem[]> {
  const giveUpAt = Date.now() + Math.min(longestDeleteMs, planning.stack.healthTimeout * 1000);
  let open = tasks.filter(({ change }) => inventory.entry(change));
  for (let polls = 0; open.length > 0; polls++) {
    await sleep(backoffMs(polls, 50, 2000), abortWaits);
    const found = await readObjects(
      planning.cluster,
      open.map(({ resource, change }) => ({ resource, id: change })),
    );
    const terminating = open.flatMap((task) => {
      const live = found.get(keyOf(task.change))?.object;
      if (live && live.metadata.uid === task.change.uid) return [{ task, live }];
      inventory.drop(task.change);
      return [];
    });
    if (Date.now() > giveUpAt)
      return terminating.map(({ task, live }) => ({ message: `${nameOf(task.change)}: ${whyTerminating(live)}` }));
    open = terminating.map(({ task }) => task);
  }
  return [];
}

async function explain(
  { planning, tasks }: Context,
  { declared }: Declaration,
  live: LiveObject,
  why: string,
): Promise<Problem> {
  const secrets = tasks
    .filter(isDeclaration)
    .flatMap(({ declared }) => declared.sensitivity.secretsOf(declared.object));
  const text = [
    `${declared.hook ? 'the hook did not succeed' : 'not healthy'}: ${why}`,
    ...(await diagnose(planning.cluster, live)),
  ].join('\n');
  return problemAt(
    declared,
    scrub(
      text,
      secrets.map(({ value }) => value),
    ),
  );
}

function describeWait([first, ...more]: Declaration[]): string {
  return `Waiting for ${first && nameOf(first.change)}${more.length > 0 ? ` and ${more.length} more` : ''}`;
}
