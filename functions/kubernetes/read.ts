import pMap from 'p-map';
import { groupsOf } from '../model/group-by.ts';
import { idOf, keyOf, type LiveObject, type ObjectId, splitApiVersion, typeOf } from '../model/object.ts';
import type { Attempt } from '../ports/retry.ts';
import { retry } from '../ports/retry.ts';
import { concurrency } from './api.ts';
import type { Cluster, Confirmed, ListOptions } from './cluster.ts';
import { apiVersionOf, type Resource } from './discovery.ts';
import { ClusterError, isStatusError, unlessForbidden } from './failures.ts';

// Up to this many objects of a kind and namespace are fetched by name, which spares listing everyone else's.
const fewObjects = 8;

export interface ObjectRef {
  resource: Resource;
  id: ObjectId;
}

/**
 * Reads the objects with one list for each kind, narrowed by the label. What that list lacks is looked for without the
 * label. So a key that is missing from the result means that the server said there is no such object.
 */
export async function readObjects(
  cluster: Cluster,
  refs: ObjectRef[],
  label?: string,
): Promise<Map<string, Confirmed>> {
  const found = new Map<string, Confirmed>();
  const settled = new Set<string>();

  /** False where RBAC forbids the list. */
  async function list(group: ObjectRef[], options: ListOptions): Promise<boolean> {
    const [{ resource }] = group as [ObjectRef];
    const items = await listKind(cluster, resource, options).catch(unlessForbidden);
    if (!items) return false;
    // One kind can be asked for at two versions, and each object must come at its own.
    const keys = new Set(group.map(({ id }) => keyOf(id)));
    for (const item of items) {
      const key = keyOf(idOf(item.object));
      if (keys.has(key)) found.set(key, item);
    }
    for (const key of keys) if (found.has(key) || !options.labelSelector) settled.add(key);
    return true;
  }

  const open = () => refs.filter(({ id }) => !settled.has(keyOf(id)));
  const kindOf = ({ resource }: ObjectRef) => `${apiVersionOf(resource)}/${resource.kind}`;
  const byNamespace = (group: ObjectRef[]) => groupsOf(group, (ref) => `${kindOf(ref)}/${ref.id.namespace}`);
  const listNamespace = (group: ObjectRef[], labelSelector?: string) =>
    list(group, { namespace: group[0]?.id.namespace, labelSelector });

  if (label) {
    const listGroup = async (group: ObjectRef[]) => {
      const namespaces = byNamespace(group);
      if (namespaces.length > 1 && (await list(group, { labelSelector: label }))) return;
      for (const namespace of namespaces) await listNamespace(namespace, label);
    };
    await pMap(groupsOf(refs, kindOf), listGroup, { concurrency });
  }
  const crowded = byNamespace(open()).filter((group) => group.length > fewObjects);
  await pMap(crowded, (group) => listNamespace(group), { concurrency });

  const getOne = async (ref: ObjectRef) => {
    const item = await readObject(cluster, ref);
    if (item) found.set(keyOf(ref.id), item);
  };
  await pMap(open(), getOne, { concurrency });
  return found;
}

/** For a search through many kinds, of which one may lose its CRD, or a version, at any moment. */
export async function listKind(cluster: Cluster, resource: Resource, options: ListOptions): Promise<Confirmed[]> {
  return (await whileServed(cluster, resource, (served) => cluster.list(served, options))) ?? [];
}

export function readObject(cluster: Cluster, { resource, id }: ObjectRef): Promise<Confirmed | undefined> {
  return whileServed(cluster, resource, (served) => cluster.get(served, id));
}

/** Makes a write that is tied to one revision, and repeats it on the newer one after a conflict. Ends if the uid is gone. */
export async function onLatestRevision(
  cluster: Cluster,
  resource: Resource,
  object: LiveObject,
  write: (live: LiveObject, resource: Resource) => Promise<void>,
): Promise<void> {
  const when = (error: unknown, { retries }: Attempt) => isStatusError(error, 404, 409) && retries < 8;
  await retry(cluster.clock, { when, firstMs: 10 }, async ({ retries }) => {
    const live = retries === 0 ? object : (await readObject(cluster, { resource, id: idOf(object) }))?.object;
    if (live?.metadata.uid === object.metadata.uid)
      await write(live, { ...resource, ...splitApiVersion(live.apiVersion) });
  });
}

/** After a 404 for the whole kind, this reads at another version. The objects are gone only if discovery knows no version. */
function whileServed<T>(
  cluster: Cluster,
  resource: Resource,
  read: (served: Resource) => Promise<T>,
): Promise<T | undefined> {
  let preferred = resource;
  return retry(cluster.clock, { when: (error) => isStatusError(error, 404) }, async ({ retries }) => {
    if (retries === 5)
      throw new ClusterError(`${typeOf(resource)} is no longer served at ${resource.version}. Try again.`);
    try {
      return await read(preferred);
    } catch (error) {
      if (!isStatusError(error, 404)) throw error;
      const discovery = await cluster.discoverAgain();
      if (discovery.versionsOf(resource).length === 0 && !discovery.brokenGroups.has(resource.group)) return undefined;
      const versions = discovery.versionsOf(resource);
      preferred = versions.find(({ version }) => version === resource.version) ?? versions[0] ?? resource;
      throw error;
    }
  });
}
