import { ourChecks, updateCheck } from '../../adapters/github/checks.ts';
import { findOrCreateDeployment, setDeploymentStatus } from '../../adapters/github/deployments.ts';
import { commitCheckId, subjectOfCheck } from '../../adapters/github/events.ts';
import { canWrite } from '../../adapters/github/pulls.ts';
import { groupBy } from '../../model/group-by.ts';
import type { Progress } from '../../model/run.ts';
import { applyCheck, checkName, deploymentStatus } from '../../report/check.ts';
import { batchWith } from '../../store/branch.ts';
import type { Draft } from '../../store/collection.ts';
import type { Position } from '../../store/progress.ts';
import type { CommitRecord } from '../../store/reports.ts';
import { enqueue, type Next, type Visit, wakeStacks } from '../context.ts';
import { nextEdition, offersIn, positionsOf, putOff, release, retriable } from '../stack/status.ts';
import { beginCheck } from './check.ts';

const applyButton = { label: 'Apply', description: 'Release what this check shows as held', identifier: 'apply' };

/** Reports the apply of a commit of the branch, on its check and in a deployment for each cluster. */
export async function reportCommit(visit: Visit, commit: string, rerun?: true): Promise<Next> {
  const { store } = visit;
  const batch = batchWith(await store.branch.read(), commit);
  if (!batch) return undefined;
  const scope = { batch, stacks: batch.stacks };
  const record = await store.commits.edit(commit, {});
  const later = !rerun && (await putOff(visit, scope, record.content.edition));
  if (later) return later;
  const positions = await positionsOf(visit, scope);
  if (positions.length === 0) return undefined;
  if (rerun) await wakeStacks(visit, retriable(positions));

  const next = await reportOnCheck(visit, commit, record, positions, rerun);
  if (batch.commit === commit && batch.errors.length === 0) {
    await reportDeployments(
      visit,
      commit,
      record,
      positions.map(({ progress }) => progress),
    );
  }
  return next;
}

async function reportOnCheck(
  visit: Visit,
  commit: string,
  record: Draft<CommitRecord>,
  positions: Position[],
  rerun?: true,
): Promise<Next> {
  const { repo, store } = visit;
  const progress = positions.map(({ progress }) => progress);
  const { named, annotations, ...output } = applyCheck({ progress });
  const edition = nextEdition(
    rerun ? undefined : record.content.edition,
    JSON.stringify(output),
    progress,
    store.clock(),
  );
  if (typeof edition !== 'object') return edition === undefined ? undefined : { at: edition };

  // A concluded check is never changed. So its button stands for what it shows, and its annotations do not double.
  const { check } = record.content;
  const start = { commit, externalId: commitCheckId, title: output.title };
  const id = check && !check.concluded ? check.id : await beginCheck(visit, start);
  if (id !== check?.id) await record.save({ check: { id, concluded: false }, offers: undefined });

  const concluded = output.conclusion !== undefined;
  const offers = concluded ? offersIn(positions, new Set(named), new Date(store.clock()).toISOString()) : [];
  await updateCheck(repo, id, {
    ...output,
    annotations: concluded ? annotations : [],
    buttons: offers.length > 0 ? [applyButton] : [],
  });
  await record.save({ check: { id, concluded }, edition, offers });
  return undefined;
}

async function reportDeployments(
  { repo }: Visit,
  commit: string,
  record: Draft<CommitRecord>,
  progress: Progress[],
): Promise<void> {
  for (const [cluster, all] of groupBy(progress, ({ cluster }) => cluster)) {
    const stacks = all.filter(({ status }) => status !== 'off');
    const known = record.content.deployments?.[cluster];
    // A stack that is off counts as queued until its job has run, so its cluster may have a deployment to end.
    if (stacks.length === 0 && !known) continue;
    const status = deploymentStatus(stacks);
    // Between two stacks a cluster is queued again, which is no news.
    const isLull =
      status.state === 'queued' && known?.state === 'in_progress' && stacks.some(({ status }) => status === 'queued');
    if (known?.state === status.state || isLull) continue;
    const id = known?.id ?? (await findOrCreateDeployment(repo, { commit, environment: cluster }));
    await setDeploymentStatus(repo, id, status);
    await record.save({ deployments: { ...record.content.deployments, [cluster]: { id, state: status.state } } });
  }
}

export async function pressButton(
  visit: Visit,
  press: { commit: string; checkRunId: number; login: string },
): Promise<Next> {
  const record = await visit.store.commits.read(press.commit);
  if (record?.check?.id === press.checkRunId && (await canWrite(visit.repo, press.login)))
    await release(visit, record.offers ?? []);
  return undefined;
}

export async function rerunSuite(visit: Visit, commit: string): Promise<Next> {
  const checks = await ourChecks(visit.repo, commit, checkName(visit.services.config.name));
  const externalIds = new Set(checks.map(({ externalId }) => externalId));
  await enqueue(
    visit,
    [...externalIds].flatMap((externalId) => subjectOfCheck(externalId, commit) ?? []),
  );
  return undefined;
}
