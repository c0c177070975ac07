import type { OperatorConfig } from '../config/operator.ts';
import type { Tools } from '../manifests/rendering.ts';
import type { Clusters } from '../ports/clusters.ts';
import type { Forge } from '../ports/forge.ts';
import type { Keyring } from '../ports/keyring.ts';
import type { Log } from '../ports/log.ts';
import type { Notifier } from '../ports/notifier.ts';
import type { Queue } from '../ports/queue.ts';
import type { Renderer } from '../ports/renderer.ts';
import type { Storage } from '../store/store.ts';

/** The ports of the service, on Lambda, in one process and in memory alike. */
export interface Services {
  config: OperatorConfig;
  forge: Forge;
  storage: Storage;
  queue: Queue;
  renderer: Renderer;
  clusters: Clusters;
  /** The SOPS keys of one of the operator's clusters. Each keyring reads them anew. */
  keyringOf(cluster: string): Keyring;
  /** Fetches the charts and remote bases that one repository's stacks name. Each result remembers what it fetched. */
  remotesFor(repository: string): Pick<Tools, 'fetcher' | 'repositories'>;
  notifier: Notifier;
  log: Log;
}
