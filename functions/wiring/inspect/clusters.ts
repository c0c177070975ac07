import pMap from 'p-map';
import { systemClock } from '../../adapters/local/clock.ts';
import type { Access } from '../../config/access-entries.ts';
import type { ClusterConfig, OperatorConfig } from '../../config/operator.ts';
import type { Services } from '../../controller/services.ts';
import { Api } from '../../kubernetes/api.ts';
import { missingVerbs, visibleNamespaces } from '../../kubernetes/permissions.ts';
import { messageOf } from '../../model/errors.ts';
import { matchesWildcard } from '../../model/field-pattern.ts';
import { type Diagnosis, examine, type Finding, failed, ok, warning } from '../../model/finding.ts';
import type { Session } from '../../ports/clusters.ts';
import { checkMode, remedyForRefusal, remedyForSilence } from './eks.ts';

type Inspector = Pick<Services, 'config' | 'clusters' | 'log'>;

const everyKind = { group: '*', resource: '*' };
const commonKinds = [
  { group: 'apps', resource: 'deployments' },
  { group: '', resource: 'services' },
  { group: '', resource: 'configmaps' },
];

/** What this function's role and network can do with each cluster. A finding's subject is the cluster's name. */
export async function inspectClusters(services: Inspector, own?: Access): Promise<Finding[]> {
  const inspect = async ([name, cluster]: [string, ClusterConfig]) => [
    ...('eks' in cluster ? await examine(name, () => checkMode(cluster.eks)) : []),
    ...(await examine(name, () => checkAccess(services, name, cluster, own))),
  ];
  return (await pMap(Object.entries(services.config.clusters), inspect, { concurrency: 8 })).flat();
}

async function checkAccess({ config, clusters, log }: Inspector, name: string, cluster: ClusterConfig, own?: Access) {
  const connection = clusters.connect({ cluster: name });
  try {
    // Whoever has just fixed the credential is asking about the new one.
    (await connection.session()).refuseCredential();
    const greeting = await greet(await connection.session(), cluster, own);
    if (greeting.status !== 'ok') return greeting;

    const api = new Api({ name, connection, clock: systemClock, log });
    const check = (pattern: string) => checkPattern(api, pattern, cluster);
    return [greeting, ...(await pMap(reachOf(config, name), check, { concurrency: 2 })).flat()];
  } finally {
    connection.close();
  }
}

// One try, because a person is waiting and can ask again.
async function greet({ server, send }: Session, cluster: ClusterConfig, own?: Access): Promise<Diagnosis> {
  const answer = await send({ method: 'GET', url: '/api', headers: {} }).catch(messageOf);
  if (typeof answer === 'string') {
    const remedy =
      'eks' in cluster
        ? await remedyForSilence(cluster.eks)
        : 'Check its address and certificate authority. A private endpoint needs Lockstep in its VPC or network.';
    return failed(`${server} cannot be reached: ${answer}. ${remedy}`);
  }
  const { status } = answer;
  if (status === 200) return ok(`${server} is reachable and accepts the credential.`);
  if (status !== 401 && status !== 403)
    return failed(`${server} answers with status ${status}. Check that this is the API server's address.`);
  const remedy =
    'eks' in cluster
      ? await remedyForRefusal(cluster.eks, own)
      : `Put a valid one in ${'secret' in cluster ? `the secret ${cluster.secret}` : `the context ${cluster.context}`}.`;
  return failed(`${server} is reachable, but refuses the credential (${status}). ${remedy}`);
}

/** Patterns of the namespaces that repositories may reach. "" is the whole cluster. */
function reachOf({ repositories }: OperatorConfig, cluster: string): string[] {
  const grants = repositories.flatMap(({ clusters }) => clusters.filter(({ name }) => name === cluster));
  return [...new Set(grants.flatMap(({ namespaces }) => namespaces ?? ''))];
}

async function checkPattern(api: Api, pattern: string, cluster: ClusterConfig): Promise<Diagnosis | Diagnosis[]> {
  if (!pattern.includes('*')) return checkRbac(api, pattern, cluster);
  const everywhere = await checkRbac(api, '', cluster);
  if (everywhere.status === 'ok') return ok(`RBAC allows all that Lockstep needs in the namespaces ${pattern}.`);
  const matches = (await visibleNamespaces(api)).filter((name) => matchesWildcard(pattern, name));
  if (matches.length > 0) return pMap(matches, (name) => checkRbac(api, name, cluster), { concurrency: 2 });
  return warning(`RBAC in ${pattern} is not checked, as no such namespace is visible. Allow list on namespaces.`);
}

async function checkRbac(api: Api, namespace: string, cluster: ClusterConfig): Promise<Diagnosis> {
  const where = namespace ? `in the namespace ${namespace}` : 'across the cluster';
  const lacking = await missingVerbs(api, { ...everyKind, namespace });
  if (lacking.length === 0) return ok(`RBAC allows all that Lockstep needs ${where}.`);

  const remedy =
    'eks' in cluster
      ? `Associate AmazonEKSClusterAdminPolicy with the access entry${namespace && ', scoped to that namespace'}.`
      : `Grant them with a ${namespace ? 'RoleBinding there' : 'ClusterRoleBinding, or limit the repository to namespaces'}.`;
  for (const kind of commonKinds) {
    const verbs = await missingVerbs(api, { ...kind, namespace });
    if (verbs.length > 0)
      return failed(`RBAC ${where} lacks ${verbs.join(', ')} on ${kind.resource}, at least. ${remedy}`);
  }
  return warning(
    `RBAC ${where} allows ${lacking.join(', ')} on some kinds only, so a stack with others will fail. ${remedy}`,
  );
}
