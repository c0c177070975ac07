import type { Tools } from '../../../functions/manifests/rendering.ts';
import type { KubeObject } from '../../../functions/model/object.ts';
import type { Repository } from '../repository.ts';
import type { ClusterObjects, Reference } from './cluster-objects.ts';
import type { Mention, Origins } from './origins.ts';
import type { Previews } from './previews.ts';
import type { Declared, Unit } from './unit.ts';

/** Where a reader looks up what its object refers to. */
export interface Lookups {
  repository: Repository;
  previews: Previews;
  origins: Origins;
  objects: ClusterObjects;
  tools: Tools;
}

/** Turns one kind of a controller's objects into units. */
export interface Reader {
  read(declared: Declared, lookups: Lookups): Promise<Unit[]>;
  /** The objects that it refers to, which another unit may render. Without this, it is read last. */
  references?(object: KubeObject): Reference[];
  /** The repositories and paths that it names. */
  mentions?(object: KubeObject, objects: ClusterObjects): Mention[];
}
