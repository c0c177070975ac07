import { existsSync } from 'node:fs';
import { realpath, stat } from 'node:fs/promises';
import { dirname, join, relative, sep } from 'node:path';
import { httpClusters } from '../adapters/cluster/clusters.ts';
import { currentContextIn, kubeconfigCredentials } from '../adapters/local/kubeconfig.ts';
import { localRenderer } from '../adapters/local/renderer.ts';
import { Renewing } from '../adapters/renewing.ts';
import { folderCheckout } from '../manifests/folder-checkout.ts';
import { readStacks } from '../manifests/stacks-file.ts';
import { InputError } from '../model/errors.ts';
import { remember } from '../model/remember.ts';
import type { Clusters } from '../ports/clusters.ts';
import type { Log } from '../ports/log.ts';
import { type Choice, chooseStacks, currentContext, soleStack } from '../stacks/choose.ts';
import { Workspace } from '../stacks/workspace.ts';
import { Store } from '../store/store.ts';
import { userKeys } from './keys.ts';
import { userRemotes } from './remotes.ts';
import { openStorage } from './storage.ts';

export interface FolderOptions extends Choice {
  kubeconfig?: string;
  state?: string;
  /** A CloudFormation stack, which stands in for `state`. */
  deployment?: string;
  repository?: string;
  /** Fetches no chart, remote base or file. */
  offline?: boolean;
}

const deploymentStores = new Map<string, Promise<Store>>();

export async function openStore(folder: string, { state, deployment, repository }: FolderOptions): Promise<Store> {
  if (deployment && !state) {
    // Loaded only now, so that a state folder does not pay for the AWS SDK.
    const find = async () => (await import('./deployment.ts')).deploymentStore(deployment, folder, repository);
    return remember(deploymentStores, JSON.stringify([deployment, folder, repository]), find);
  }
  if (repository)
    throw new InputError("--repository chooses one of a deployment's repositories, so give --deployment too.");
  const { storage, prefix } = await openStorage(state ?? join(folder, '.lockstep'));
  return new Store(storage, prefix);
}

/** A folder on disk, whose clusters are a kubeconfig's contexts. */
export async function openFolder(folder: string, options: FolderOptions, log: Log) {
  if (!(await stat(folder).catch(() => undefined))?.isDirectory()) {
    throw new InputError({
      file: folder,
      message: 'This is not a folder. Name the folder that holds lockstep.yaml or the manifests.',
    });
  }
  const [declared, store] = await Promise.all([readStacks(folderCheckout(folder)), openStore(folder, options)]);
  // An overlay's bases lie outside its folder, so a sole stack is read as part of its repository.
  const top = await realpath(folder);
  const root = declared ? top : (repositoryAround(top) ?? top);
  const sole = async () =>
    soleStack(relative(root, top).replaceAll(sep, '/'), await currentContextIn(options.kubeconfig), options.stack);
  const { stacks, chosen } = chooseStacks(declared ?? [await sole()], options);
  const checkout = folderCheckout(root);
  const clusters = kubeconfigClusters(options.kubeconfig);
  const keyring = userKeys();
  return {
    workspace: new Workspace({
      checkout,
      stacks,
      store,
      ...userTools(options),
      clusters,
      log,
      showsEveryError: true,
      access: () => ({ keyring }),
    }),
    chosen,
    hasStacksFile: declared !== undefined,
  };
}

/** What the CLI renders with. */
export function userTools({ offline }: Pick<FolderOptions, 'offline'>) {
  return { renderer: localRenderer(), ...userRemotes(offline) };
}

/** A cluster's name is a context of the kubeconfig. */
export function kubeconfigClusters(file: string | undefined): Clusters {
  return httpClusters(
    (name) =>
      new Renewing(
        kubeconfigCredentials({ file, context: name === currentContext ? undefined : name, mayPrompt: true }),
      ),
  );
}

function repositoryAround(folder: string): string | undefined {
  if (existsSync(join(folder, '.git'))) return folder;
  return dirname(folder) === folder ? undefined : repositoryAround(dirname(folder));
}
