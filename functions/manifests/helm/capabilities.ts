import { apiVersionOf, type Resource } from '../../kubernetes/discovery.ts';
import { type Json, listAt, textAt, valueAt } from '../../model/json.ts';

/** What a stack's cluster is, as far as a chart can ask. */
export interface ClusterApis {
  version: string | undefined;
  resources: Resource[];
  /** The names of the CRDs that the stack itself has applied. */
  ownCrds: string[];
}

/** As `.Capabilities.APIVersions` lists them. */
export function apiNames(resources: Resource[]): string[] {
  return [...new Set(resources.flatMap((each) => [apiVersionOf(each), `${apiVersionOf(each)}/${each.kind}`]))].sort();
}

export function withoutOwnCrds({ resources, ownCrds }: ClusterApis): Resource[] {
  return resources.filter(({ plural, group }) => !ownCrds.includes(`${plural}.${group}`));
}

/** What the CRDs among these objects will serve. */
export function definedBy(objects: Json[]): Resource[] {
  return objects
    .filter((object) => textAt(object, 'kind') === 'CustomResourceDefinition')
    .flatMap((crd) =>
      listAt(crd, 'spec', 'versions')
        .filter((version) => valueAt(version, 'served') === true)
        .map((version) => ({
          group: textAt(crd, 'spec', 'group') ?? '',
          version: textAt(version, 'name') ?? '',
          kind: textAt(crd, 'spec', 'names', 'kind') ?? '',
          plural: textAt(crd, 'spec', 'names', 'plural') ?? '',
          namespaced: textAt(crd, 'spec', 'scope') === 'Namespaced',
          scalable: false,
        })),
    );
}
