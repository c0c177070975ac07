import { type Cluster, patchMetadata } from '../kubernetes/cluster.ts';
import type { Resource } from '../kubernetes/discovery.ts';
import { onLatestRevision } from '../kubernetes/read.ts';
import { annotationOf } from '../model/annotations.ts';
import { formatJson, objectAt, textAt } from '../model/json.ts';
import type { KubeObject, LiveObject } from '../model/object.ts';
import { isLockstep, managersOf } from './fields/managers.ts';

export const ownerLabel = 'lockstep.dev/owner';
export const stackAnnotation = 'lockstep.dev/stack';
/** On a forgotten object, the patterns of the fields that hold a secret value. */
export const secretFieldsAnnotation = 'lockstep.dev/secret-fields';

export interface Owner {
  /** Minted with the stack's state. */
  id: string;
  stack: string;
  repository?: string;
}

export function withOwnerLabels(object: KubeObject, { id, stack, repository }: Owner): KubeObject {
  const labels = { ...objectAt(object, 'metadata', 'labels'), [ownerLabel]: id };
  const spelledOut = repository ? `${stack}@${repository}` : stack;
  const annotations = { ...objectAt(object, 'metadata', 'annotations'), [stackAnnotation]: spelledOut };
  return { ...object, metadata: { ...object.metadata, labels, annotations } };
}

/** Controllers and people copy labels, so the label counts only where the server says that Lockstep set it. */
export function ownerOf(object: KubeObject): Owner | undefined {
  const id = textAt(object, 'metadata', 'labels', ownerLabel);
  const isGenuine = () =>
    managersOf(object).some(
      (manager) => isLockstep(manager) && objectAt(manager.fields, 'f:metadata', 'f:labels', `f:${ownerLabel}`),
    );
  if (!id || !isGenuine()) return undefined;
  const [stack = '', repository] = (annotationOf(object, stackAnnotation) ?? '').split('@');
  return { id, stack, repository };
}

export function selectorFor(ownerId: string): string {
  return `${ownerLabel}=${ownerId}`;
}

/** Takes the owner labels off and notes the secret fields, unless another stack has put its own labels on meanwhile. */
export function removeOwnerLabels(
  cluster: Cluster,
  { resource, object, secretFields }: { resource: Resource; object: LiveObject; secretFields?: string[][] },
  ownerId: string,
): Promise<void> {
  return onLatestRevision(cluster, resource, object, async (live, served) => {
    const owner = ownerOf(live);
    if ((owner ? owner.id !== ownerId : !secretFields) || live.metadata.deletionTimestamp) return;
    const note = { [secretFieldsAnnotation]: secretFields && formatJson(secretFields) };
    const patch = owner
      ? { labels: { [ownerLabel]: null }, annotations: { [stackAnnotation]: null, ...note } }
      : { annotations: note };
    await patchMetadata(cluster, served, live, patch);
  });
}
