import { listAt, numberAt, textAt, valueAt } from '../../model/json.ts';
import { idOf, isBuiltIn, type KubeObject, typeOf } from '../../model/object.ts';
import { crdType } from '../prerequisites.ts';
import { byConventions } from './general.ts';
import { condition, isStale, reasonIn } from './status.ts';
import { failed, progressing, type Readiness, ready, unknown, unseen } from './verdict.ts';

type HealthCheck = (object: KubeObject) => Readiness;

/** Health with no rule and no script. A workload that would never get ready by itself counts as ready. */
export function readinessOf(object: KubeObject): Readiness {
  if (isTerminating(object)) return failed(whyTerminating(object));
  if (!isBuiltIn(idOf(object))) return byConventions(object);
  const checkHealth = healthChecks[typeOf(object)];
  if (!checkHealth) return shownOnly[typeOf(object)]?.(object) ?? ready;
  const observed = numberAt(object, 'status', 'observedGeneration');
  const isUnseen = observed === undefined ? object.apiVersion.startsWith('apps/') : isStale(object, observed);
  return isUnseen ? unseen : checkHealth(object);
}

export function isTerminating(object: KubeObject): boolean {
  return Boolean(object.metadata.deletionTimestamp) && !hasTtl(object);
}

/** Such a Job deletes itself once it has finished. */
export function hasTtl(object: KubeObject): boolean {
  return typeOf(object) === 'Job.batch' && valueAt(object, 'spec', 'ttlSecondsAfterFinished') !== undefined;
}

export function whyTerminating(object: KubeObject): string {
  const finalizers = [...listAt(object, 'metadata', 'finalizers'), ...listAt(object, 'spec', 'finalizers')];
  return finalizers.length > 0
    ? `It is being deleted, and waits for the finalizer ${finalizers.join(', ')}.`
    : 'It is being deleted.';
}

const deployment: HealthCheck = (object) => {
  if (valueAt(object, 'spec', 'paused')) return ready;
  const wanted = replicasOf(object);
  const old = count(object, 'replicas') - count(object, 'updatedReplicas');
  const rollout =
    shortfall(object, 'updatedReplicas', wanted, 'updated') ??
    shortfall(object, 'availableReplicas', wanted, 'available') ??
    (old > 0 ? progressing(`new pods have yet to replace ${old} of the old ones`) : ready);
  const isLate = textAt(condition(object, 'Progressing'), 'reason') === 'ProgressDeadlineExceeded';
  return isLate && rollout.state !== 'ready'
    ? failed(`its rollout passed its progress deadline, and ${rollout.why}`)
    : rollout;
};

const statefulSet: HealthCheck = (object) => {
  if (waitsForDeletes(object)) return ready;
  const wanted = replicasOf(object);
  const partition = numberAt(object, 'spec', 'updateStrategy', 'rollingUpdate', 'partition') ?? 0;
  return (
    shortfall(object, 'updatedReplicas', wanted - partition, 'updated') ??
    shortfall(object, 'availableReplicas', wanted, 'available') ??
    ready
  );
};

const daemonSet: HealthCheck = (object) => {
  if (waitsForDeletes(object)) return ready;
  const wanted = count(object, 'desiredNumberScheduled');
  return (
    shortfall(object, 'updatedNumberScheduled', wanted, 'updated') ??
    shortfall(object, 'numberAvailable', wanted, 'available') ??
    ready
  );
};

const replicaSet: HealthCheck = (object) =>
  shortfall(object, 'availableReplicas', replicasOf(object), 'available') ?? ready;

const job: HealthCheck = (object) => {
  const failure = condition(object, 'Failed', 'True');
  if (failure) return failed(`it failed: ${reasonIn(failure)}`);
  return condition(object, 'Complete', 'True') || valueAt(object, 'spec', 'suspend')
    ? ready
    : progressing('it has not finished');
};

const pod: HealthCheck = (object) => {
  const phase = textAt(object, 'status', 'phase');
  if (phase === 'Failed') return failed('it failed');
  return phase === 'Succeeded' || condition(object, 'Ready', 'True') ? ready : progressing('it is not ready');
};

const claim: HealthCheck = (object) => {
  const phase = textAt(object, 'status', 'phase');
  if (phase === 'Lost') return failed('its volume is lost');
  return phase === 'Bound' ? ready : progressing('it is not bound to a volume');
};

const definition: HealthCheck = (object) => {
  const clash = condition(object, 'NamesAccepted', 'False');
  if (clash) return failed(reasonIn(clash));
  return condition(object, 'Established', 'True') ? ready : progressing('it is not served yet');
};

const apiService: HealthCheck = (object) =>
  condition(object, 'Available', 'True')
    ? ready
    : progressing(`it is not available: ${reasonIn(condition(object, 'Available'))}`);

const healthChecks: Record<string, HealthCheck> = {
  'Deployment.apps': deployment,
  'StatefulSet.apps': statefulSet,
  'DaemonSet.apps': daemonSet,
  'ReplicaSet.apps': replicaSet,
  ReplicationController: replicaSet,
  'Job.batch': job,
  Pod: pod,
  PersistentVolumeClaim: claim,
  [crdType]: definition,
  'APIService.apiregistration.k8s.io': apiService,
};

const address: HealthCheck = (object) =>
  listAt(object, 'status', 'loadBalancer', 'ingress').length > 0 ? ready : unknown('it has no address yet');

const autoscaler: HealthCheck = (object) => {
  const inactive = condition(object, 'ScalingActive', 'False');
  // Scaling is disabled on purpose while the workload has no replicas.
  const obstacle =
    condition(object, 'AbleToScale', 'False') ??
    (textAt(inactive, 'reason') === 'ScalingDisabled' ? undefined : inactive);
  if (obstacle) return unknown(`it cannot scale: ${reasonIn(obstacle)}`);
  return condition(object, 'ScalingActive') ? ready : unknown('it does not say yet whether it can scale');
};

/** Many clusters lack the controller that these need, so they hold a stack back only where it has a rule for them. */
const shownOnly: Record<string, HealthCheck> = {
  Service: (object) => (textAt(object, 'spec', 'type') === 'LoadBalancer' ? address(object) : ready),
  'Ingress.networking.k8s.io': address,
  'HorizontalPodAutoscaler.autoscaling': autoscaler,
};

function waitsForDeletes(object: KubeObject): boolean {
  return textAt(object, 'spec', 'updateStrategy', 'type') === 'OnDelete';
}

function replicasOf(object: KubeObject): number {
  return numberAt(object, 'spec', 'replicas') ?? 1;
}

function count(object: KubeObject, field: string): number {
  return numberAt(object, 'status', field) ?? 0;
}

function shortfall(object: KubeObject, field: string, wanted: number, what: string): Readiness | undefined {
  return count(object, field) < wanted
    ? progressing(`${count(object, field)} of ${wanted} pods are ${what}`)
    : undefined;
}
