import pMap from 'p-map';
import { concurrency } from '../../kubernetes/api.ts';
import type { Cluster, Confirmed } from '../../kubernetes/cluster.ts';
import type { Discovery, Resource } from '../../kubernetes/discovery.ts';
import { isStatusError, unconvertibleType } from '../../kubernetes/failures.ts';
import { listKind } from '../../kubernetes/read.ts';
import { groupBy } from '../../model/group-by.ts';
import { listAt, textAt } from '../../model/json.ts';
import { type LiveObject, typeOf } from '../../model/object.ts';

export interface Found {
  resource: Resource;
  live: Confirmed;
}

/** The metadata of all that a namespace holds. */
export interface Listing {
  all: Found[];
  /** By the owner's uid. */
  byOwner: Map<string, Found[]>;
  /** The kinds that could be listed. */
  types: Set<string>;
}

/** By namespace. */
export type Listings = Map<string | undefined, Promise<Listing>>;

/** Without a namespace it lists the whole cluster, since the dependents of a cluster-scoped object can be anywhere. */
export async function listAll(
  { cluster, discovery }: { cluster: Cluster; discovery: Discovery },
  namespace: string | undefined,
): Promise<Listing> {
  const kinds = discovery
    .storedKinds()
    .filter(({ namespaced, kind }) => (namespaced || !namespace) && kind !== 'Event');
  const types = new Set<string>();
  const list = async (resource: Resource): Promise<Found[]> => {
    const items = await listKind(cluster, resource, { namespace, metadataOnly: true }).catch((error) => {
      // A kind that Lockstep may not read, or that nobody can, must not block every delete.
      if (isStatusError(error, 403, 405) || unconvertibleType(error)) return undefined;
      throw error;
    });
    if (items) types.add(typeOf(resource));
    return items?.map((live) => ({ resource, live })) ?? [];
  };
  return listingOf((await pMap(kinds, list, { concurrency })).flat(), types);
}

export function listingOf(found: Found[], types: Set<string>): Listing {
  const all = found.filter(({ live }) => !live.object.metadata.deletionTimestamp);
  const pairs = all.flatMap(({ resource, live }) => ownersOf(live.object).map((owner) => ({ owner, resource, live })));
  return { all, byOwner: groupBy(pairs, ({ owner }) => owner), types };
}

export function ownersOf(object: LiveObject): string[] {
  return listAt(object, 'metadata', 'ownerReferences').flatMap((owner) => textAt(owner, 'uid') ?? []);
}
