import { timings } from '../../config/timings.ts';
import type { StackDrift } from '../../model/drift.ts';
import { driftIssue, driftMarker } from '../../report/drift.ts';
import { dashboardKeys } from '../../store/branch.ts';
import type { LiveStack } from '../../store/live.ts';
import type { JobContext, Next, Using } from '../context.ts';
import { announceDrift } from '../notify/drift.ts';
import { retryIfTransient } from '../planning.ts';
import { observeStacks } from './observe.ts';
import { requestCorrections } from './request.ts';

const stacksAtOnce = 8;

/** Reads a cluster's stacks, records their health, and keeps one issue open for as long as any has changed outside Git. */
export async function checkDrift(context: JobContext, cluster: string): Promise<Next> {
  const { store, config, settings, revisions, limit } = context;
  const branch = await store.branch.read();
  const everyMs = config.driftMinutes * 60_000;
  if (!branch?.lastValidCommit || everyMs === 0 || !settings.clusters.some(({ name }) => name === cluster))
    return undefined;

  const key = encodeURIComponent(cluster);
  const [record, seen] = await Promise.all([store.drift.edit(key, {}), store.live.tryGet(key)]);
  const { workspace } = await revisions.at(branch.lastValidCommit);
  const { done, findings } = record.content.round ?? { done: [], findings: [] };
  const applied = new Set(await store.states.names());
  const stacks = workspace.stacks.filter((stack) => stack.cluster === cluster && applied.has(stack.name));
  const open = stacks.filter(({ name }) => !done.includes(name));
  const live = new Map<string, LiveStack>(seen?.stacks.map((stack) => [stack.name, stack]));

  while (open.length > 0) {
    for (const each of await observeStacks(context, { branch, workspace }, open.splice(0, stacksAtOnce))) {
      done.push(each.drift.name);
      if (each.live) live.set(each.live.name, each.live);
      if (isChanged(each.drift) || each.drift.errors.length > 0) findings.push(each.drift);
    }
    if (store.clock.now() > limit.deadline - 2 * timings.windDown) break;
  }
  const current = stacks.flatMap(({ name }) => live.get(name) ?? []);
  await store.live.write(key, { stacks: current });
  if (open.length > 0) {
    await record.save({ round: { done, findings } });
    return { requeueAt: store.clock.now() };
  }

  const issue = await report(context, cluster, findings, record.content.issue);
  await announceDrift(context, branch, { cluster, findings, live: current, issue });
  const toCorrect = findings.flatMap(({ name, correcting }) => (correcting?.length ? name : []));
  await requestCorrections(context, toCorrect, { id: 'drift-check', number: issue });
  await record.save({ round: undefined, issue });
  await context.requeue(dashboardKeys(branch));
  return retryIfTransient(findings) ?? { requeueAt: store.clock.now() + everyMs, inSync: true };
}

function isChanged({ changes, additions = [] }: StackDrift): boolean {
  return changes.length + additions.length > 0;
}

async function report(
  { repo, config }: Using<'repo' | 'config'>,
  cluster: string,
  findings: StackDrift[],
  knownNumber?: number,
): Promise<number | undefined> {
  const deployment = config.name;
  if (findings.some(isChanged))
    return repo.upsertIssue({ ...driftIssue({ cluster, stacks: findings, deployment }), knownNumber });
  // A stack that could not be read may still have drifted.
  if (findings.length > 0) return knownNumber;
  await repo.closeIssue({ marker: driftMarker(cluster, deployment), knownNumber });
  return undefined;
}
