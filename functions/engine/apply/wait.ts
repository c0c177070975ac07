import { readObjects } from '../../kubernetes/read.ts';
import type { Problem } from '../../model/errors.ts';
import type { Json } from '../../model/json.ts';
import { keyOf, type LiveObject, nameOf } from '../../model/object.ts';
import { poll } from '../../ports/retry.ts';
import { isTemplateChanged } from '../digests.ts';
import { scrub } from '../fields/sensitive.ts';
import { firstFew } from '../first-few.ts';
import { diagnose } from '../health/diagnosis.ts';
import { whyTerminating } from '../health/readiness.ts';
import { selectorFor } from '../owner-labels.ts';
import { problemAt } from '../status-errors.ts';
import { type Declaration, type Delete, isDeclaration, type Terminating } from '../task.ts';
import { checkHealth, type KindsWithStatus, type Watched } from './check-health.ts';
import type { Context } from './context.ts';
import { pollBackoff } from './context.ts';
import type { HealthFindings } from './run-health.ts';

/** For an object that no run is rolling out, and that may only be scaling or restarting. */
const graceMs = 30_000;
const longestDeleteMs = 60_000;
const tellEveryMs = 10_000;
const longestReason = 500;

/** Waits until each object has a verdict other than progressing, or has had its time. Polls with one list for each kind. */
export async function awaitHealth(context: Context, watched: Watched[]): Promise<HealthFindings> {
  const { planning, inventory, clock, abortWaits } = context;
  const timeoutMs = planning.stack.healthTimeout * 1000;
  const graceEnd = clock.now() + Math.min(graceMs, timeoutMs);
  const findings: HealthFindings = { errors: [], unknown: [], suspended: [] };
  let open = watched.map((each) => ({ ...each, hasFailed: false }));
  const kindsWithStatus: KindsWithStatus = new Map();
  let toldAt = 0;

  await poll(clock, { ...pollBackoff, signal: abortWaits }, async ({ retries }) => {
    const current = retries === 0 ? open : await readAgain(context, open);
    open = [];
    for (const each of current) {
      const { task, last, goneAt, hasFailed } = each;
      const readiness = await checkHealth(context, each, { isFirstLook: retries === 0, kindsWithStatus });
      // The time that it waited for a person does not count.
      if (inventory.entry(task.change)?.rollout?.suspended && readiness.state !== 'suspended')
        inventory.remark(task.change, { rollout: { since: clock.now() } });
      const since = inventory.entry(task.change)?.rollout?.since;
      const isLate =
        retries > 0 && goneAt === undefined && clock.now() > (since === undefined ? graceEnd : since + timeoutMs);
      // A failure counts only when it is seen twice, because a controller can be slow to clear an earlier one.
      const isFailed = readiness.state === 'failed' && hasFailed;
      if (readiness.state === 'ready') {
        inventory.remark(task.change, { rollout: undefined });
      } else if (readiness.state === 'unknown' || readiness.state === 'suspended') {
        const rollout =
          readiness.state === 'suspended' ? { since: since ?? clock.now(), suspended: true as const } : undefined;
        inventory.remark(task.change, { rollout });
        findings[readiness.state].push({
          ...task.declared.id,
          reason: withoutSecrets(context, readiness.why).slice(0, longestReason),
        });
      } else if (isFailed || isLate) {
        if (since !== undefined) inventory.remark(task.change, { rollout: { since, failed: true } });
        findings.errors.push(await explain(context, task, last, readiness.why));
      } else {
        open.push({ ...each, hasFailed: readiness.state === 'failed' });
      }
    }
    if (open.length > 0 && clock.now() - toldAt > tellEveryMs) {
      context.log.info(describeWait(open));
      toldAt = clock.now();
    }
    return open.length === 0;
  });
  return findings;
}

async function readAgain<T extends Watched>({ planning, clock }: Context, watched: T[]): Promise<T[]> {
  const refs = watched.map(({ task }) => task.declared);
  const found = await readObjects(planning.cluster, refs, selectorFor(planning.owner.id));
  return watched.map((each) => {
    const now = found.get(each.task.declared.key)?.object;
    if (now?.metadata.uid !== each.last.metadata.uid) return { ...each, goneAt: each.goneAt ?? clock.now() };
    return { ...each, last: now, isChanged: each.isChanged || isTemplateChanged(each.task.declared, each.last, now) };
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

async function explain(context: Context, { declared }: Declaration, live: LiveObject, why: string): Promise<Problem> {
  const text = [
    `${declared.hook ? 'the hook did not succeed' : 'not healthy'}: ${why}`,
    ...(await diagnose(context.planning.cluster, live)),
  ].join('\n');
  return problemAt(declared, withoutSecrets(context, text));
}

const secretsOfRun = new WeakMap<Context['tasks'], Json[]>();

/** A controller can quote a secret value of any object of the stack. */
function withoutSecrets({ tasks }: Context, text: string): string {
  const secrets =
    secretsOfRun.get(tasks) ??
    tasks
      .filter(isDeclaration)
      .flatMap(({ declared }) => declared.sensitivity.secretsOf(declared.object))
      .map(({ value }) => value);
  secretsOfRun.set(tasks, secrets);
  return scrub(text, secrets);
}

function describeWait(watched: Watched[]): string {
  const names = watched.map(({ task }) => nameOf(task.change));
  return `Waiting for ${firstFew(names, 1)}`;
}
