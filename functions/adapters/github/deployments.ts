import * as z from 'zod';
import type { Deployment, DeploymentStatus } from '../../ports/forge.ts';
import type { Installation } from './client.ts';
import { clip, ignored, withId } from './fields.ts';

export function deploymentsOf(repo: Installation, { commit, environment }: Deployment): Promise<{ id: number }[]> {
  return repo.client.call('GET /deployments', { sha: commit, environment, task: taskOf(repo) }, z.array(withId));
}

export async function createDeployment(repo: Installation, deployment: Deployment): Promise<number> {
  const { commit: ref, environment } = deployment;
  // By default GitHub would merge the default branch into the ref, and refuse a commit whose checks are not green.
  const values = { ref, environment, task: taskOf(repo), auto_merge: false, required_contexts: [] };
  const find = async () => (await deploymentsOf(repo, deployment))[0];
  return (await repo.client.create('POST /deployments', values, withId, find)).id;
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

/** The task tells our deployments from those of other tools. */
function taskOf({ appId }: Installation): string {
  return `lockstep:${appId}`;
}
