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

/** Finds its files as kubectl does, and reads them again on every call. */
export function kubeconfigCredentials({ file, context }: { file?: string; context?: string } = {}): Credentials {
  return async () => {
    const files = file ? [file] : defaultFiles();
    const configs = (await Promise.all(files.map(readKubeconfig))).filter((config) => config !== undefined);
    if (configs.length === 0) {
      throw new TransientError(
        `There is no kubeconfig at ${files.join(' or ')}. Name one with --kubeconfig or KUBECONFIG.`,
      );
    }
    const origin = `The kubeconfig ${files.join(delimiter)}`;
    const { cluster, user } = selectContext(configs, origin, context);

    const inline = async (path?: string) => path && (await readReferenced(path, origin)).toString('base64');
    cluster['certificate-authority-data'] ??= await inline(cluster['certificate-authority']);
    user['client-certificate-data'] ??= await inline(user['client-certificate']);
    user['client-key-data'] ??= await inline(user['client-key']);
    if (user.tokenFile) user.token = (await readReferenced(user.tokenFile, origin)).toString();
    if (user['auth-provider']) user.token ??= providedToken(user['auth-provider'], origin);
    if (!user.exec || user.token) return credentialOf({ cluster, user }, origin);

    // A plugin is told the authority itself, not where it is kept.
    const { 'certificate-authority': _path, ...told } = cluster;
    const { user: issued, expiresAt } = await runExecPlugin(user.exec, told);
    return { ...credentialOf({ cluster, user: { ...user, ...issued } }, origin), expiresAt };
  };
}

/** Of the old providers kubectl still knows only this one, and keeps its token fresh in the file. */
function providedToken({ name, config }: NonNullable<UserEntry['auth-provider']>, origin: string): string {
  if (name === 'oidc' && config?.['id-token']) return config['id-token'];
  const remedy = name === 'oidc' ? 'Sign in with kubectl first.' : 'Replace that with its exec plugin.';
  throw new TransientError(`${origin} has no token from its auth-provider ${name}. ${remedy}`);
}

/** Undefined where there is none. Whoever then needs a credential is told why. */
export async function currentContextIn(file?: string): Promise<string | undefined> {
  const configs = await Promise.all(
    (file ? [file] : defaultFiles()).map((each) => readKubeconfig(each).catch(() => undefined)),
  );
  return configs.map((config) => config?.['current-context']).find(Boolean);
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

function readReferenced(file: string, origin: string): Promise<Buffer> {
  return readFile(file).catch((error) => {
    throw new TransientError(`${origin} names a file that cannot be read: ${messageOf(error)}. Correct that entry.`);
  });
}
