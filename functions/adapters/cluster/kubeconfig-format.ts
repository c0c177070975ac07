import { CORE_SCHEMA, loadAll, mergeTag, YAMLException } from 'js-yaml';
import * as z from 'zod';
import { InputError } from '../../model/errors.ts';
import { isProxyUrl } from '../network/proxies.ts';
import type { ClusterCredential } from './credential.ts';

// The client library's reader merges files unlike kubectl, ignores tokenFile, and quotes the file in its errors.

export const kubeconfigYaml = CORE_SCHEMA.withTags(mergeTag);

/** kubectl writes null or "" for what is not set. */
const unset = (value: unknown) => (value === null || value === '' ? undefined : value);
const optional = <Schema extends z.ZodType>(schema: Schema) => z.preprocess(unset, schema.optional()).optional();
const text = optional(z.string());

const cluster = z.object({
  server: text,
  'certificate-authority': text,
  'certificate-authority-data': text,
  'insecure-skip-tls-verify': optional(z.boolean()),
  'tls-server-name': text,
  'proxy-url': text,
  extensions: optional(z.array(z.object({ name: z.string(), extension: z.unknown() }))),
});
export type ClusterEntry = z.infer<typeof cluster>;

const exec = z.object({
  apiVersion: z.string(),
  command: z.string(),
  args: optional(z.array(z.string())),
  env: optional(z.array(z.object({ name: z.string(), value: z.string() }))),
  installHint: text,
  interactiveMode: text,
  provideClusterInfo: optional(z.boolean()),
});
export type ExecPlugin = z.infer<typeof exec>;

const oidcSettings = z.object({
  'id-token': text,
  'refresh-token': text,
  'client-id': text,
  'client-secret': text,
  'idp-issuer-url': text,
  'idp-certificate-authority': text,
  'idp-certificate-authority-data': text,
});
export type OidcSettings = z.infer<typeof oidcSettings>;

const user = z.object({
  token: text,
  tokenFile: text,
  username: text,
  password: text,
  'client-certificate': text,
  'client-certificate-data': text,
  'client-key': text,
  'client-key-data': text,
  'auth-provider': optional(z.object({ name: z.string(), config: optional(oidcSettings) })),
  exec: optional(exec),
  as: text,
  'as-uid': text,
  'as-groups': optional(z.array(z.string())),
  'as-user-extra': optional(z.record(z.string(), z.array(z.string()))),
});
export type UserEntry = z.infer<typeof user>;

const name = z.string();
const kubeconfig = z.object({
  'current-context': text,
  contexts: optional(z.array(z.object({ name, context: z.object({ cluster: text, user: text }) }))),
  clusters: optional(z.array(z.object({ name, cluster }))),
  users: optional(z.array(z.object({ name, user: optional(user) }))),
});
export type Kubeconfig = z.infer<typeof kubeconfig>;

/** `origin` names the text in errors, which never quote it. */
export function parseKubeconfig(source: string, origin: string): Kubeconfig {
  const invalid = (cause: string) => new InputError(`${origin} is not a kubeconfig: ${cause}. Correct or replace it.`);
  let document: unknown;
  try {
    document = loadAll(source, { schema: kubeconfigYaml })[0] ?? {};
  } catch (error) {
    throw invalid(
      `its YAML is broken${error instanceof YAMLException && error.mark ? ` on line ${error.mark.line + 1}` : ''}`,
    );
  }
  const parsed = kubeconfig.safeParse(document);
  if (parsed.success) return parsed.data;
  throw invalid(
    parsed.error.issues.map(({ path, message }) => `${path.join('.') || 'at the top'}: ${message}`).join('; '),
  );
}

export interface Context {
  cluster: ClusterEntry & { server: string };
  user: UserEntry;
}

/** As in kubectl, the first kubeconfig to set a name or the current context wins. */
export function selectContext(configs: Kubeconfig[], origin: string, wanted?: string): Context & { userName?: string } {
  const contexts = configs.flatMap((config) => config.contexts ?? []);
  const name = wanted ?? configs.map((config) => config['current-context']).find(Boolean);
  const context = contexts.find((entry) => entry.name === name)?.context;
  if (!context) {
    const names = [...new Set(contexts.map((entry) => entry.name))].sort();
    const remedy =
      names.length > 0
        ? `Choose one of: ${names.join(', ')}. The CLI takes it as --context.`
        : 'It has none at all: add your cluster to it.';
    throw new InputError(`${origin} has no ${name ? `context "${name}"` : 'current context'}. ${remedy}`);
  }

  const lacks = (what: string) => new InputError(`${origin} lacks ${what}, which context "${name}" needs. Add it.`);
  const cluster = configs.flatMap((config) => config.clusters ?? []).find((entry) => entry.name === context.cluster);
  const server = cluster?.cluster.server;
  if (!server) throw lacks(`a server for cluster "${context.cluster ?? ''}"`);
  const user = configs.flatMap((config) => config.users ?? []).find((entry) => entry.name === context.user);
  if (context.user && !user) throw lacks(`user "${context.user}"`);
  return { cluster: { ...cluster.cluster, server }, user: user?.user ?? {}, userName: user?.name };
}

/** For a context whose files, plugin and provider the caller has already turned into data. */
export function credentialOf({ cluster, user }: Context, origin: string): ClusterCredential {
  const server = (cluster.server.includes('://') ? cluster.server : `https://${cluster.server}`).replace(/\/+$/, '');
  const proxyUrl = cluster['proxy-url'];
  if (proxyUrl && !isProxyUrl(proxyUrl)) {
    throw new InputError(`${origin} has a proxy-url that is not an http, https or socks5 address. Correct it.`);
  }
  const impersonation = impersonationHeaders(user, origin);
  // Like kubectl, send no credential in the clear.
  if (server.startsWith('http:')) return { server, proxyUrl, headers: impersonation, tls: {} };

  const decoded = (data?: string) => (data ? Buffer.from(data, 'base64') : undefined);
  const tls = {
    ca: decoded(cluster['certificate-authority-data']),
    cert: decoded(user['client-certificate-data']),
    key: decoded(user['client-key-data']),
    servername: cluster['tls-server-name'],
    ...(cluster['insecure-skip-tls-verify'] && { rejectUnauthorized: false }),
  };
  const basic = user.username && `Basic ${Buffer.from(`${user.username}:${user.password ?? ''}`).toString('base64')}`;
  const authorization = user.token ? `Bearer ${user.token.trim()}` : basic;
  return { server, proxyUrl, headers: { ...impersonation, ...(authorization && { authorization }) }, tls };
}

function impersonationHeaders(user: UserEntry, origin: string): Record<string, string> {
  const headers = Object.entries({
    'impersonate-user': user.as ? [user.as] : [],
    'impersonate-uid': user['as-uid'] ? [user['as-uid']] : [],
    'impersonate-group': user['as-groups'] ?? [],
  });
  for (const [key, values] of Object.entries(user['as-user-extra'] ?? {})) {
    headers.push([`impersonate-extra-${encodeURIComponent(key)}`, values]);
  }
  // The API server wants one header line for each value, and a credential holds one line for each name.
  if (headers.some(([, values]) => values.length > 1)) {
    throw new InputError(
      `${origin} impersonates several groups or extra values. Lockstep takes one of each: keep one.`,
    );
  }
  return Object.fromEntries(headers.flatMap(([name, values]) => values.map((value) => [name, value])));
}
