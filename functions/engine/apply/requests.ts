import type { Confirmed } from '../../kubernetes/cluster.ts';
import { patchMetadata } from '../../kubernetes/cluster.ts';
import { isApplyBroken, isStatusError } from '../../kubernetes/failures.ts';
import type { JsonObject } from '../../model/json.ts';
import { objectAt } from '../../model/json.ts';
import type { KubeObject, LiveObject } from '../../model/object.ts';
import type { ApplyStrategy } from '../apply-strategy.ts';
import {
  fieldsRecordOf,
  managedFieldsAfterRewrite,
  managedFieldsUnshared,
  mayRewriteHelp,
  strategyFor,
  withManagers,
} from '../apply-strategy.ts';
import type { Declared } from '../declared.ts';
import type { Planning } from '../plan/request.ts';
import type { CreateNamespace, Put } from '../task.ts';

// The requests that write one object. Each has a precondition, so none lands on an object that the plan has not seen.

/** No object has this resourceVersion. An apply that names it creates the object, and is refused if one exists. */
const mustNotExist = { resourceVersion: '1' };

export async function create({ cluster }: Planning, declared: Declared, object: KubeObject): Promise<Confirmed> {
  const { resource } = declared;
  try {
    return await cluster.write({ verb: 'apply', resource, object: withMetadata(object, mustNotExist) });
  } catch (error) {
    if (!isApplyBroken(error) || !mayRewriteHelp(declared, error)) throw error;
    const annotations = { ...objectAt(object, 'metadata', 'annotations'), ...fieldsRecordOf(object) };
    return cluster.write({ verb: 'create', resource, object: withMetadata(object, { annotations }) });
  }
}

/** Without owner labels. Stacks that share a namespace may all try, and any of them may be the one that succeeds. */
export async function createNamespace({ cluster }: Planning, { resource, object }: CreateNamespace): Promise<void> {
  await cluster.write({ verb: 'create', resource, object }).catch((error) => {
    if (!isStatusError(error, 409)) throw error;
  });
}

export async function update(
  planning: Planning,
  task: Pick<Put, 'declared' | 'adopting' | 'displaces'>,
  read: LiveObject,
): Promise<Confirmed> {
  const { cluster, owner } = planning;
  const { resource, served, id } = task.declared;
  // The plan could only read it at an older version of its CRD.
  const again = served ? undefined : (await cluster.get(resource, id))?.object;
  const live = again?.metadata.uid === read.metadata.uid ? again : read;
  const strategy = strategyFor(task.declared, await withManagers(cluster, resource, live), owner, task);
  const written = await applyOrRewrite(planning, task.declared, strategy, live);
  const managedFields = task.adopting ? managedFieldsUnshared(written.object) : undefined;
  return managedFields ? patchMetadata(cluster, resource, written.object, { managedFields }) : written;
}

async function applyOrRewrite(
  { cluster, owner }: Planning,
  declared: Declared,
  { manifest, merged, rewrite }: ApplyStrategy,
  { metadata: { uid } }: LiveObject,
): Promise<Confirmed> {
  const { resource } = declared;
  const apply = (object: KubeObject) =>
    cluster.write({ verb: 'apply', resource, object: withMetadata(object, { uid }) });
  try {
    if (!rewrite) return await apply(manifest);
  } catch (error) {
    if (!mayRewriteHelp(declared, error)) throw error;
  }

  const { object: updated } = await cluster.write({ verb: 'update', resource, object: merged });
  // The update left an entry of its own, which would keep its fields alive after Git drops them.
  const { object } = await patchMetadata(cluster, resource, updated, {
    managedFields: managedFieldsAfterRewrite(updated),
  });
  const claim = strategyFor(declared, object, owner).manifest;
  return apply(claim).catch((error) => {
    if (!isApplyBroken(error)) throw error;
    return patchMetadata(cluster, resource, object, { annotations: fieldsRecordOf(claim) });
  });
}

function withMetadata(object: KubeObject, more: JsonObject): KubeObject {
  return { ...object, metadata: { ...object.metadata, ...more } };
}
