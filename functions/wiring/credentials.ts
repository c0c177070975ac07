import { httpClusters } from '../adapters/cluster/clusters.ts';
import type { Credentials } from '../adapters/cluster/credential.ts';
import { Renewing } from '../adapters/renewing.ts';
import type { ClusterConfig, OperatorConfig } from '../config/operator.ts';
import { InputError } from '../model/errors.ts';
import type { Clusters } from '../ports/clusters.ts';
import type { Secrets } from '../ports/secrets.ts';

export function operatorClusters(config: OperatorConfig, secrets: Secrets, kubeconfig?: string): Clusters {
  return httpClusters((name) => {
    const cluster = config.clusters[name];
    if (!cluster) throw new InputError(`The operator's configuration has no cluster ${name}.`);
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
