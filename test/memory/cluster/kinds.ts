import { isDeepStrictEqual } from 'node:util';
import type { Loose } from '../../sandbox/api.ts';

export interface Kind {
  group: string;
  version: string;
  kind: string;
  plural: string;
  namespaced: boolean;
}

const kindOf = (group: string, kind: string, namespaced = true): Kind => ({
  group,
  version: 'v1',
  kind,
  plural: `${kind.toLowerCase()}s`,
  namespaced,
});

export const builtInKinds = [
  ...['ConfigMap', 'Secret', 'Pod', 'Event'].map((kind) => kindOf('', kind)),
  kindOf('', 'Namespace', false),
  kindOf('apps', 'Deployment'),
  kindOf('batch', 'Job'),
  kindOf('apiextensions.k8s.io', 'CustomResourceDefinition', false),
];

export function kindDefinedBy({ spec: { group, names, scope, versions } }: Loose): Kind {
  return { group, version: versions[0].name, ...names, namespaced: scope === 'Namespaced' };
}

export function discoveryOf(kinds: Kind[]) {
  const items = [...new Set(kinds.map(({ group }) => group))].map((name) => {
    const members = kinds.filter(({ group }) => group === name);
    const resources = members.map(({ kind, plural, namespaced }) => ({
      resource: plural,
      responseKind: { kind },
      scope: namespaced ? 'Namespaced' : 'Cluster',
      verbs: ['get', 'list', 'create', 'update', 'patch', 'delete'],
      subresources: kind === 'Deployment' ? [{ subresource: 'scale' }, { subresource: 'status' }] : [],
    }));
    return { metadata: { name }, versions: [{ version: members[0].version, resources }] };
  });
  return { kind: 'APIGroupDiscoveryList', items };
}

/** A Secret's `stringData` is stored under `data`. */
export function asStored({ stringData, ...object }: Loose): Loose {
  if (!stringData) return object;
  const encoded = Object.entries(stringData).map(([key, text]) => [key, Buffer.from(String(text)).toString('base64')]);
  return { ...object, data: { ...object.data, ...Object.fromEntries(encoded) } };
}

/** The field that the write changes although it is immutable, if there is one. */
export function immutableField(live: Loose, next: Loose): string | undefined {
  if (live.immutable && !isDeepStrictEqual(live.data, next.data)) return 'data';
  return live.kind === 'Job' && !isDeepStrictEqual(live.spec.template, next.spec.template)
    ? 'spec.template'
    : undefined;
}

/**
 * What the controllers make of an object. Pods of an image tagged `crash` never start, and those tagged `slow` start
 * only once a test releases them.
 */
export function statusOf({ kind, spec, metadata }: Loose, areSlowPodsReleased: boolean): Loose {
  const condition = (type: string, reason?: string) => ({ conditions: [{ type, status: 'True', reason }] });
  if (kind === 'CustomResourceDefinition') return condition('Established');
  const image: string | undefined = spec?.template?.spec.containers[0].image;
  if (!image) return undefined;
  const runs = !image.includes('crash') && (areSlowPodsReleased || !image.includes('slow'));
  if (kind === 'Job' && image.includes('crash')) return condition('Failed', 'BackoffLimitExceeded');
  if (kind === 'Job') return runs ? condition('Complete') : { active: 1 };
  const { replicas = 1 } = spec;
  const availableReplicas = runs ? replicas : 0;
  return { observedGeneration: metadata.generation, replicas, updatedReplicas: replicas, availableReplicas };
}
