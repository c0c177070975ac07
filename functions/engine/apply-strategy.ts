import { isDeepStrictEqual } from 'node:util';
import { type Cluster, fieldManager } from '../kubernetes/cluster.ts';
import type { Resource } from '../kubernetes/discovery.ts';
import { isApplyBroken, isStatusError } from '../kubernetes/failures.ts';
import type { Path } from '../model/json.ts';
import { formatJson, type Json, type JsonObject, listAt, objectAt, removeAt } from '../model/json.ts';
import type { KubeObject, LiveObject } from '../model/object.ts';
import { idOf, isBuiltIn } from '../model/object.ts';
import { type Declared, leftToOthers } from './declared.ts';
import { fieldSetOf, subtract } from './fields/field-set.ts';
import { leaveToOthers } from './fields/left-to-others.ts';
import { fieldsAnnotation, fieldsOf, isLockstep, isOurs, managersOf } from './fields/managers.ts';
import { mergeMaps } from './fields/merge.ts';
import { keepControllersFields, repair } from './fields/repairs.ts';
import { rivalsIn } from './fields/rivals.ts';
import { type Owner, ownerLabel, withOwnerLabels } from './owner-labels.ts';

/** How a declared object gets onto a live one. The plan dry-runs the same first request that the apply sends. */
export interface ApplyStrategy {
  /** For a server-side apply. */
  manifest: KubeObject;
  /** The live object as the manifest leaves it, before the server adds defaults. */
  merged: KubeObject;
  /** A plain apply would go wrong, so `merged` is written first, as one update. The apply then only claims its fields. */
  rewrite: boolean;
  /** Others' fields in `merged` that the server may refuse beside the declared ones. */
  rivals(): Path[];
}

/**
 * An update can succeed where an apply fails. An apply adds defaults half way through removing a field, and may then
 * refuse its own result. It also fails on some schemas, and on records of a version that has changed or gone.
 */
export function mayRewriteHelp(declared: Declared, answer: unknown): boolean {
  return isStatusError(answer, 422) || (isApplyBroken(answer) && !(isBuiltIn(declared.id) && isMisshapen(answer)));
}

/** The manifest does not fit its schema. An update checks less: it lets a duplicate list key of a built-in kind pass. */
export function isMisshapen(answer: unknown): boolean {
  return (
    isStatusError(answer) &&
    /typed patch object[\s\S]*(not declared in schema|expected |duplicate entries|omits key)/.test(answer.message)
  );
}

export function strategyFor(
  declared: Declared,
  live: LiveObject,
  owner: Owner,
  { adopting: isForeign = false, displaces }: { adopting?: boolean; displaces?: Path } = {},
): ApplyStrategy {
  const managers = managersOf(live);
  // If its managedFields were wiped, Lockstep adopts the object again.
  const adopting = isForeign || managers.some(({ name }) => name === 'before-first-apply');
  const ours = managers.filter((manager) => isOurs(manager, adopting));
  const owners = { ours: fieldsOf(ours), theirs: fieldsOf(managers.filter((manager) => !ours.includes(manager))) };

  // A value borrowed from the live object must not overwrite a newer one.
  let precondition: { resourceVersion: string } | undefined;
  const onBorrow = () => {
    precondition = { resourceVersion: live.metadata.resourceVersion };
  };
  const wanted = leftToOthers(declared).reduce<Json | undefined>(
    (rest, steps) => leaveToOthers(rest, live, owners, steps, onBorrow),
    declared.object,
  );
  const labelled = withOwnerLabels(asObject(declared, objectAt(wanted)), owner);
  const manifest = { ...labelled, metadata: { ...labelled.metadata, ...precondition } };

  const versions = { declared: labelled, live, owners, merged: structuredClone(mergeMaps(live, labelled, owners)) };
  if (adopting) keepControllersFields(versions);
  const needsRepair = repair(versions);
  if (displaces) removeAt(versions.merged, displaces);
  // An apply removes only what an earlier apply of Lockstep's owned.
  const inherits = ours.some((manager) => !(isLockstep(manager) && manager.applied));

  const merged = asObject(declared, versions.merged);
  merged.metadata.managedFields = managedFieldsAfterRewrite(live, adopting);
  const rivals = () =>
    rivalsIn(labelled, live, merged, owners.theirs).filter((path) => path.length > 1 && path[0] !== 'metadata');
  return { manifest, merged, rivals, rewrite: needsRepair || inherits || displaces !== undefined };
}

/** Everyone else's entries, and one of Lockstep's with the label alone, to which the next apply adds all it declares. */
export function managedFieldsAfterRewrite(live: KubeObject, adopting = false): Json[] {
  const others = managersOf(live).filter((manager) => !isOurs(manager, adopting));
  const fieldsV1 = { 'f:metadata': { 'f:labels': { [`f:${ownerLabel}`]: {} } } };
  const ours = {
    manager: fieldManager,
    operation: 'Apply',
    apiVersion: live.apiVersion,
    fieldsType: 'FieldsV1',
    fieldsV1,
  };
  // An entry of a version that a CRD has changed or dropped makes every apply fail.
  const version = isBuiltIn(idOf(live)) ? {} : { apiVersion: live.apiVersion };
  return [...others.map(({ entry }) => ({ ...entry, ...version })), ours];
}

/**
 * The entries once Lockstep alone owns what it has applied. A retired tool that shared a field would keep it alive after
 * Git drops it. Undefined if nothing is shared.
 */
export function managedFieldsUnshared(live: KubeObject): Json[] | undefined {
  const managers = managersOf(live);
  const ours = fieldsOf(managers.filter(isLockstep));
  const entries = managers.flatMap((manager) => {
    if (isLockstep(manager) || manager.subresource) return [manager.entry];
    const fieldsV1 = subtract(manager.fields, ours);
    return fieldsV1 ? [{ ...manager.entry, fieldsV1 }] : [];
  });
  return isDeepStrictEqual(entries, listAt(live, 'metadata', 'managedFields')) ? undefined : entries;
}

/** The annotation that stands in for Lockstep's entry in managedFields. */
export function fieldsRecordOf({ apiVersion: _apiVersion, kind: _kind, metadata, ...body }: KubeObject): JsonObject {
  const annotations = { ...objectAt(metadata, 'annotations'), [fieldsAnnotation]: '' };
  return {
    [fieldsAnnotation]: formatJson(fieldSetOf({ ...body, metadata: { labels: metadata.labels, annotations } })),
  };
}

/** An object with no managedFields does not say how its lists are keyed. A dry run makes the server work that out. */
export async function withManagers(cluster: Cluster, resource: Resource, live: LiveObject): Promise<LiveObject> {
  if (managersOf(live).length > 0) return live;
  const { apiVersion, kind, metadata } = live;
  const object = { apiVersion, kind, metadata: { name: metadata.name, namespace: metadata.namespace } };
  const preview = await cluster.preview({ verb: 'apply', resource, object }).catch((error) => {
    if (!isApplyBroken(error)) throw error;
  });
  return { ...live, metadata: { ...metadata, managedFields: preview?.object.metadata.managedFields } };
}

// Whatever a pattern matched, the object keeps its identity.
function asObject({ object }: Declared, fields: JsonObject | undefined): KubeObject {
  const { name, namespace } = object.metadata;
  const metadata = { ...objectAt(fields, 'metadata'), name, ...(namespace && { namespace }) };
  return { ...fields, apiVersion: object.apiVersion, kind: object.kind, metadata };
}
