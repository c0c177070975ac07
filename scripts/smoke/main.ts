// Takes a real deployment through a plan, a merge and an expired token. docs/guides/smoke.md says how to run it.
import { program } from 'commander';
import { readDeployment } from '../../functions/adapters/aws/deployment.ts';
import type { OperatorConfig } from '../../functions/config/operator.ts';
import { InputError, messageOf } from '../../functions/model/errors.ts';
import { configOf } from '../../functions/wiring/deployment.ts';
import { scratchCluster, type Undo } from './cluster.ts';
import { scratchRepository } from './repository.ts';
import { smoke, stacksFile, tellStory } from './story.ts';

const options = program
  .name('npm run smoke --')
  .requiredOption('--deployment <stack>', 'the CloudFormation stack')
  .requiredOption('--context <name>', 'the kubeconfig context of a cluster that the deployment can reach')
  .option('--remote <url>', 'what git clones (default: the repository over HTTPS)')
  .parse()
  .opts<{ deployment: string; context: string; remote?: string }>();

/** The test touches only what the operator has set aside for it, under the cluster name "smoke". */
function setAside({ repositories, clusters }: OperatorConfig) {
  const cluster = clusters[smoke];
  const repository = repositories.find((each) => each.clusters.some(({ name }) => name === smoke));
  const namespace = repository?.clusters.find(({ name }) => name === smoke)?.namespaces?.[0];
  if (repository && namespace && cluster && 'secret' in cluster && !cluster.server)
    return { repository, namespace, secret: cluster.secret };
  throw new InputError(
    `Add the cluster ${smoke}: { secret: 'lockstep/smoke' } to the deployment, and give a scratch repository { name: '${smoke}', namespaces: ['lockstep-smoke'] }. Then deploy.`,
  );
}

async function main(undo: Undo): Promise<void> {
  const { deployment, context } = options;
  const token = process.env.GITHUB_TOKEN;
  if (!token) throw new InputError('Set GITHUB_TOKEN to a token that may open and merge pull requests.');
  const config = await configOf(await readDeployment(deployment));
  const { repository, namespace, secret } = setAside(config);
  const remote = options.remote ?? `${config.github.webUrl.replace(/\/$/, '')}/${repository.name}.git`;

  const repo = await scratchRepository({ ...repository, remote, apiUrl: config.github.apiUrl, token }, undo);
  await repo.requireSameOrMissing('lockstep.yaml', stacksFile(namespace));
  const cluster = await scratchCluster({ context, namespace, secret }, undo);
  await tellStory({ deployment, repository: repository.name, namespace, repo, cluster });
  console.log(`The smoke test passed. Now remove ${repository.name} and the cluster ${smoke} from the deployment.`);
}

function fail(error: unknown): void {
  console.error(`FAILED  ${messageOf(error)}`);
  process.exitCode = 1;
}

const cleanUps: (() => Promise<unknown>)[] = [];
const interrupted = new Promise((_, reject) => process.on('SIGINT', () => reject(new Error('Interrupted.'))));
await Promise.race([main((cleanUp) => cleanUps.unshift(cleanUp)), interrupted]).catch(fail);
for (const cleanUp of cleanUps) await cleanUp().catch(fail);
// After an interruption the story would go on waiting.
process.exit();
