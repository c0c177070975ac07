import { remember } from '../../model/remember.ts';
import type { Clusters } from '../../ports/clusters.ts';
import type { Renewing } from '../renewing.ts';
import type { ClusterCredential } from './credential.ts';
import { Transport } from './transport.ts';

/** Real API servers. Each cluster's credential is asked for once, and renews itself for as long as the process lives. */
export function httpClusters(credentialOf: (cluster: string) => Renewing<ClusterCredential>): Clusters {
  const credentials = new Map<string, Renewing<ClusterCredential>>();
  return {
    connect({ cluster }) {
      const transports = new Map<ClusterCredential, Transport>();
      return {
        async session() {
          const renewing = remember(credentials, cluster, () => credentialOf(cluster));
          const credential = await renewing.current();
          return {
            server: credential.server,
            send: (request) => remember(transports, credential, () => new Transport(credential)).send(request),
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
