import * as z from 'zod';
import type { DeploymentStatus } from '../../ports/forge.ts';
import type { Installation } from './client.ts';
import { clip, ignored, withId } from './fields.ts';

export async function findOrCreateDeployment(
  repo: Installation,
  { commit, environment, isNew }: { commit: string; environment: string; isNew?: boolean },
): Promise<number> {
  // The task tells our deployments from those of other tools.
  const which = { environment, task: `lockstep:${repo.appId}` };
  const find = async () => (await repo.client.call('GET /deployments', { sha: commit, ...which }, z.array(withId)))[0];
  // By default GitHub would merge the default branch into the ref, and refuse a commit whose checks are not green.
  const values = { ref: commit, ...which, auto_merge: false, required_contexts: [] };
  const found = isNew ? undefined : await find();
  return (found ?? (await repo.client.create('POST /deployments', values, withId, find))).id;
}

export async function setDeploymentStatus(
  repo: Installation,
  id: number,
  { state, description }: DeploymentStatus,
): Promise<void> {
  await repo.client.call(
    'POST /deployments/{id}/statuses',
    // By default a success would mark the environment's earlier deployments inactive, other tools' too.
    { id, state, description: clip(description, 140), auto_inactive: false },
    ignored,
  );
}
