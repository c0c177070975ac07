import {
  isApplyBroken,
  isWebhookDown,
  missingPermission,
  type StatusError,
  unconvertibleType,
} from '../kubernetes/failures.ts';
import { leaves, textAt } from '../model/json.ts';
import { type KubeObject, type ObjectId, splitApiVersion, typeOf } from '../model/object.ts';
import { refusalOf } from './admission.ts';
import type { Declared } from './declared.ts';

export const crdType = 'CustomResourceDefinition.apiextensions.k8s.io';

export function holdsData(id: ObjectId): boolean {
  return ['Namespace', crdType, 'PersistentVolumeClaim', 'PersistentVolume'].includes(typeOf(id));
}

export function defines(crd: KubeObject, { group, kind }: Pick<ObjectId, 'group' | 'kind'>): boolean {
  return (
    typeOf(crd) === crdType && textAt(crd, 'spec', 'group') === group && textAt(crd, 'spec', 'names', 'kind') === kind
  );
}

/** Whether deleting a Namespace or a CRD takes the object along. */
export function contains(container: KubeObject, id: ObjectId): boolean {
  return typeOf(container) === 'Namespace' ? id.namespace === container.metadata.name : defines(container, id);
}

/** Matches an object whose absence may explain a StatusError. A dry run cannot see the rest of its own change. */
export type Prerequisite = (supplier: KubeObject) => boolean;

const missingByName: [RegExp, string[]][] = [
  [/namespaces "(.*?)" not found/, ['Namespace']],
  [/serviceaccount "(.*?)" not found/, ['ServiceAccount']],
  [/no PriorityClass with name (\S+) was found/, ['PriorityClass']],
  [/RuntimeClass "(.*?)" not found/, ['RuntimeClass']],
  [/roles\.rbac\.authorization\.k8s\.io "(.*?)" not found/, ['Role', 'ClusterRole']],
];

/** The name of the object that the server says it lacks, if it says so. */
export function missingNameIn({ message }: StatusError): string | undefined {
  return missingByName.map(([pattern]) => pattern.exec(message)?.[1]).find(Boolean);
}

export function prerequisiteOf({ id, object }: Declared, statusError: StatusError): Prerequisite | undefined {
  const isNear = ({ kind, metadata }: KubeObject) =>
    !['ServiceAccount', 'Role'].includes(kind) || metadata.namespace === id.namespace;
  const roleName = textAt(object, 'roleRef', 'name');
  // For a caller without `bind`, the server reports a binding's missing Role under the binding's own kind.
  if (roleName && statusError.status === 404 && /rolebindings/.test(statusError.message)) {
    return (role) => role.kind === textAt(object, 'roleRef', 'kind') && role.metadata.name === roleName && isNear(role);
  }
  for (const [pattern, kinds] of missingByName) {
    const name = pattern.exec(statusError.message)?.[1];
    if (name) return (supplier) => kinds.includes(supplier.kind) && supplier.metadata.name === name && isNear(supplier);
  }
  if (isWebhookDown(statusError)) return webhookRepairOf(statusError);
  // Whether a change to a quota helps depends on its numbers, and not on its being named.
  if (refusalOf(statusError)?.by === 'quota') return undefined;
  if (isDenial(statusError)) return (supplier) => isNamedIn(statusError, supplier, { id, object });
  const isAboutSchema = isApplyBroken(statusError) || [400, 404, 422].includes(statusError.status);
  return isAboutSchema ? (crd) => defines(crd, id) : undefined;
}

/** Matches what may get a failing webhook to answer: its backend, or the CRD that names it. */
export function webhookRepairOf(statusError: StatusError): Prerequisite {
  const namespace = /https:\/\/[\w-]+\.([\w-]+)\.svc/.exec(statusError.message)?.[1];
  const converted = unconvertibleType(statusError);
  return (supplier) => isBackendIn(supplier, namespace) || (converted !== undefined && defines(supplier, converted));
}

/** Admission control refused the object, as opposed to RBAC or validation. */
function isDenial({ status, message }: StatusError): boolean {
  return message.includes('denied the request') || (status === 403 && !missingPermission.test(message));
}

/** A denial speaks of another kind, and it or the manifest names this object of that kind, such as a claim's class. */
function isNamedIn(
  { message }: StatusError,
  other: KubeObject,
  { id, object }: Pick<Declared, 'id' | 'object'>,
): boolean {
  const { name, namespace = id.namespace } = other.metadata;
  const words = message
    .toLowerCase()
    .split(/[^\w.-]+/)
    .map((word) => word.replace(/\.$/, ''));
  if (other.kind === id.kind || namespace !== id.namespace || !words.includes(other.kind.toLowerCase())) return false;
  return words.includes(name) || leaves(object).some(({ value }) => value === name);
}

function isBackendIn({ apiVersion, kind, metadata }: KubeObject, namespace: string | undefined): boolean {
  const serves = kind === 'Service' || splitApiVersion(apiVersion).group === 'apps';
  return serves && namespace !== undefined && metadata.namespace === namespace;
}

/** Controllers provide these a moment after a Namespace or a ResourceQuota is created. */
export function isAwaitingController({ message }: StatusError): boolean {
  return /serviceaccount "default" not found|status unknown for quota/.test(message);
}
