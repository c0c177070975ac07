import type { Cluster, ListOptions } from '../../kubernetes/cluster.ts';
import { coreResource, type Resource } from '../../kubernetes/discovery.ts';
import { unlessForbidden } from '../../kubernetes/failures.ts';
import { type Json, listAt, numberAt, objectAt, textAt } from '../../model/json.ts';
import type { LiveObject } from '../../model/object.ts';
import { readinessOf } from './readiness.ts';
import { condition, reasonIn } from './status.ts';

const events = coreResource('Event', 'events', true);
const pods = coreResource('Pod', 'pods', true);
const mostEvents = 3;

/** The latest first. */
export async function eventsOf(cluster: Cluster, { metadata }: LiveObject): Promise<LiveObject[]> {
  const options = { namespace: metadata.namespace ?? 'default', fieldSelector: `involvedObject.uid=${metadata.uid}` };
  const timeOf = (event: LiveObject) =>
    textAt(event, 'lastTimestamp') ?? textAt(event, 'metadata', 'creationTimestamp') ?? '';
  return (await listIfAllowed(cluster, events, options)).sort((a, b) => timeOf(b).localeCompare(timeOf(a)));
}

/** Why an object is not ready, as far as its pods and the latest events say. */
export async function diagnose(cluster: Cluster, object: LiveObject): Promise<string[]> {
  const pod = object.kind === 'Pod' ? object : await troubledPodOf(cluster, object);
  const trouble = pod && troubleOf(pod);
  const cannotCreate = condition(object, 'ReplicaFailure', 'True');
  const recent = await Promise.all([...new Set([pod ?? object, object])].map((each) => eventsOf(cluster, each)));
  const isRelevant = (event: LiveObject) => event.type === 'Warning' || object.kind === 'PersistentVolumeClaim';
  return [
    ...(cannotCreate ? [reasonIn(cannotCreate)] : []),
    ...(trouble ? [`Pod ${pod.metadata.name}: ${trouble}`] : []),
    ...new Set(
      recent
        .flat()
        .filter(isRelevant)
        .slice(0, mostEvents)
        .map((event) => `Event ${reasonIn(event)}`),
    ),
  ];
}

export async function podsOf(cluster: Cluster, workload: LiveObject): Promise<LiveObject[]> {
  const labels = Object.entries(objectAt(workload, 'spec', 'template', 'metadata', 'labels') ?? {});
  if (labels.length === 0) return [];
  const labelSelector = labels.map(([key, value]) => `${key}=${value}`).join(',');
  return listIfAllowed(cluster, pods, { namespace: workload.metadata.namespace, labelSelector });
}

async function troubledPodOf(cluster: Cluster, workload: LiveObject): Promise<LiveObject | undefined> {
  const found = await podsOf(cluster, workload);
  const createdAt = (pod: LiveObject) => textAt(pod, 'metadata', 'creationTimestamp') ?? '';
  return found
    .filter((pod) => !pod.metadata.deletionTimestamp && readinessOf(pod).state !== 'ready')
    .sort((a, b) => createdAt(b).localeCompare(createdAt(a)))[0];
}

function troubleOf(pod: LiveObject): string | undefined {
  const unscheduled = condition(pod, 'PodScheduled', 'False');
  if (unscheduled) return reasonIn(unscheduled);
  const containers = [...listAt(pod, 'status', 'initContainerStatuses'), ...listAt(pod, 'status', 'containerStatuses')];
  return containers.map(troubleOfContainer).find(Boolean);
}

// A terminated container's message is its own output, which may hold anything, so it is left out.
function troubleOfContainer(status: Json): string | undefined {
  const name = textAt(status, 'name');
  const waiting = objectAt(status, 'state', 'waiting');
  const ended = objectAt(status, 'state', 'terminated');
  if (waiting) return `container ${name} is waiting: ${reasonIn(waiting)}`;
  const code = numberAt(ended, 'exitCode');
  return code ? `container ${name} exited with ${code} (${textAt(ended, 'reason')})` : undefined;
}

export async function listIfAllowed(cluster: Cluster, resource: Resource, options: ListOptions): Promise<LiveObject[]> {
  const found = await cluster.list(resource, options).catch(unlessForbidden);
  return found?.map(({ object }) => object) ?? [];
}
