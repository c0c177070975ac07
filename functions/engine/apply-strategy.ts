import { type Cluster, fieldManager } from '../kubernetes/cluster.ts';
import type { Resource } from '../kubernetes/discovery.ts';
import { isStatusError } from '../kubernetes/failures.ts';
import { type Json, type JsonObject, objectAt } from '../model/json.ts';
import type { KubeObject, LiveObject } from '../model/object.ts';
import { type Declared, leftToOthers } from './declared.ts';
import { leaveToOthers } from './fields/left-to-others.ts';
import { fieldsOf, isLockstep, isOurs, managersOf } from './fields/managers.ts';
import { mergeMaps } from './fields/merge.ts';
import { keepControllersFields, repair } from './fields/repairs.ts';
import { type Owner, ownerLabel, withOwnerLabels } from './owner-labels.ts';

/** How a declared object gets onto a live one. The plan dry-runs the same first request that the apply sends. */
export interface ApplyStrategy {
  /** For a server-side apply. */
  manifest: KubeObject;
  /** The live object as the manifest leaves it, before the server adds defaults. */
  merged: KubeObject;
  /** A plain apply would go wrong, so `merged` is written first, as one update. The apply then only claims its fields. */
  rewrite: boolean;
}

/** An apply adds defaults half way through removing a field, and may then refuse its own result. A rewrite does not. */
export function mayRewriteHelp(answer: unknown): boolean {
  return isStatusError(answer, 422);
}

export function strategyFor(declared: Declared, live: LiveObject, owner: Owner, isForeign: boolean): ApplyStrategy {
  const managers = managersOf(live);
  // An object whose managedFields were wiped is as good as new to Lockstep.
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

  const versions = { declared: labelled, live, merged: structuredClone(mergeMaps(live, labelled, owners)) };
  if (adopting) keepControllersFields(versions);
  const needsRepair = repair(versions);
  // An apply removes only what an earlier apply of Lockstep's owned.
  const inherits = ours.some((manager) => !(isLockstep(manager) && manager.applied));

  const merged = asObject(declared, versions.merged);
  merged.metadata.managedFields = managedFieldsAfterRewrite(live, adopting);
  return { manifest, merged, rewrite: needsRepair || inherits };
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
  return [...others.map(({ entry }) => entry), ours];
}

/** An object with no managedFields does not say how its lists are keyed. A dry run makes the server work that out. */
export async function withManagers(cluster: Cluster, resource: Resource, live: LiveObject): Promise<LiveObject> {
  if (managersOf(live).length > 0) return live;
  const { apiVersion, kind, metadata } = live;
  const object = { apiVersion, kind, metadata: { name: metadata.name, namespace: metadata.namespace } };
  const { managedFields } = (await cluster.preview({ verb: 'apply', resource, object })).object.metadata;
  return { ...live, metadata: { ...metadata, managedFields } };
}

// Whatever a pattern matched, the object keeps its identity.
function asObject({ object }: Declared, fields: JsonObject | undefined): KubeObject {
  const { name, namespace } = object.metadata;
  const metadata = { ...objectAt(fields, 'metadata'), name, ...(namespace && { namespace }) };
  return { ...fields, apiVersion: object.apiVersion, kind: object.kind, metadata };
}
