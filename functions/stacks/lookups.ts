import { isWithinReach } from '../engine/plan/request.ts';
import type { Cluster } from '../kubernetes/cluster.ts';
import { unlessForbidden } from '../kubernetes/failures.ts';
import { listKind, readObject } from '../kubernetes/read.ts';
import type { LookupRequest } from '../manifests/rendering.ts';
import { removeAt } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import { splitApiVersion } from '../model/object.ts';

/** Reads what a chart's `lookup` asks for. Undefined where the operator's namespaces or RBAC forbid it. */
export async function lookUp(
  cluster: Cluster,
  namespaces: string[] | undefined,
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

/** kubectl keeps a copy of a Secret's values in an annotation, where no masking would follow them. */
function withoutCopies(live: KubeObject): KubeObject {
  const object = structuredClone(live);
  removeAt(object, ['metadata', 'managedFields']);
  removeAt(object, ['metadata', 'annotations', 'kubectl.kubernetes.io/last-applied-configuration']);
  return object;
}
