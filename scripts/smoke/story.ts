import { randomBytes } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { diagnoseDeployment } from '../../cli/admin/doctor.ts';
import { InputError } from '../../functions/model/errors.ts';
import { deploymentStore } from '../../functions/wiring/deployment.ts';
import type { ScratchCluster } from './cluster.ts';
import { until } from './programs.ts';
import type { ScratchRepository } from './repository.ts';

/** Of the stack, its folder, its cluster and its one ConfigMap. */
export const smoke = 'smoke';

export const stacksFile = (namespace: string) =>
  `stacks:\n  - { name: ${smoke}, path: ${smoke}, cluster: ${smoke}, namespace: ${namespace} }\n`;

const manifest = (value: string) => ({
  [`${smoke}/value.yaml`]: `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${smoke}\ndata:\n  value: ${value}\n`,
});

interface Stage {
  deployment: string;
  repository: string;
  namespace: string;
  repo: ScratchRepository;
  cluster: ScratchCluster;
}

const passed = (what: string) => console.log(`ok  ${what}`);

/** Judges from outside: by GitHub's comments, by kubectl, and by the stored state. */
export async function tellStory({ deployment, repository, namespace, repo, cluster }: Stage): Promise<void> {
  const id = randomBytes(3).toString('hex');
  const [first, second] = [`first-${id}`, `second-${id}`];
  const failures = async () => (await diagnoseDeployment(deployment)).filter(({ status }) => status === 'failed');
  const confirmed = async () =>
    (await (await deploymentStore(deployment, '.', repository)).states.read(smoke))?.objects;
  async function requireValue(expected: string): Promise<void> {
    const value = await cluster.valueIn(smoke);
    if (value !== expected) throw new InputError(`The cluster holds ${value}, and should hold ${expected}.`);
  }

  await cluster.issueToken();
  const problems = (await failures()).map(({ subject, message }) => ({ message: `${subject}: ${message}` }));
  if (problems.length > 0) throw new InputError(problems);
  passed('doctor finds no failure.');

  const create = await repo.openPullRequest(`smoke-${first}`, {
    'lockstep.yaml': stacksFile(namespace),
    ...manifest(first),
  });
  await create.untilCommentSays(first);
  passed(`Lockstep planned ${create.url}`);
  await create.merge();
  await create.untilCommentSays('Applied');
  await requireValue(first);
  const before = await confirmed();
  if (before?.length !== 1) throw new InputError('The state does not hold the ConfigMap that was applied.');
  passed('Lockstep applied its merge.');

  const change = await repo.openPullRequest(`smoke-${second}`, manifest(second));
  await change.untilCommentSays(`${first} → ${second}`);
  passed(`Lockstep planned ${change.url}`);
  await cluster.endToken();
  // The API server trusts a token that it has checked for some seconds more.
  await until('the cluster refuses the token', async () =>
    (await failures()).some(({ subject, message }) => subject === `Cluster ${smoke}` && message.includes('(401)')),
  );
  await change.merge();
  await change.untilCommentSays('Apply failed');
  await requireValue(first);
  if (!isDeepStrictEqual(await confirmed(), before)) throw new InputError('The state moved, and the cluster did not.');
  passed('With an expired token the apply failed, and neither the cluster nor the state moved.');

  await cluster.issueToken();
  await change.untilCommentSays('Applied');
  await requireValue(second);
  passed('With a new token Lockstep applied that merge by itself.');
}
