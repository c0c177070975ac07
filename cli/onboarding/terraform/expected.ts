import { gunzipSync } from 'node:zlib';
import { belowPath, extract, whole } from '../../../functions/engine/fields/field-set.ts';
import { leaveToOthers } from '../../../functions/engine/fields/left-to-others.ts';
import { fieldsOf, isFormerTool, type Manager, managersOf } from '../../../functions/engine/fields/managers.ts';
import { keepControllersFields, repair } from '../../../functions/engine/fields/repairs.ts';
import { asStored } from '../../../functions/engine/fields/sensitive.ts';
import { normalize } from '../../../functions/engine/plan/normalize.ts';
import { annotationOf } from '../../../functions/model/annotations.ts';
import { findFields } from '../../../functions/model/field-pattern.ts';
import { type Json, type JsonObject, objectAt, parseJson } from '../../../functions/model/json.ts';
import { idOf, isBuiltIn, type KubeObject } from '../../../functions/model/object.ts';
import type { TerraformResource } from './inventory.ts';
import { type Likeness, overlay } from './overlay.ts';
import { isSameQuantity } from './quantities.ts';

/** The live object as it would be if it held the entry's manifest. What others added stays. */
export function expectedOf(entry: TerraformResource, live: KubeObject): KubeObject {
  const managers = managersOf(live);
  const isTerraform = (manager: Manager) =>
    entry.fieldManager ? manager.name === entry.fieldManager : isFormerTool(manager) && !manager.applied;
  const theirs = fieldsOf(managers.filter((manager) => !isTerraform(manager)));
  const applied = entry.fieldManager && fieldsOf(managers.filter((manager) => isTerraform(manager) && manager.applied));
  const named = (fields: JsonObject | undefined): KubeObject => {
    const metadata = { ...objectAt(fields, 'metadata'), name: live.metadata.name };
    return { ...fields, apiVersion: live.apiVersion, kind: live.kind, metadata };
  };
  const id = idOf(live);
  const recorded = normalize(entry.object, id.namespace);
  const sent = normalize(named(objectAt(applied ? extract(live, applied) : lastApplied(live))), id.namespace);

  const isAlike: Likeness = ({ path, live: held, recorded }) =>
    (entry.convertsTypes && typeof recorded !== 'object' && String(held) === String(recorded)) ||
    (isBuiltIn(id) && isSameQuantity(path, held, recorded));
  const merged = overlay({ path: '', live, recorded, sent, shape: fieldsOf(managers), theirs }, isAlike);

  const overwritten = (entry.computed ?? []).filter((steps) =>
    findFields(live, steps).some((path) => belowPath(theirs, live, path)),
  );
  const left = [...entry.ignored, ...overwritten]
    .map((steps) => asStored(id, steps))
    .reduce((rest, steps) => leaveToOthers(rest, live, { ours: whole, theirs: undefined }, steps), merged);

  const versions = { declared: recorded, live, merged: structuredClone(objectAt(left) ?? {}) };
  keepControllersFields(versions);
  repair(versions);
  return named(versions.merged);
}

function lastApplied(live: KubeObject): Json | undefined {
  const zipped = annotationOf(live, 'kustomization.kubestack.com/last-applied-config-gzip');
  const plain = annotationOf(live, 'kubectl.kubernetes.io/last-applied-configuration');
  try {
    return parseJson(zipped ? gunzipSync(Buffer.from(zipped, 'base64')).toString() : plain || '{}');
  } catch {
    // The parser's own message quotes the text, which may be a Secret.
    throw new Error('Its last-applied annotation is damaged, so Lockstep cannot tell which fields the state dropped.');
  }
}
