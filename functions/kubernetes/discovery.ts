import * as z from 'zod';
import { InputError } from '../model/errors.ts';
import { type ObjectId, typeOf } from '../model/object.ts';
import type { Api } from './api.ts';

/** One kind, at one version. */
export interface Resource {
  group: string;
  version: string;
  kind: string;
  plural: string;
  namespaced: boolean;
  scalable: boolean;
  hasStatus?: boolean;
}

const groupList = z.object({
  kind: z.literal('APIGroupDiscoveryList'),
  items: z.array(
    z.object({
      metadata: z.object({ name: z.string().default('') }),
      versions: z
        .array(
          z.object({
            version: z.string(),
            freshness: z.string().optional(),
            resources: z
              .array(
                z.object({
                  resource: z.string(),
                  responseKind: z.object({ kind: z.string() }).nullish(),
                  scope: z.string(),
                  verbs: z.array(z.string()).nullish(),
                  subresources: z.array(z.object({ subresource: z.string() })).default([]),
                }),
              )
              .default([]),
          }),
        )
        .default([]),
    }),
  ),
});
type Group = z.infer<typeof groupList>['items'][number];

const accept = ['v2', 'v2beta1']
  .map((version) => `application/json;g=apidiscovery.k8s.io;v=${version};as=APIGroupDiscoveryList,`)
  .join('')
  .concat('application/json');

/** The kinds that a cluster serves, from two calls. */
export class Discovery {
  readonly #versionsByType = new Map<string, Resource[]>();
  readonly #listable = new Set<Resource>();
  /** Aggregated APIs that do not answer. What they serve is unknown, which is not the same as absent. */
  readonly brokenGroups = new Set<string>();

  static async of(api: Api): Promise<Discovery> {
    const read = async (path: string) => {
      const list = groupList.safeParse((await api.send({ method: 'GET', path, headers: { accept } })).body);
      if (list.success) return list.data.items;
      throw new InputError(
        `Cluster ${api.name} offers no aggregated discovery. Lockstep needs Kubernetes 1.27 or later.`,
      );
    };
    return new Discovery((await Promise.all([read('/api'), read('/apis')])).flat());
  }

  private constructor(groups: Group[]) {
    for (const { metadata, versions } of groups) {
      for (const { version, freshness, resources } of versions) {
        if (freshness === 'Stale') this.brokenGroups.add(metadata.name);
        for (const { resource: plural, responseKind, scope, verbs, subresources } of resources) {
          if (!responseKind?.kind) continue;
          const resource = {
            group: metadata.name,
            version,
            kind: responseKind.kind,
            plural,
            namespaced: scope === 'Namespaced',
            scalable: subresources.some(({ subresource }) => subresource === 'scale'),
            hasStatus: subresources.some(({ subresource }) => subresource === 'status'),
          };
          this.#versionsByType.set(typeOf(resource), [...this.versionsOf(resource), resource]);
          if (verbs?.includes('list') && verbs.includes('delete') && freshness !== 'Stale')
            this.#listable.add(resource);
        }
      }
    }
  }

  /** The preferred version comes first. */
  versionsOf(type: Pick<ObjectId, 'group' | 'kind'>): Resource[] {
    return this.#versionsByType.get(typeOf(type)) ?? [];
  }

  /** Every kind, at every version. */
  resources(): Resource[] {
    return [...this.#versionsByType.values()].flat();
  }

  /** Every kind whose objects are stored, each at one version. */
  storedKinds(): Resource[] {
    return [...this.#versionsByType.values()].flatMap(
      (versions) => versions.find((resource) => this.#listable.has(resource)) ?? [],
    );
  }
}

export function apiVersionOf({ group, version }: Resource): string {
  return group ? `${group}/${version}` : version;
}

export function pathOf(resource: Resource, namespace = '', name = ''): string {
  const scope = namespace ? ['namespaces', namespace] : [];
  const steps = [resource.group ? 'apis' : 'api', resource.group, resource.version, ...scope, resource.plural, name];
  return `/${steps.filter(Boolean).map(encodeURIComponent).join('/')}`;
}

export function coreResource(kind: string, plural: string, namespaced: boolean): Resource {
  return { group: '', version: 'v1', kind, plural, namespaced, scalable: false };
}
