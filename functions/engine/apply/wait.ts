import { readObjects } from '../../kubernetes/read.ts';
import type { Problem } from '../../model/errors.ts';
import { keyOf, type LiveObject, nameOf } from '../../model/object.ts';
import { poll } from '../../ports/retry.ts';
import { scrub } from '../fields/sensitive.ts';
import { diagnose } from '../health/diagnosis.ts';
import { whyTerminating } from '../health/readiness.ts';
import { selectorFor } from '../owner-labels.ts';
import { problemAt } from '../status-errors.ts';
import { type Declaration, type Delete, isDeclaration, type Terminating } from '../task.ts';
import { checkHealth, type Watched } from './check-health.ts';
import type { Context } from './context.ts';
import { pollBackoff } from './context.ts';

/** For an object that no run is rolling out, and that may only be scaling or restarting. */
const graceMs = 30_000;
const longestDeleteMs = 60_000;
const tellEveryMs = 10_000;

/** Waits until each object is healthy, has failed or has had its time. Polls with one list for each kind. */
export async function awaitHealth(context: Context, watched: Watched[]): Promise<Problem[]> {
  const { planning, inventory, clock, abortWaits } = context;
  const timeoutMs = planning.stack.healthTimeout * 1000;
  const graceEnd = clock.now() + Math.min(graceMs, timeoutMs);
  const problems: Problem[] = [];
  let open = watched.map((each) => ({ ...each, hasFailed: false }));
  let toldAt = 0;

  await poll(clock, { ...pollBackoff, signal: abortWaits }, async ({ retries }) => {
    const current = retries === 0 ? open : await readAgain(context, open);
    open = [];
    for (const each of current) {
      const { task, last, goneAt, hasFailed } = each;
      const readiness = await checkHealth(context, each, retries === 0);
      const since = inventory.entry(task.change)?.rollout?.since;
      const isLate =
        retries > 0 && goneAt === undefined && clock.now() > (since === undefined ? graceEnd : since + timeoutMs);
      // A failure is believed the second time, because a controller can be a moment late in clearing the one before.
      const isFailed = readiness.state === 'failed' && hasFailed;
      if (readiness.state === 'ready') {
        inventory.remark(task.change, { rollout: undefined });
      } else if (isFailed || isLate) {
        if (since !== undefined) inventory.remark(task.change, { rollout: { since, failed: true } });
        problems.push(await explain(context, task, last, readiness.why));
      } else {
        open.push({ ...each, hasFailed: readiness.state === 'failed' });
      }
    }
    if (open.length > 0 && clock.now() - toldAt > tellEveryMs) {
      context.log.info(describeWait(open.map(({ task }) => task)));
      toldAt = clock.now();
    }
    return open.length === 0;
  });
  return problems;
}

async function readAgain<T extends Watched>({ planning, clock }: Context, watched: T[]): Promise<T[]> {
  const refs = watched.map(({ task }) => task.declared);
  const found = await readObjects(planning.cluster, refs, selectorFor(planning.owner.id));
  return watched.map((each) => {
    const now = found.get(each.task.declared.key)?.object;
    return now?.metadata.uid === each.last.metadata.uid
      ? { ...each, last: now }
      : { ...each, goneAt: each.goneAt ?? clock.now() };
  });
}

/** Waits until each deleted uid is gone, and only then drops it from state. */
export async function awaitGone(
  { planning, inventory, clock, abortWaits }: Context,
  tasks: (Delete | Terminating)[],
): Promise<Problem[]> {
  const timeoutMs = Math.min(longestDeleteMs, planning.stack.healthTimeout * 1000);
  let problems: Problem[] = [];
  await poll(clock, { ...pollBackoff, signal: abortWaits }, async ({ elapsedMs }) => {
    const open = tasks.filter(({ change }) => inventory.entry(change));
    const refs = open.map(({ resource, change }) => ({ resource, id: change }));
    const found = await readObjects(planning.cluster, refs);
    problems = open.flatMap(({ change }) => {
      const live = found.get(keyOf(change))?.object;
      if (live && live.metadata.uid === change.uid) return { message: `${nameOf(change)}: ${whyTerminating(live)}` };
      inventory.drop(change);
      return [];
    });
    return problems.length === 0 || elapsedMs() > timeoutMs;
  });
  return problems;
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
