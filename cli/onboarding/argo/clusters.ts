import { itemsOf } from '../../../functions/manifests/objects.ts';
import { holdsCiphertext } from '../../../functions/manifests/sops/cipher.ts';
import { readDocuments } from '../../../functions/manifests/yaml/documents.ts';
import { InputError } from '../../../functions/model/errors.ts';
import { groupBy } from '../../../functions/model/group-by.ts';
import { type Json, objectAt, textAt } from '../../../functions/model/json.ts';
import type { KubeObject } from '../../../functions/model/object.ts';
import { readNamedFile } from '../../named-files.ts';
import type { ClusterObjects } from '../controllers/cluster-objects.ts';
import { clusterSecretLabel } from '../controllers/kinds.ts';
import { pairs } from '../controllers/spec.ts';

export const localServer = 'https://kubernetes.default.svc';
/** Ends the made-up address of a cluster that is known only by name. */
export const unknownServer = '.server-unknown.invalid';

/** What Argo CD knows of a cluster, without its credentials. */
export interface ArgoCluster {
  name: string;
  server: string;
  project: string;
  labels: Record<string, string>;
  annotations: Record<string, string>;
}

export interface ClusterOptions {
  /** Each as NAME, followed by any number of ,LABEL=VALUE. */
  cluster?: string[];
  /** A file of Argo CD's cluster Secrets. */
  clusterSecrets?: string;
}

export interface ClusterSources {
  /** From the command line. They take the place of those in Git. */
  given: ArgoCluster[];
  /** The files that some root uses. A Secret in one of them belongs to that root alone. */
  ofRoots: Set<string>;
}

export async function readClusterOptions({
  cluster = [],
  clusterSecrets: file,
}: ClusterOptions): Promise<ArgoCluster[]> {
  const named = cluster.map((written): ArgoCluster => {
    const [name = '', ...labels] = written.split(',');
    if (!/^[^=\s]+$/.test(name) || !labels.every((label) => /^[^=\s]+=[^=]*$/.test(label))) {
      throw new InputError(
        `--cluster: "${written}" is not a name with labels. Write one such as east,tier=prod,region=eu.`,
      );
    }
    const server = name === 'in-cluster' ? localServer : `https://${sanitize(name)}${unknownServer}`;
    const given = Object.fromEntries(labels.map((label) => label.split('=')));
    return { name, server, project: '', labels: { [clusterSecretLabel]: 'cluster', ...given }, annotations: {} };
  });
  if (!file) return named;
  const { documents, errors } = readDocuments(await readNamedFile(file, '--cluster-secrets'), file);
  const secrets = documents.flatMap(itemsOf).filter(({ value }) => isClusterSecret(value));
  const unreadable = secrets.filter(({ value }) => clusterIn(value).length === 0);
  const problems = [...errors, ...unreadable.map(({ placeOf }) => ({ message: isUnreadable, ...placeOf() }))];
  if (problems.length > 0) throw new InputError(problems);
  const saved = secrets.flatMap(({ value }) => clusterIn(value));
  if (saved.length > 0) return [...saved, ...named];
  const message = `This holds no cluster Secret. Save the output of kubectl get secret -n argocd -l ${clusterSecretLabel}=cluster -o yaml.`;
  throw new InputError({ file, message });
}

const isUnreadable =
  'This cluster Secret lacks a name, or a server that is an address, or it is encrypted. Correct it, or take it out and name the cluster with --cluster.';

export function knownClusters(sources: ClusterSources, objects: ClusterObjects): ArgoCluster[] {
  if (sources.given.length > 0) return sources.given;
  const found = secretsInGit(sources, objects).flatMap(clusterIn);
  return [...new Map(found.map((each) => [each.name, each])).values()];
}

/** The names of the cluster Secrets in Git that `knownClusters` had to leave out, such as encrypted ones. */
export function unreadableSecrets(sources: ClusterSources, objects: ClusterObjects): string[] {
  if (sources.given.length > 0) return [];
  const byName = groupBy(secretsInGit(sources, objects), ({ metadata }) => metadata.name);
  return [...byName].filter(([, alike]) => alike.flatMap(clusterIn).length === 0).map(([name]) => name);
}

function secretsInGit({ ofRoots }: ClusterSources, objects: ClusterObjects): KubeObject[] {
  const byHand = objects.written('Secret', clusterSecretLabel).filter(({ placeOf }) => !ofRoots.has(placeOf().file));
  return [...byHand, ...objects.all('Secret')].map(({ object }) => object).filter(isClusterSecret);
}

function isClusterSecret(object: Json): boolean {
  return textAt(object, 'metadata', 'labels', clusterSecretLabel) === 'cluster';
}

function clusterIn(secret: Json): ArgoCluster[] {
  const mapOf = (key: string) => pairs.safeParse(objectAt(secret, 'metadata', key)).data ?? {};
  const field = (key: string) =>
    textAt(secret, 'stringData', key) ?? Buffer.from(textAt(secret, 'data', key) ?? '', 'base64').toString();
  // kubectl keeps a copy of the whole Secret there.
  const { 'kubectl.kubernetes.io/last-applied-configuration': _, ...annotations } = mapOf('annotations');
  const cluster = {
    name: field('name'),
    server: field('server'),
    project: field('project'),
    labels: mapOf('labels'),
    annotations,
  };
  const isReadable = URL.canParse(cluster.server) && !holdsCiphertext(cluster.name);
  return cluster.name && isReadable ? [cluster] : [];
}

export interface Destination {
  name: string;
  server: string;
  /** Whether it is the cluster that Argo CD runs in. */
  isLocal: boolean;
}

export function destinationOf(
  { name = '', server = '' }: { name?: string; server?: string },
  clusters: ArgoCluster[],
): Destination {
  const known = clusters.find((each) => (name ? each.name === name : each.server === server));
  const address = known?.server ?? (name === 'in-cluster' ? localServer : server);
  const host = URL.canParse(address) ? new URL(address).hostname : address;
  const isLocal = host.startsWith('kubernetes.default') || !(name || host);
  return { name: known?.name ?? (name || (isLocal ? 'in-cluster' : host)), server: address, isLocal };
}

/** Argo CD's `normalize`. */
export function sanitize(name: string): string {
  return name
    .toLowerCase()
    .replace(/[^a-z\d.-]/g, '-')
    .slice(0, 253)
    .replace(/^[.-]+|[.-]+$/g, '');
}
