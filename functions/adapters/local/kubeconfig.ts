import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, delimiter, dirname, join, resolve } from 'node:path';
import { messageOf, TransientError } from '../../model/errors.ts';
import type { Credentials } from '../cluster/credential.ts';
import {
  credentialOf,
  type Kubeconfig,
  parseKubeconfig,
  selectContext,
  type UserEntry,
} from '../cluster/kubeconfig-format.ts';
import { runExecPlugin } from './exec-plugin.ts';
import { unlessMissing } from './files.ts';

/** Credentials are renewed a minute early, so this reads a rotating token once a minute, as kubectl does. */
const tokenFileLifeMs = 120_000;

interface Options {
  file?: string;
  context?: string;
  /** Lets an exec plugin use the terminal, if there is one. */
  mayPrompt?: boolean;
  /** The folder under which a pod's files are mounted. */
  podRoot?: string;
}

/** Finds its files as kubectl does, and reads them again on every call. */
export function kubeconfigCredentials({ file, context, mayPrompt = false, podRoot }: Options = {}): Credentials {
  return async () => {
    const files = file ? [file] : defaultFiles();
    const found = await Promise.all(files.map(readKubeconfig));
    const pod = await podInstead(found, file, podRoot);
    const configs = [...found, pod].filter((config) => config !== undefined);
    if (configs.length === 0) {
      throw new TransientError(
        `There is no kubeconfig at ${files.join(' or ')}. Name one with --kubeconfig or KUBECONFIG.`,
      );
    }
    const origin = pod ? "The pod's service account" : `The kubeconfig ${files.join(delimiter)}`;
    const { cluster, user, userName = '' } = selectContext(configs, origin, context);

    const remedy = pod ? 'Set automountServiceAccountToken: true, or name a kubeconfig.' : 'Correct that entry.';
    const read = (path: string) =>
      readFile(path).catch((error) => {
        throw new TransientError(`${origin} names a file that cannot be read: ${messageOf(error)}. ${remedy}`);
      });
    const inline = async (path?: string) => path && (await read(path)).toString('base64');
    cluster['certificate-authority-data'] ??= await inline(cluster['certificate-authority']);
    user['client-certificate-data'] ??= await inline(user['client-certificate']);
    user['client-key-data'] ??= await inline(user['client-key']);
    const credentialWith = (issued: UserEntry, expiresAt?: number) => ({
      ...credentialOf({ cluster, user: { ...user, ...issued } }, origin),
      expiresAt,
    });

    const token = user.tokenFile ? (await read(user.tokenFile)).toString() : user.token;
    if (token) return credentialWith({ token }, user.tokenFile ? Date.now() + tokenFileLifeMs : undefined);
    if (user['auth-provider']) {
      const { name, config = {} } = user['auth-provider'];
      // Of the old providers kubectl still knows only this one.
      if (name !== 'oidc') {
        throw new TransientError(
          `${origin} has no token from its auth-provider ${name}. Replace that with its exec plugin.`,
        );
      }
      config['idp-certificate-authority-data'] ??= await inline(config['idp-certificate-authority']);
      const home = files.find((_, index) => found[index]?.users?.some((entry) => entry.name === userName)) ?? '';
      const { token, expiresAt } = await (await import('./oidc.ts')).oidcToken(config, { file: home, name: userName });
      return credentialWith({ token }, expiresAt);
    }
    if (!user.exec) return credentialWith({});

    // A plugin is told the authority itself, not where it is kept.
    const { 'certificate-authority': _path, ...told } = cluster;
    const { user: issued, expiresAt } = await runExecPlugin(user.exec, told, mayPrompt);
    return credentialWith(issued, expiresAt);
  };
}

/** Undefined where there is none. Whoever then needs a credential is told why. */
export async function currentContextIn(file?: string): Promise<string | undefined> {
  const found = await Promise.all(
    (file ? [file] : defaultFiles()).map((each) => readKubeconfig(each).catch((): Kubeconfig => ({}))),
  );
  return [...found, await podInstead(found, file)].map((config) => config?.['current-context']).find(Boolean);
}

/** A kubeconfig that was named but is missing stays an error, or a typo would send changes to the pod's own cluster. */
async function podInstead(found: (Kubeconfig | undefined)[], file?: string, root?: string) {
  const { KUBECONFIG, KUBERNETES_SERVICE_HOST, KUBERNETES_SERVICE_PORT } = process.env;
  if (file || KUBECONFIG || found.some(Boolean) || !KUBERNETES_SERVICE_HOST || !KUBERNETES_SERVICE_PORT)
    return undefined;
  // Loaded only now, because the client library is large.
  return (await import('./in-cluster.ts')).inClusterKubeconfig(root);
}

function defaultFiles(): string[] {
  const listed = (process.env.KUBECONFIG ?? '').split(delimiter).filter(Boolean);
  return listed.length > 0 ? listed : [join(homedir(), '.kube', 'config')];
}

async function readKubeconfig(file: string): Promise<Kubeconfig | undefined> {
  const text = await unlessMissing(readFile(file, 'utf8')).catch((error) => {
    throw new TransientError(
      `Could not read the kubeconfig ${file}: ${messageOf(error)}. Check the path and its permissions.`,
    );
  });
  if (text === undefined) return undefined;

  // Paths count from the file that holds them.
  const config = parseKubeconfig(text, file);
  const absolute = (path?: string) => path && resolve(dirname(file), path);
  for (const { cluster } of config.clusters ?? []) {
    cluster['certificate-authority'] = absolute(cluster['certificate-authority']);
  }
  for (const { user = {} } of config.users ?? []) {
    for (const field of ['tokenFile', 'client-certificate', 'client-key'] as const) user[field] = absolute(user[field]);
    if (user.exec && basename(user.exec.command) !== user.exec.command) {
      user.exec.command = resolve(dirname(file), user.exec.command);
    }
  }
  return config;
}
