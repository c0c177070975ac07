import pMap from 'p-map';
import { concurrency } from '../../../functions/kubernetes/api.ts';
import type { Cluster, Confirmed } from '../../../functions/kubernetes/cluster.ts';
import { apiVersionOf, type Discovery } from '../../../functions/kubernetes/discovery.ts';
import { isStatusError, Unreachable } from '../../../functions/kubernetes/failures.ts';
import { type ObjectRef, readObject, readObjects } from '../../../functions/kubernetes/read.ts';
import { InputError, messageOf } from '../../../functions/model/errors.ts';
import { groupsOf } from '../../../functions/model/group-by.ts';
import { idOf, isBuiltIn, keyOf, type ObjectId } from '../../../functions/model/object.ts';
import { type Comparison, compare } from './compare.ts';
import type { Remark, TerraformResource } from './inventory.ts';

export interface AuditResult extends ObjectId, Comparison {
  address: string;
  status: 'agrees' | 'differs' | 'gone' | 'unknown';
}

export interface StateAudit {
  objects: AuditResult[];
  duplicates: (ObjectId & { addresses: string[] })[];
  errors: Remark[];
}

interface Located {
  entry: TerraformResource;
  id: ObjectId;
  /** Absent if the cluster does not serve the kind. */
  target?: ObjectRef;
}

/** Compares each entry with the cluster, by reads and dry runs alone. */
export async function audit(cluster: Cluster, entries: TerraformResource[]): Promise<StateAudit> {
  const discovery = await cluster.discover();
  const located = entries.map((entry) => locate(entry, discovery));
  const claims = groupsOf(located, ({ id }) => keyOf(id));
  const current = located.filter(({ entry }) => !entry.deposed);

  // One object that RBAC hides must not hide the rest, so after a refusal each is read by itself.
  const found = await readObjects(
    cluster,
    current.flatMap(({ target }) => target ?? []),
  ).catch((error) => {
    if (!isStatusError(error)) throw error;
  });
  const read = async (target: ObjectRef) => {
    const live = found?.get(keyOf(target.id));
    const isAnswer = found && (!live || live.object.apiVersion === apiVersionOf(target.resource));
    return isAnswer ? live : readObject(cluster, target);
  };

  const errors: Remark[] = [];
  const examine = async (one: Located): Promise<AuditResult> => {
    const unknown: AuditResult = { address: one.entry.address, ...one.id, status: 'unknown', fields: [], notes: [] };
    try {
      return { ...unknown, ...(await checkOne(cluster, discovery, one, one.target && (await read(one.target)))) };
    } catch (error) {
      if (error instanceof Unreachable) throw error;
      errors.push({ address: one.entry.address, message: messageOf(error) });
      return unknown;
    }
  };
  const objects = await pMap(current, examine, { concurrency });
  // Terraform destroys a deposed instance's object, even when that is its successor's too.
  const claimant = ({ entry }: Located) => (entry.deposed ? `${entry.address} (deposed)` : entry.address);
  const duplicates = claims.flatMap((group) =>
    group.length > 1 ? { ...group[0].id, addresses: group.map(claimant) } : [],
  );
  return { objects, duplicates, errors: errors.sort((a, b) => a.address.localeCompare(b.address)) };
}

function locate(entry: TerraformResource, discovery: Discovery): Located {
  const written = idOf(entry.object);
  const versions = discovery.versionsOf(written);
  const resource = versions.find((each) => apiVersionOf(each) === entry.object.apiVersion) ?? versions[0];
  if (!resource) return { entry, id: written };
  const id = { ...written, namespace: resource.namespaced ? written.namespace || 'default' : '' };
  return { entry, id, target: { resource, id } };
}

async function checkOne(
  cluster: Cluster,
  discovery: Discovery,
  { entry, id, target }: Located,
  live: Confirmed | undefined,
): Promise<Partial<AuditResult>> {
  const { apiVersion, kind } = entry.object;
  const unserved = () =>
    new InputError(
      `The cluster does not serve ${kind} at ${apiVersion}, so it cannot be compared. Move the manifest to a version that is served.`,
    );
  if (!target) {
    if (discovery.brokenGroups.has(id.group))
      throw new InputError(`The API ${id.group} does not answer. Fix it, and try again.`);
    // A built-in kind may live on in another group, as Ingress does.
    if (isBuiltIn(id)) throw unserved();
    return { status: 'gone', notes: ['The cluster no longer has this kind.'] };
  }
  if (!live) return { status: 'gone' };
  if (live.object.metadata.deletionTimestamp) return { status: 'gone', notes: ['It is being deleted.'] };
  if (live.object.apiVersion !== apiVersion) throw unserved();
  const comparison = await compare(cluster, target, entry, live.object);
  return { status: comparison.fields.length > 0 ? 'differs' : 'agrees', ...comparison };
}
