// The package's index would also load its WebSocket and tar clients.
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import type { Kubeconfig } from '../cluster/kubeconfig-format.ts';

/** The pod's service account, as a kubeconfig with one context. Its files are looked for under `root`. */
export function inClusterKubeconfig(root?: string): Kubeconfig {
  const pod = new KubeConfig();
  pod.loadFromCluster(root);
  const [name, cluster] = ['in-cluster', pod.getCurrentCluster()];
  return {
    'current-context': name,
    contexts: [{ name, context: { cluster: name, user: name } }],
    clusters: [{ name, cluster: { server: cluster?.server, 'certificate-authority': cluster?.caFile } }],
    users: [{ name, user: { tokenFile: pod.getCurrentUser()?.authProvider.config.tokenFile } }],
  };
}
