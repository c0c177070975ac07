import type { Stack } from '../config/stacks.ts';
import { stackAnnotation } from '../engine/owner-labels.ts';
import { isWithinReach, type NamespaceLimit } from '../engine/plan/request.ts';
import type { Cluster } from '../kubernetes/cluster.ts';
import { unlessForbidden } from '../kubernetes/failures.ts';
import { listKind, readObject } from '../kubernetes/read.ts';
import type { ClusterLookups, LookupRequest } from '../manifests/rendering.ts';
import { annotationOf } from '../model/annotations.ts';
import { removeAt } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import { idOf, keyOf, splitApiVersion } from '../model/object.ts';
import { remember } from '../model/remember.ts';
import type { StackState } from '../store/stack-state.ts';
import type { Store } from '../store/store.ts';

/** Reads what a chart's `lookup` asks for. Undefined where a list of namespaces or RBAC forbid it. */
export async function lookUp(
  cluster: Cluster,
  namespaces: NamespaceLimit[] | undefined,
  request: LookupRequest,
): Promise<KubeObject[] | undefined> {
  const { apiVersion, kind, name } = request;
  const { group, version } = splitApiVersion(apiVersion);
  const resource = (await cluster.discover()).versionsOf({ group, kind }).find((each) => each.version === version);
  const namespace = resource?.namespaced ? request.namespace : '';
  const canExist =
    /^[\w-]*$/.test(namespace) && !/^\.+$|[/%]/.test(name) && !(resource?.namespaced && name && !namespace);
  if (!resource || !canExist) return [];
  const id = { group, kind, namespace, name };
  if (!isWithinReach({ namespaces }, id)) return undefined;
  const read = async () =>
    name ? [await readObject(cluster, { resource, id })] : listKind(cluster, resource, { namespace });
  return (await read().catch(unlessForbidden))?.flatMap((found) => (found ? [withoutCopies(found.object)] : []));
}

/** An object of a stack that has left lockstep.yaml counts too, because that may be this stack under its old name. */
export function isAppliedFor(stack: Stack, stacks: Stack[], states: Store['states']): ClusterLookups['isApplied'] {
  const read = new Map<string, Promise<StackState | undefined>>();
  const isInState = async (name: string, object: KubeObject) => {
    const state = await remember(read, name, () => states.tryGet(name));
    return [...(state?.objects ?? []), ...(state?.pending ?? [])].some((id) => keyOf(id) === keyOf(idOf(object)));
  };
  return async (object) => {
    const [owner = ''] = (annotationOf(object, stackAnnotation) ?? '').split('@');
    if (owner === stack.name || (await isInState(stack.name, object))) return true;
    return /^\w[\w.-]*$/.test(owner) && !stacks.some(({ name }) => name === owner) && isInState(owner, object);
  };
}

/** kubectl keeps a copy of a Secret's values in an annotation, where no masking would follow them. */
function withoutCopies(live: KubeObject): KubeObject {
  const object = structuredClone(live);
  removeAt(object, ['metadata', 'managedFields']);
  removeAt(object, ['metadata', 'annotations', 'kubectl.kubernetes.io/last-applied-configuration']);
  return object;
}
