import { remember } from '../../model/remember.ts';
import type { Clusters } from '../../ports/clusters.ts';
import type { Renewing } from '../renewing.ts';
import type { ClusterCredential } from './credential.ts';
import { Transport } from './transport.ts';

/** Real API servers. Each cluster's credential is asked for once, and renews itself for as long as the process lives. */
export function httpClusters(credentialOf: (cluster: string) => Renewing<ClusterCredential>): Clusters {
  const credentials = new Map<string, Renewing<ClusterCredential>>();
  return {
    connect({ cluster, impersonate }) {
      const transports = new Map<ClusterCredential, Transport>();
      return {
        async session() {
          const renewing = remember(credentials, cluster, () => credentialOf(cluster));
          const credential = await renewing.current();
          if (impersonate) assertCanImpersonate(credential);
          const identity = impersonate ? { 'impersonate-user': impersonate } : undefined;
          const transport = () => remember(transports, credential, () => new Transport(credential));
          return {
            server: credential.server,
            send: (request) => transport().send({ ...request, headers: { ...request.headers, ...identity } }),
            refuseCredential: () => renewing.refuse(credential),
          };
        },
        close() {
          for (const transport of transports.values()) transport.close();
        },
      };
    },
  };
}

/** A request has only one impersonated user, so a stack's would replace the one that the kubeconfig confines it to. */
function assertCanImpersonate({ headers }: ClusterCredential): void {
  if (!Object.keys(headers).some((name) => name.startsWith('impersonate-'))) return;
  throw new Error(
    "Its kubeconfig impersonates a user already, so it cannot impersonate the stack's serviceAccount. Remove `as` from the kubeconfig, or serviceAccount from the stack.",
  );
}
