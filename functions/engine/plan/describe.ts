import { isDeepStrictEqual } from 'node:util';
import { findFields } from '../../model/field-pattern.ts';
import type { Path } from '../../model/json.ts';
import { type JsonObject, leaves, objectAt, setAt, textAt, valueAt } from '../../model/json.ts';
import { type KubeObject, typeOf } from '../../model/object.ts';
import { type FieldChange, unknownValue } from '../../model/plan.ts';
import { contentOf } from '../fields/content.ts';
import { diff } from '../fields/diff.ts';
import type { FieldSet } from '../fields/field-set.ts';
import { belowPath, extract, whole } from '../fields/field-set.ts';
import type { Manager } from '../fields/managers.ts';
import { fieldsOf, isLockstep, managersOf } from '../fields/managers.ts';
import { hideTokens, type Sensitivity } from '../fields/sensitive.ts';

/** The masked differences between two versions of an object. With one missing, the other's fields. */
export function describeChange(
  before: KubeObject | undefined,
  after: KubeObject | undefined,
  sensitivity: Sensitivity,
): FieldChange[] {
  const [old, next] = sensitivity.tokenize(shownPart(before), shownPart(after));
  const others = before && after ? managersOf(before).filter((manager) => !isLockstep(manager)) : [];
  return diff(old, next).map(({ oldPath, ...field }) => {
    const holder = before && !field.reordered && holderOf(others, before, leaves(field.before, oldPath));
    return { ...hideTokens(field), ...(holder && { takenFrom: { manager: holder.name, at: holder.at } }) };
  });
}

/** The manager that set most of these values. One that names a field outranks one that only holds the map around it. */
function holderOf(managers: Manager[], live: KubeObject, values: { path: Path }[]): Manager | undefined {
  const weightOf = (set: FieldSet | undefined) => (set === whole ? 1 : set ? values.length + 1 : 0);
  const scores = managers.map(({ fields }) =>
    values.reduce((sum, { path }) => sum + weightOf(belowPath(fields, live, path)), 0),
  );
  return managers[scores.lastIndexOf(Math.max(1, ...scores))];
}

function shownPart(object: KubeObject | undefined): JsonObject {
  if (!object) return { metadata: {} };
  const { apiVersion: _apiVersion, kind: _kind, ...content } = contentOf(object);
  const { name: _name, namespace: _namespace, ...metadata } = content.metadata;
  return { ...content, metadata };
}

/** What Lockstep had set of an object, without the defaults that would crowd the diff of its delete. */
export function describeDelete(live: KubeObject, sensitivity: Sensitivity): FieldChange[] {
  const ours = fieldsOf(managersOf(live).filter(isLockstep));
  const masked = sensitivity.mask(live);
  const managed = objectAt(ours ? extract(masked, ours) : masked);
  const metadata = { ...objectAt(managed, 'metadata'), name: live.metadata.name };
  return describeChange({ ...managed, apiVersion: live.apiVersion, kind: live.kind, metadata }, undefined, sensitivity);
}

const allocatedByServices = [
  ['spec', 'clusterIP'],
  ['spec', 'clusterIPs', '*'],
  ['spec', 'healthCheckNodePort'],
  ['spec', 'ports', '*', 'nodePort'],
];
const allocatedByJobs = [
  ['spec', 'selector', 'matchLabels', '*controller-uid'],
  ['spec', 'template', 'metadata', 'labels', '*controller-uid'],
];

/** A dry run invents what a real write would allocate. A value that neither Git nor the cluster holds is shown as unknown. */
export function withUnknowns(previewed: KubeObject, known: KubeObject[]): KubeObject {
  const patterns = { Service: allocatedByServices, 'Job.batch': allocatedByJobs }[typeOf(previewed)];
  if (!patterns) return previewed;
  const object = structuredClone(previewed);
  const valuesOf = (version: KubeObject) =>
    patterns.flatMap((steps) => findFields(version, steps)).map((path) => ({ path, value: valueAt(version, ...path) }));
  const held = known.flatMap(valuesOf).map(({ value }) => value);
  for (const { path, value } of valuesOf(object)) if (!held.includes(value)) setAt(object, path, unknownValue);
  return object;
}

export function restartsPods(before: KubeObject, after: KubeObject): boolean {
  const rolls =
    ['Deployment.apps', 'StatefulSet.apps', 'DaemonSet.apps'].includes(typeOf(after)) &&
    textAt(after, 'spec', 'updateStrategy', 'type') !== 'OnDelete' &&
    valueAt(after, 'spec', 'paused') !== true;
  return rolls && !isDeepStrictEqual(valueAt(before, 'spec', 'template'), valueAt(after, 'spec', 'template'));
}
