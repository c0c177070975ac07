import * as z from 'zod';
import { notifications } from './notifications.ts';

const repositoryName = z.string().regex(/^[\w.-]+\/[\w.-]+$/, 'write owner/name');

const address = z.url({ protocol: /^https?$/, error: 'write an address that starts with https://' });

const approver = z.string().regex(/^[\w.-]+(\[bot\]|\/[\w.-]+)?$/, 'write a login or org/team, without @');

/** A repository's access to one cluster. */
const grant = z.strictObject({
  name: z.string(),
  /** With these patterns, the repository reaches only those namespaces, and nothing else that is cluster-scoped. */
  namespaces: z.array(z.string()).min(1).optional(),
  /** Logins and `org/team`. Nothing is applied to the cluster until one of them has approved it. */
  approvers: z.array(approver).min(1).optional(),
});

const repository = z.strictObject({
  name: repositoryName,
  branch: z.string().min(1).default('main'),
  clusters: z.array(grant).min(1),
});
export type RepositoryConfig = z.infer<typeof repository>;

/** The keys that open the SOPS files of one cluster's stacks. */
const sops = z
  .strictObject({
    /** Holds age keys, one a line. */
    ageSecret: z
      .string()
      .regex(/^(?![\s\S]*AGE-SECRET-KEY-)./, 'name the secret that holds the key, not the key')
      .optional(),
    kmsKeys: z
      .array(
        z.string().regex(/^arn:aws[\w-]*:kms:[a-z\d-]+:\d+:key\/[\w-]+$/, 'write arn:aws:kms:REGION:ACCOUNT:key/ID'),
      )
      .optional(),
  })
  .optional();

const cluster = z.union([
  z.strictObject({
    eks: z.strictObject({ name: z.string(), region: z.string().optional(), roleArn: z.string().optional() }),
    sops,
  }),
  /** The secret holds a kubeconfig, or, when `server` is given, a bearer token. */
  z.strictObject({ secret: z.string(), server: address.optional(), certificateAuthority: z.string().optional(), sops }),
  /** A kubeconfig context, for `lockstep serve`. */
  z.strictObject({ context: z.string(), sops }),
]);
export type ClusterConfig = z.infer<typeof cluster>;

const oneHost = z
  .string()
  .regex(/^([a-z\d.-]+|\[[a-f\d:]+\])(:\d+)?$/, 'write one host alone, in lower case, as in charts.example.com');

const chartLogin = z.strictObject({
  host: oneHost.describe("The host in a chart's repository address. No other host gets the login."),
  secret: z.string().min(1).describe('The secret that holds USER:PASSWORD. For serve, a file.'),
  tokenHost: oneHost
    .optional()
    .describe("The host of a registry's token service, if that is another one. It gets the login too."),
});

/** Which repositories may reach which clusters. A repository's lockstep.yaml only chooses among these. */
export const operatorConfig = z
  .strictObject({
    /** Tells deployments apart on the check and the comment, when several serve one repository. */
    name: z
      .string()
      .regex(/^[a-z0-9][a-z0-9-]{0,31}$/, 'use up to 32 lower-case letters, digits and "-"')
      .optional(),
    repositories: z.array(repository).min(1),
    clusters: z.record(z.string(), cluster),
    github: z
      .strictObject({
        apiUrl: address.default('https://api.github.com'),
        webUrl: address.default('https://github.com'),
      })
      .prefault({}),
    /** The hosts that charts, remote bases and files may be fetched from, redirects included. `*` matches anything. */
    sourceHosts: z
      .array(
        z
          .string()
          .regex(
            /^([a-z\d*.-]+|\[[a-f\d:]+\])(:[\d*]+)?$/,
            'write a host alone, in lower case, as in charts.example.com',
          ),
      )
      .default([]),
    chartLogins: z.array(chartLogin).optional().describe('Logins for private chart repositories and registries.'),
    /** The private repositories that any stack may use as a remote base. The App must be installed on them. */
    privateBases: z.array(repositoryName).default([]),
    /** How often each cluster is checked for drift. 0 turns that off. */
    driftMinutes: z.number().int().min(0).default(60),
    notifications,
  })
  .superRefine(({ repositories, clusters }, context) => {
    const refuse = (message: string, ...path: (string | number)[]) =>
      context.addIssue({ code: 'custom', path, message });
    // Only the first of two entries would count, whatever the second allows or forbids.
    const twice = (name: string) => `"${name}" is listed twice, so join the two entries`;
    for (const [index, repository] of repositories.entries()) {
      if (findRepository({ repositories }, repository.name) !== repository) {
        refuse(twice(repository.name), 'repositories', index, 'name');
      }
      const names = repository.clusters.map(({ name }) => name);
      for (const [position, name] of names.entries()) {
        const path = ['repositories', index, 'clusters', position, 'name'];
        if (!Object.hasOwn(clusters, name)) refuse(`"${name}" is not listed under clusters`, ...path);
        else if (names.indexOf(name) < position) refuse(twice(name), ...path);
      }
    }
    for (const [name, cluster] of Object.entries(clusters)) {
      if ('secret' in cluster && cluster.certificateAuthority && !cluster.server) {
        refuse('give it only with server, since a kubeconfig holds its own', 'clusters', name, 'certificateAuthority');
      }
    }
  });
export type OperatorConfig = z.infer<typeof operatorConfig>;

export function findRepository(
  config: { repositories: RepositoryConfig[] },
  name: string,
): RepositoryConfig | undefined {
  return config.repositories.find((repository) => repository.name.toLowerCase() === name.toLowerCase());
}

/** Whether a team is among the approvers. To see who is in one, the App needs a further permission. */
export function listsTeams({ repositories }: { repositories: RepositoryConfig[] }): boolean {
  return repositories.some(({ clusters }) => clusters.some(({ approvers }) => approvers?.some(isTeam)));
}

/** Undefined where any writer may approve. */
export function approversOf({ clusters }: RepositoryConfig, cluster: string): string[] | undefined {
  return clusters.find(({ name }) => name === cluster)?.approvers;
}

export function isNamedIn(approvers: string[] | undefined, login: string): boolean {
  return approvers?.some((approver) => approver.toLowerCase() === login.toLowerCase()) ?? false;
}

/** Of all bots, only those that the operator lists as approvers may give commands. */
export function isListedBot({ clusters }: RepositoryConfig, login: string): boolean {
  return clusters.some(({ approvers }) => isNamedIn(approvers, login));
}

export function isTeam(approver: string): boolean {
  return approver.includes('/');
}
