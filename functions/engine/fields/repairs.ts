import { isDeepStrictEqual } from 'node:util';
import { findFields } from '../../model/field-pattern.ts';
import { type JsonObject, listAt, objectAt, setAt, textAt, valueAt } from '../../model/json.ts';
import { idOf, isBuiltIn, type KubeObject, typeOf } from '../../model/object.ts';
import type { Ownership } from './managers.ts';
import { pairs } from './pairs.ts';

interface Versions {
  declared: KubeObject;
  live: KubeObject;
  /** The local merge of the two, which a repair changes in place. */
  merged: JsonObject;
  owners?: Ownership;
}

/** One place where a plain server-side apply fails or leaves something behind. True if it applies here. */
type Repair = (versions: Versions) => boolean;

/** The defaulted rollingUpdate block has no owner, so it stays, and is then refused beside any other strategy. */
const strategyWithoutRollingUpdate: Repair = ({ declared, merged }) =>
  anyOf(['strategy', 'updateStrategy'], (key) => {
    const type = textAt(declared, 'spec', key, 'type');
    if (!declared.apiVersion.startsWith('apps/') || !type || type === 'RollingUpdate') return false;
    return dropUndeclared(objectAt(merged, 'spec', key), objectAt(declared, 'spec', key), ['rollingUpdate']);
  });

/** serviceAccountName and serviceAccount are copies of each other, so a dropped or edited one is undone by the other. */
const serviceAccountTwins: Repair = ({ declared, live, merged }) =>
  anyOf(podSpecPaths, (path) => {
    const twins = ['serviceAccountName', 'serviceAccount'];
    const isDropped = (key: string) => valueAt(live, ...path, key) && !valueAt(merged, ...path, key);
    const isOutvoted =
      valueAt(declared, ...path, 'serviceAccount') !== undefined &&
      valueAt(declared, ...path, 'serviceAccount') !== valueAt(merged, ...path, 'serviceAccountName');
    return (
      (twins.some(isDropped) || isOutvoted) &&
      dropUndeclared(objectAt(merged, ...path), objectAt(declared, ...path), twins)
    );
  });

/** Emptying an owned map of a custom resource to {} makes the server store null, or refuse that null. */
const emptiedMap: Repair = ({ declared, live }) =>
  !isBuiltIn(idOf(declared)) &&
  [...pairs(declared, live)].some((pair) => isEmpty(pair.declared) && !isEmpty(pair.other));

/** Ports are keyed by number, so one that was renumbered by hand stays beside ours, with the same name. */
const renumberedPort: Repair = ({ declared, merged }) =>
  anyOf([...pairs(declared, merged)], ({ declared: holder, other }) => {
    const numberOf = (port: JsonObject | undefined) => [port?.port, port?.containerPort, port?.protocol ?? 'TCP'];
    const collides = (port: JsonObject | undefined) => {
      const namesakes = listAt(holder, 'ports').filter((ours) => port?.name && textAt(ours, 'name') === port.name);
      return (
        namesakes.length > 0 && !namesakes.some((ours) => isDeepStrictEqual(numberOf(objectAt(ours)), numberOf(port)))
      );
    };
    const ports = listAt(other, 'ports');
    if (!ports.some((port) => collides(objectAt(port)))) return false;
    other.ports = ports.filter((port) => !collides(objectAt(port)));
    return true;
  });

/** Some fields exclude each other. One that someone else chose stays beside ours, and the pair is refused. */
const rivalAlternative: Repair = ({ declared, merged }) =>
  isBuiltIn(idOf(declared)) &&
  anyOf([...pairs(declared.spec, merged.spec)], ({ key, declared: ours, other }) => {
    const choices = alternativesIn(key, other);
    return choices.some((choice) => choice in ours) && dropUndeclared(other, ours, choices);
  });

function alternativesIn(key: string, map: JsonObject): string[] {
  if (key === 'env') return ['value', 'valueFrom'];
  if (/Probe$|^postStart$|^preStop$/.test(key)) return ['exec', 'httpGet', 'tcpSocket', 'grpc', 'sleep'];
  return key === 'volumes' || key === 'valueFrom' ? Object.keys(map).filter((field) => field !== 'name') : [];
}

/** autoscaling/v1 carries what only v2 can say in annotations, which have no owner, so an apply leaves them in force. */
const newerAutoscalerFields: Repair = ({ declared, merged, owners }) =>
  declared.apiVersion === 'autoscaling/v1' &&
  dropUndeclared(
    objectAt(merged, 'metadata', 'annotations'),
    objectAt(declared, 'metadata', 'annotations'),
    ['metrics', 'behavior']
      .filter((field) => objectAt(owners?.ours, 'f:spec', `f:${field}`))
      .map((field) => `autoscaling.alpha.kubernetes.io/${field}`),
  );

const repairs = [
  strategyWithoutRollingUpdate,
  serviceAccountTwins,
  emptiedMap,
  renumberedPort,
  rivalAlternative,
  newerAutoscalerFields,
];

/** True if the object cannot be written by a plain apply. */
export function repair(versions: Versions): boolean {
  return anyOf(repairs, (rule) => rule(versions));
}

// Controllers and people set these. A former tool can hold them all the same, when it was given an exported manifest
// or when the object had no managedFields.
const neverInherited: Record<string, string[][]> = {
  '*': [
    ['status'],
    ['metadata', 'finalizers'],
    ['metadata', 'ownerReferences'],
    ['metadata', 'annotations', '*.kubernetes.io/revision'],
    ['metadata', 'annotations', 'pv.kubernetes.io/*'],
    ['spec', 'template', 'metadata', 'annotations', 'kubectl.kubernetes.io/restartedAt'],
  ],
  'Job.batch': [
    ['spec', 'selector'],
    ['spec', 'template', 'metadata', 'labels', '*controller-uid'],
    ['spec', 'template', 'metadata', 'labels', '*job-name'],
  ],
  PersistentVolume: [['spec', 'claimRef']],
  PersistentVolumeClaim: [
    ['spec', 'volumeName'],
    ['spec', 'storageClassName'],
  ],
};

/** Puts back what an adoption must not remove. */
export function keepControllersFields({ live, merged }: Versions): void {
  const patterns = ['*', typeOf(live)].flatMap((type) => neverInherited[type] ?? []);
  for (const path of patterns.flatMap((steps) => findFields(live, steps))) {
    if (valueAt(merged, ...path) === undefined) setAt(merged, path, valueAt(live, ...path) ?? null);
  }
}

const podSpecPaths = [
  ['spec', 'template', 'spec'],
  ['spec', 'jobTemplate', 'spec', 'template', 'spec'],
];

// Unlike `some`, it goes on after the first true, because each call may repair something.
function anyOf<Item>(items: Item[], act: (item: Item) => boolean): boolean {
  return items.map(act).includes(true);
}

function dropUndeclared(map: JsonObject | undefined, declared: JsonObject | undefined, keys: string[]): boolean {
  return anyOf(keys, (key) => map !== undefined && key in map && declared?.[key] === undefined && delete map[key]);
}

function isEmpty(map: JsonObject): boolean {
  return Object.keys(map).length === 0;
}
