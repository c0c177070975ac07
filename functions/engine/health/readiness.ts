import { type Json, listAt, numberAt, textAt, valueAt } from '../../model/json.ts';
import { idOf, isBuiltIn, type KubeObject, typeOf } from '../../model/object.ts';
import { crdType } from '../prerequisites.ts';

export type Readiness = { state: 'ready' } | { state: 'progressing' | 'failed'; why: string };

const ready: Readiness = { state: 'ready' };
const progressing = (why: string): Readiness => ({ state: 'progressing', why });
const failed = (why: string): Readiness => ({ state: 'failed', why });

type HealthCheck = (object: KubeObject) => Readiness;

/** Whether an object has reached what its spec asks for. What would never get there by itself counts as ready. */
export function readinessOf(object: KubeObject): Readiness {
  if (object.metadata.deletionTimestamp && !hasTtl(object)) return failed(whyTerminating(object));
  const checkHealth = healthChecks[typeOf(object)] ?? (isBuiltIn(idOf(object)) ? undefined : byConditions);
  if (!checkHealth) return ready;
  const observed = numberAt(object, 'status', 'observedGeneration');
  const isUnseen = observed === undefined ? object.apiVersion.startsWith('apps/') : isStale(object, observed);
  return isUnseen ? progressing('its controller has not seen the change yet') : checkHealth(object);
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

/** The convention of kstatus. A resource that reports nothing is taken to be ready. */
const byConditions: HealthCheck = (object) => {
  const readiness = condition(object, 'Ready');
  if (isStale(object, numberAt(readiness, 'observedGeneration')))
    return progressing('its controller has not seen the change yet');
  const stalled = condition(object, 'Stalled', 'True');
  if (stalled) return failed(`it is stalled: ${reasonIn(stalled)}`);
  const busy =
    condition(object, 'Reconciling', 'True') ?? (textAt(readiness, 'status') === 'True' ? undefined : readiness);
  return busy ? progressing(`it is not ready: ${reasonIn(busy)}`) : ready;
};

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

function isStale(object: KubeObject, observed: number | undefined): boolean {
  return observed !== undefined && observed < (numberAt(object, 'metadata', 'generation') ?? 0);
}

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

export function condition(object: KubeObject, type: string, status?: string): Json | undefined {
  const found = listAt(object, 'status', 'conditions').find((each) => textAt(each, 'type') === type);
  return status === undefined || textAt(found, 'status') === status ? found : undefined;
}

/** Of a condition, an event or a container's state. */
export function reasonIn(report: Json | undefined): string {
  return [textAt(report, 'reason'), textAt(report, 'message')].filter(Boolean).join(': ') || 'no reason is given';
}
