import type { Stack } from '../config/stacks.ts';
import { timings } from '../config/timings.ts';
import { readStacks } from '../manifests/stacks-file.ts';
import type { GitCheckout } from '../model/checkout.ts';
import { LockstepError, type Problem } from '../model/errors.ts';
import { remember } from '../model/remember.ts';
import type { Keyring } from '../ports/keyring.ts';
import { type ClusterAccess, Workspace } from '../stacks/workspace.ts';
import type { JobContext } from './context.ts';

/** The repository at one commit, or at one would-be merge. */
export interface Revision {
  checkout: GitCheckout;
  /** Those that this deployment serves. */
  stacks: Stack[];
  /** Those that it leaves to other deployments. */
  foreign: Stack[];
  /** What is wrong with lockstep.yaml. There are then no stacks. */
  errors: Problem[];
}

const readings = new WeakMap<GitCheckout, Promise<Stack[] | undefined>>();

export async function revisionOf({ services, settings }: JobContext, checkout: GitCheckout): Promise<Revision> {
  // A deployment with a name shares the repository, so a cluster that it does not know is another one's.
  const isServed = ({ cluster }: Stack) =>
    !services.config.name || settings.clusters.some(({ name }) => name === cluster);
  try {
    const all = (await remember(readings, checkout, () => readStacks(checkout))) ?? [];
    return { checkout, stacks: all.filter(isServed), foreign: all.filter((stack) => !isServed(stack)), errors: [] };
  } catch (error) {
    if (error instanceof LockstepError) return { checkout, stacks: [], foreign: [], errors: error.problems };
    throw error;
  }
}

export async function revisionAt(context: JobContext, commit: string): Promise<Revision> {
  return revisionOf(context, await context.source.at(commit));
}

export function workspaceOf({ services, settings, store, log }: JobContext, { checkout, stacks }: Revision): Workspace {
  const keyrings = new Map<string, Keyring>();
  function access(cluster: string): ClusterAccess {
    const grant = settings.clusters.find(({ name }) => name === cluster);
    if (grant)
      return { namespaces: grant.namespaces, keyring: remember(keyrings, cluster, () => services.keyringOf(cluster)) };
    const allowed = settings.clusters.map(({ name }) => name).join(', ');
    const message = `This repository may not reach a cluster named ${cluster}. Use one of ${allowed}, or ask Lockstep's operator.`;
    throw new LockstepError({ file: 'lockstep.yaml', message });
  }
  const { renderer, clusters } = services;
  return new Workspace({
    ...services.remotesFor(settings.name),
    checkout,
    stacks,
    store,
    log,
    renderer,
    clusters,
    access,
  });
}

/** The stacks, beside those given, whose newest commit may not be applied yet. */
export function withOutOfSync({ store }: JobContext, workspace: Workspace, stacks: Stack[]): () => Promise<Stack[]> {
  return async () => {
    const names = await store.schedule.outOfSyncStacks();
    for (const { name } of stacks) names.add(name);
    return workspace.stacks.filter(({ name }) => names.has(name));
  };
}

export function planningTooLong(): LockstepError {
  return new LockstepError('Planning took longer than a job may. Split the change, or the stack.');
}

/** Ends a plan while there is still time to say so. */
export function planningSignal({ limit, store }: JobContext): AbortSignal {
  const controller = new AbortController();
  const timeout = AbortSignal.timeout(Math.max(0, Math.round(limit.deadline - timings.windDown - store.clock.now())));
  timeout.addEventListener('abort', () => controller.abort(planningTooLong()));
  return controller.signal;
}

export async function findRevision(context: JobContext, commit: string): Promise<Revision | undefined> {
  return (await context.source.has(commit)) ? revisionAt(context, commit) : undefined;
}
