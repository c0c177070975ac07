import { dependsOnAnnotation, listIn, waveOf } from '../model/annotations.ts';
import type { Problem } from '../model/errors.ts';
import { groupBy } from '../model/group-by.ts';
import { isBuiltIn, nameOf, type ObjectId } from '../model/object.ts';
import type { Declared } from './declared.ts';
import { phasesOf } from './hooks.ts';
import { problemAt } from './status-errors.ts';

const tiers = [
  ['Namespace', 'CustomResourceDefinition'],
  // A token Secret that comes before its ServiceAccount is deleted, and a binding is checked against its Role.
  [
    'ServiceAccount',
    'Role',
    'ClusterRole',
    'PriorityClass',
    'RuntimeClass',
    'StorageClass',
    'IngressClass',
    'ResourceQuota',
    'LimitRange',
  ],
  ['other built-in kinds'],
  ['Deployment', 'StatefulSet', 'DaemonSet', 'ReplicaSet', 'ReplicationController', 'Job', 'CronJob', 'Pod'],
  ['custom resources'],
  // They go last, because until their backend runs they would refuse everything else.
  ['MutatingWebhookConfiguration', 'ValidatingWebhookConfiguration', 'ValidatingAdmissionPolicyBinding', 'APIService'],
];

const tierByKind = new Map(tiers.flatMap((kinds, tier) => kinds.map((kind) => [kind, tier])));

/** Objects are written from the lowest tier up, and deleted from the highest down. */
export function tierOf(id: ObjectId): number {
  const kind = isBuiltIn(id) ? id.kind : 'custom resources';
  return (tierByKind.get(kind) ?? tierByKind.get('other built-in kinds')) as number;
}

interface WriteGroup {
  /** Must be healthy before any of `objects` is written. */
  after: Declared[];
  objects: Declared[];
}

export interface Order {
  /** Namespaces and CRDs that wait for nothing. Even a hook or an early wave may need them. */
  foundation: Declared[];
  groups: WriteGroup[];
  /** What each object's `depends-on` names. */
  needs: Map<Declared, Declared[]>;
  errors: Problem[];
}

/** An object comes in its wave at its kind's tier, or right after the last of what it depends on if that is later. */
export function orderWrites(all: Declared[]): Order {
  const declared = all.filter(({ hook }) => !hook || phasesOf(hook, false).includes('sync'));
  const { needs, errors } = readDependencies(declared, all);
  const isFoundation = (each: Declared) =>
    tierOf(each.id) === 0 && !each.hook && !needs.has(each) && waveOf(each.object) === undefined;
  const rest = declared.filter((each) => !isFoundation(each));

  // A wave, a tier within it and a depth within that, as one number that sorts.
  const [tierSize, waveSize] = [declared.length, declared.length * (tiers.length + 1)];
  const ranks = new Map<Declared, number>();
  function rankOf(each: Declared, trail: Declared[]): number {
    if (trail.includes(each)) {
      const cycle = [...trail.slice(trail.indexOf(each)), each].map(({ id }) => nameOf(id)).join(' → ');
      errors.push(annotationProblem(each, `forms a cycle: ${cycle}. Remove one of these dependencies.`));
      return 0;
    }
    const own = (waveOf(each.object) ?? 0) * waveSize + tierOf(each.id) * tierSize;
    const rank =
      ranks.get(each) ?? Math.max(own, ...(needs.get(each) ?? []).map((need) => rankOf(need, [...trail, each]) + 1));
    ranks.set(each, rank);
    return rank;
  }

  const byRank = [...groupBy(rest, (each) => rankOf(each, []))].sort(([a], [b]) => a - b);
  const groups = byRank.map(([rank, objects]) => {
    const earlierWaves = byRank.filter(([other]) => Math.floor(other / waveSize) < Math.floor(rank / waveSize));
    const after = [
      ...earlierWaves.flatMap(([, earlier]) => earlier),
      ...objects.flatMap((each) => needs.get(each) ?? []),
    ];
    return { objects, after: [...new Set(after)] };
  });
  return { foundation: declared.filter(isFoundation), groups, needs, errors };
}

function readDependencies(
  declared: Declared[],
  all: Declared[],
): { needs: Map<Declared, Declared[]>; errors: Problem[] } {
  const byName = groupBy(all, ({ id }) => nameOf(id));
  const isOrdered = new Set(declared);
  // A pre hook has succeeded before any of these is written, and a later one comes after them all.
  const comesLater = ({ hook }: Declared) =>
    hook &&
    ![true, false].some((install) => phasesOf(hook, install).some((phase) => phase === 'pre' || phase === 'sync'));
  const needs = new Map<Declared, Declared[]>();
  const errors: Problem[] = [];
  for (const dependent of declared) {
    for (const reference of listIn(dependent.object, dependsOnAnnotation)) {
      const found = byName.get(reference.replace('/', `/${dependent.id.namespace}/`)) ?? byName.get(reference);
      if (found?.some(comesLater))
        errors.push(annotationProblem(dependent, `names ${reference}, a hook that runs after it. Remove that.`));
      else if (found)
        needs.set(dependent, [...(needs.get(dependent) ?? []), ...found.filter((each) => isOrdered.has(each))]);
      else
        errors.push(
          annotationProblem(
            dependent,
            `names ${reference}, which this stack does not declare. Write Kind/name or Kind/namespace/name.`,
          ),
        );
    }
  }
  return { needs, errors };
}

function annotationProblem(declared: Declared, message: string): Problem {
  return problemAt(declared, `${dependsOnAnnotation} ${message}`, `metadata.annotations["${dependsOnAnnotation}"]`);
}
