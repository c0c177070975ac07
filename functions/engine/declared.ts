import type { Resource } from '../kubernetes/discovery.ts';
import { valueAt } from '../model/json.ts';
import type { KubeObject, Manifest, ObjectId } from '../model/object.ts';
import type { Sensitivity } from './fields/sensitive.ts';
import type { Hook } from './hooks.ts';

/** One object of a stack, as Git wants it and as it will be sent, apart from the owner labels. */
export interface Declared {
  id: ObjectId;
  key: string;
  object: KubeObject;
  manifest: Manifest;
  resource: Resource;
  /** False where a CRD of the same change is yet to bring the kind, or this version of it. */
  served: boolean;
  sensitivity: Sensitivity;
  /** Set once the cluster is read. */
  liveHoldsSecrets?: boolean;
  /** Patterns of the fields that are set on create and then left to others. */
  ignored: string[][];
  digest: string;
  hook?: Hook;
  /** A chart's other hooks of the same name, each for its own events. */
  otherForms: Declared[];
}

/** `ignored`, and a replica count that Git does not declare: dropping it never scales a workload. */
export function leftToOthers({ object, resource, ignored }: Declared): string[][] {
  const declaresReplicas = valueAt(object, 'spec', 'replicas') !== undefined;
  return resource.scalable && !declaresReplicas ? [...ignored, ['spec', 'replicas']] : ignored;
}

/** Whether what the server says about a write of it may quote a secret value, be it the new or the live object's. */
export function hasSecrets({ sensitivity, object, liveHoldsSecrets }: Declared): boolean {
  return liveHoldsSecrets || sensitivity.guards(object);
}
