import { Renewing } from '../adapters/renewing.ts';
import type { ClusterConfig, OperatorConfig } from '../config/operator.ts';
import type { Services } from '../controller/context.ts';
import { LockstepError } from '../model/errors.ts';
import { remember } from '../model/remember.ts';
import type { ClusterCredential, Credentials, Secrets } from '../ports/ports.ts';

/** One credential for each of the operator's clusters, kept for as long as the process lives. */
export function clusterCredentials(
  config: OperatorConfig,
  secrets: Secrets,
  kubeconfig?: string,
): Services['credentialOf'] {
  const held = new Map<string, Renewing<ClusterCredential>>();
  return (name) =>
    remember(held, name, () => {
      const cluster = config.clusters[name];
      if (!cluster) throw new LockstepError(`The operator's configuration has no cluster ${name}.`);
      const source = sourceFor(cluster, secrets, kubeconfig);
      return new Renewing(async () => (await source)());
    });
}

// Each kind brings a large library, so only those in use are loaded.
async function sourceFor(cluster: ClusterConfig, secrets: Secrets, file?: string): Promise<Credentials> {
  if ('eks' in cluster) return (await import('../adapters/aws/eks.ts')).eksCredentials(cluster.eks);
  if ('secret' in cluster)
    return (await import('../adapters/cluster/secret-credentials.ts')).secretCredentials(secrets, cluster);
  return (await import('../adapters/local/kubeconfig.ts')).kubeconfigCredentials({ file, context: cluster.context });
}
