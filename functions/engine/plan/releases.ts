import pMap from 'p-map';
import { concurrency } from '../../kubernetes/api.ts';
import { coreResource } from '../../kubernetes/discovery.ts';
import { unlessForbidden } from '../../kubernetes/failures.ts';
import { annotationOf } from '../../model/annotations.ts';
import type { ObservedObject } from './observe.ts';
import type { Planning } from './request.ts';

/** What Helm still believes after its release was adopted. */
export async function releasesLeftBehind(
  { cluster }: Planning,
  observedObjects: Map<string, ObservedObject>,
): Promise<string[]> {
  const adopted = [...observedObjects.values()].flatMap(
    (observed) => (observed.found === 'unowned' && releaseOf(observed)) || [],
  );
  const warn = async ({ name, namespace }: { name: string; namespace: string }) => {
    const labelSelector = `owner=helm,name=${name}`;
    const records = await cluster
      .list(coreResource('Secret', 'secrets', true), { namespace, labelSelector })
      .catch(unlessForbidden);
    if (records?.length === 0) return [];
    const names = records?.map(({ object }) => object.metadata.name).join(', ') ?? `sh.helm.release.v1.${name}.*`;
    return (
      `Helm's record of the release ${name} is left behind in ${namespace}: Secret ${names}. \`helm uninstall\` would delete everything in it. ` +
      `After the apply, remove only the record: kubectl delete secret -n ${namespace} -l ${labelSelector}`
    );
  };
  const distinct = new Map(adopted.map((release) => [`${release.namespace}/${release.name}`, release]));
  return (await pMap(distinct.values(), warn, { concurrency })).flat();
}

export function releaseOf(observed: ObservedObject): { name: string; namespace: string } | undefined {
  if (observed.found === 'nothing') return undefined;
  const [name, namespace] = ['name', 'namespace'].map((key) =>
    annotationOf(observed.live.object, `meta.helm.sh/release-${key}`),
  );
  return name && namespace && /^[\w.-]+$/.test(name + namespace) ? { name, namespace } : undefined;
}
