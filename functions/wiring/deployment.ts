import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { foldersIn } from '../adapters/aws/bucket.ts';
import { askFunction, readDeployment } from '../adapters/aws/deployment.ts';
import { secretsManager } from '../adapters/aws/secrets.ts';
import { appCredentials, GitHubApp } from '../adapters/github/app.ts';
import { silentLog } from '../adapters/log.ts';
import { findRepository, type OperatorConfig, operatorConfig } from '../config/operator.ts';
import type { Deployment } from '../config/settings.ts';
import { InputError, messageOf } from '../model/errors.ts';
import { prefixOfRepository, Store } from '../store/store.ts';
import { awsStorage } from './aws-storage.ts';

export function configOf({ functions }: Deployment): Promise<OperatorConfig> {
  return askFunction(functions.plan, { inspect: 'config' }, operatorConfig);
}

/** Undefined until setup has run. */
export async function appOf({ secrets }: Deployment) {
  const secret = await secretsManager().read(secrets.app);
  try {
    return secret && appCredentials.parse(JSON.parse(secret.value));
  } catch {
    throw new InputError(
      `The secret ${secrets.app} does not hold an App's id and key. Run lockstep setup --replace --app-id ID --private-key-file FILE.`,
    );
  }
}

/** One repository's documents in a deployment. Once the repository has state, GitHub is not asked. */
export async function deploymentStore(name: string, folder: string, repository?: string): Promise<Store> {
  const [deployment, wanted] = await Promise.all([readDeployment(name), repository ? [repository] : remotesOf(folder)]);
  const storage = awsStorage(deployment.bucket, deployment.table);
  const prefixes = await foldersIn(deployment.bucket, 'repositories/');
  const stored = await Promise.all(prefixes.map((prefix) => withRepository(new Store(storage, prefix))));
  const storeOf = (names: string[]) => {
    const lowered = names.map((each) => each.toLowerCase());
    const [first, ...more] = stored.filter(({ repository }) => lowered.includes(repository?.toLowerCase() ?? ''));
    return more.length === 0 ? first?.store : undefined;
  };
  const found = storeOf(wanted);
  if (found) return found;

  // A repository may have no state yet, and then only the configuration lists it.
  const config = await configOf(deployment).catch((error) => {
    throw new InputError(
      `${messageOf(error)} With --repository OWNER/NAME, the CLI finds stored state without that function.`,
    );
  });
  const chosen = choose(name, config, wanted, repository);
  return storeOf([chosen]) ?? new Store(storage, prefixOfRepository(await idOf(chosen, deployment, config)));
}

function choose(name: string, config: OperatorConfig, wanted: string[], flag?: string): string {
  const served = config.repositories.map(({ name }) => name);
  const matches = new Set(wanted.flatMap((each) => findRepository(config, each)?.name ?? []));
  const [first, ...more] = matches.size > 0 || flag ? matches : served;
  if (first && more.length === 0) return first;
  const problem = flag ? `does not serve ${flag}` : 'serves several repositories';
  throw new InputError(`The deployment ${name} ${problem}. Give --repository one of: ${served.join(', ')}.`);
}

async function withRepository(store: Store): Promise<{ store: Store; repository?: string }> {
  for (const name of await store.states.names()) {
    // A damaged state must not hide the other stacks, or keep anyone from rebuilding it.
    const state = await store.states.read(name).catch((error) => {
      if (!(error instanceof InputError)) throw error;
    });
    if (state?.repository) return { store, repository: state.repository };
  }
  return { store };
}

async function idOf(repository: string, deployment: Deployment, { github }: OperatorConfig): Promise<number> {
  try {
    const app = await appOf(deployment);
    if (!app) throw new InputError('There is no GitHub App yet. Run lockstep setup.');
    const client = new GitHubApp({ apiUrl: github.apiUrl, credentials: async () => app, log: silentLog });
    return (await client.repository(repository)).id;
  } catch (error) {
    const url = `s3://${deployment.bucket}/repositories/ID?table=${deployment.table}`;
    throw new InputError([
      { message: messageOf(error) },
      { message: `The bucket does not tell the id of ${repository} either. If you know it, pass --state '${url}'.` },
    ]);
  }
}

/** As owner/name. None where the folder is no clone, or git is missing. */
async function remotesOf(folder: string): Promise<string[]> {
  const listing = await promisify(execFile)('git', ['-C', folder, 'remote', '--verbose']).catch(() => undefined);
  const lines = listing?.stdout.matchAll(/[:/]([\w.-]+\/[\w.-]+?)(?:\.git)?\/? \(fetch\)/g) ?? [];
  return [...lines].flatMap(([, name]) => name ?? []);
}
