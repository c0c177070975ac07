import pMap from 'p-map';
import { concurrency } from '../kubernetes/api.ts';
import type { Cluster, Confirmed } from '../kubernetes/cluster.ts';
import type { Resource } from '../kubernetes/discovery.ts';
import { unlessForbidden } from '../kubernetes/failures.ts';
import { listKind } from '../kubernetes/read.ts';
import { typeOf } from '../model/object.ts';
import { type Owner, ownerLabel, ownerOf } from './owner-labels.ts';

export interface Labelled {
  owner: Owner;
  live: Confirmed;
}

/**
 * Every object that Lockstep itself marked for a stack of this name, and the kinds that could not be searched.
 * `namespaces` are searched one by one where RBAC forbids a list across the cluster.
 */
export async function findLabelled(
  cluster: Cluster,
  stack: string,
  namespaces: string[],
): Promise<{ labelled: Labelled[]; unsearched: string[] }> {
  const discovery = await cluster.discover();
  const unsearched = [...discovery.brokenGroups];
  const list = (resource: Resource, namespace?: string) =>
    listKind(cluster, resource, { namespace, labelSelector: ownerLabel }).catch(unlessForbidden);

  async function search(resource: Resource): Promise<Confirmed[]> {
    const everywhere = await list(resource);
    if (everywhere) return everywhere;
    const lists = resource.namespaced
      ? await Promise.all(namespaces.map((namespace) => list(resource, namespace)))
      : [];
    if (lists.length === 0 || lists.includes(undefined)) unsearched.push(typeOf(resource));
    return lists.flatMap((found) => found ?? []);
  }

  const withLabel = (await pMap(discovery.storedKinds(), search, { concurrency })).flat();
  const labelled = withLabel.flatMap((live) => {
    const owner = ownerOf(live.object);
    return owner?.stack === stack && !live.object.metadata.deletionTimestamp ? [{ owner, live }] : [];
  });
  return { labelled, unsearched: unsearched.sort() };
}
