import { lambdaRenderer } from '../adapters/aws/renderer.ts';
import { sqsVisibility } from '../adapters/aws/visibility.ts';
import { httpNotifier } from '../adapters/notifier/http.ts';
import { variables } from '../config/variables.ts';
import type { QueueName } from '../ports/queue.ts';
import { slackMessage } from '../report/slack.ts';
import { operatorClusters } from './credentials.ts';
import { clusterKeys } from './keys.ts';
import { resyncServices } from './lambda-resync.ts';
import { serviceRemotes } from './remotes.ts';

/** `plan` and `apply` are wired alike. They differ in their queue, and in what their roles allow. */
export function workerServices(queue: QueueName) {
  const given = variables[queue].parse(process.env);
  const services = resyncServices();
  return {
    ...services,
    worker: queue,
    renderer: lambdaRenderer({
      functionName: given.LOCKSTEP_RENDER_FUNCTION,
      bucket: given.LOCKSTEP_BUCKET,
      atOnce: given.LOCKSTEP_RENDERS_AT_ONCE,
    }),
    remotesFor: serviceRemotes(services.config, services.forge, services.storage.blobs, services.secrets),
    clusters: operatorClusters(services.config, services.secrets),
    keyringOf: clusterKeys(services.config, services.secrets),
    notifier: httpNotifier(services.config, services.secrets, slackMessage),
    visibility: sqsVisibility(services.queueUrls[queue]),
  };
}
