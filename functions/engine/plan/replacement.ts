import { isStatusError, type StatusError } from '../../kubernetes/failures.ts';
import { formatJson, objectAt, parseJson, textAt, valueAt } from '../../model/json.ts';
import { isBuiltIn, type KubeObject, type LiveObject, typeOf } from '../../model/object.ts';
import type { Declared } from '../declared.ts';
import { belowPath } from '../fields/field-set.ts';
import { fieldsOf, isOurs, managersOf } from '../fields/managers.ts';
import { type Owner, withOwnerLabels } from '../owner-labels.ts';
import { checkCreate, dryRun } from './dry-run.ts';
import type { Planning } from './request.ts';

/** The object that takes a deleted one's place. */
interface Replacement extends Pick<Declared, 'resource' | 'object'> {
  old: LiveObject;
}

// Immutability has no status code of its own. A match is only a hint, and a dry-run create must then confirm it.
const immutableWording =
  /immutable|(cannot|can not|may not|must not|can't)( be)? (change|modif|updat|less)|updates to .* are forbidden|only supported for|read-only/i;

export function soundsImmutable({ id }: Declared, statusError: StatusError): boolean {
  // A CRD's rules word it as they like. One that refuses an update and would accept a create is such a rule.
  if (statusError.status === 422) return !isBuiltIn(id) || immutableWording.test(statusError.message);
  return /admission webhook/.test(statusError.message) && immutableWording.test(statusError.message);
}

/** The server accepts a dropped `clusterIP: None`, and keeps it. */
export function staysHeadless({ id, object }: Declared, live: LiveObject, adopting: boolean): boolean {
  if (typeOf(id) !== 'Service' || textAt(live, 'spec', 'clusterIP') !== 'None') return false;
  const isWanted = valueAt(object, 'spec', 'clusterIP') || valueAt(object, 'spec', 'clusterIPs');
  if (isWanted || textAt(object, 'spec', 'type') === 'ExternalName') return false;
  const ours = fieldsOf(managersOf(live).filter((manager) => isOurs(manager, adopting)));
  return belowPath(ours, live, ['spec', 'clusterIP']) !== undefined;
}

/** Like any other write, it keeps a replica count that Git leaves open. */
export function replacementFor({ object, resource }: Declared, old: LiveObject, owner: Owner): Replacement {
  const replicas = resource.scalable ? valueAt(old, 'spec', 'replicas') : undefined;
  const scaled = replicas === undefined ? object : { ...object, spec: { replicas, ...objectAt(object, 'spec') } };
  return { resource, object: withOwnerLabels(scaled, owner), old };
}

/** Why the server would refuse it even once the old object is gone. */
export async function checkReplacement(planning: Planning, replacement: Replacement): Promise<StatusError | undefined> {
  const statusError = await checkCreate(planning, replacement);
  return statusError && !collidesWith(statusError, replacement.old) && !isOverQuota(statusError)
    ? statusError
    : undefined;
}

/** The server shows the new object with its defaults only under a free name, which has the same length. */
export async function withDefaults(
  planning: Planning,
  { resource, object }: Replacement,
): Promise<KubeObject | undefined> {
  const { name } = object.metadata;
  const alias = `x${planning.cluster.clock.randomId().repeat(name.length)}`.slice(0, Math.max(name.length, 8));
  const twin = { ...object, metadata: { ...object.metadata, name: alias } };
  const answer = await dryRun(planning, { verb: 'create', resource, object: twin });
  if (isStatusError(answer)) return undefined;
  const renamed = objectAt(parseJson(formatJson(answer.object).replaceAll(alias, name)));
  return { ...object, ...renamed, metadata: { ...objectAt(renamed, 'metadata'), name } };
}

// The old object still counts against the quota, and will not once it is gone.
function isOverQuota({ message }: StatusError): boolean {
  return message.includes('exceeded quota');
}

/** Whether all that the server refused is a port or an address that this object holds. */
export function collidesWith({ causes }: StatusError, live: LiveObject): boolean {
  const held = formatJson(live.spec).split(/[^\w.:]+|(?<="):/);
  const isOwn = (message: string) => message.split(/[^\w.]+/).some((word) => /^\d/.test(word) && held.includes(word));
  return causes.length > 0 && causes.every(({ message }) => message.includes('already allocated') && isOwn(message));
}
