import { isSchemaMismatch, isWebhookDown, type StatusError } from '../kubernetes/failures.ts';
import { textAt } from '../model/json.ts';
import { type KubeObject, type ObjectId, splitApiVersion, typeOf } from '../model/object.ts';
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

/** Matches an object whose absence may explain a StatusError. A dry run cannot see the rest of its own change. */
export type Prerequisite = (supplier: KubeObject) => boolean;

const missingByName: [RegExp, string[]][] = [
  [/namespaces "(.*?)" not found/, ['Namespace']],
  [/serviceaccount "(.*?)" not found/, ['ServiceAccount']],
  [/no PriorityClass with name (\S+) was found/, ['PriorityClass']],
  [/exceeded quota: (.*?),/, ['ResourceQuota']],
  [/RuntimeClass "(.*?)" not found/, ['RuntimeClass']],
  [/roles\.rbac\.authorization\.k8s\.io "(.*?)" not found/, ['Role', 'ClusterRole']],
];

export function prerequisiteOf({ id, object }: Declared, statusError: StatusError): Prerequisite | undefined {
  const isNear = ({ kind, metadata }: KubeObject) =>
    !['ServiceAccount', 'Role', 'ResourceQuota'].includes(kind) || metadata.namespace === id.namespace;
  const roleName = textAt(object, 'roleRef', 'name');
  // For a caller without `bind`, the server reports a binding's missing Role under the binding's own kind.
  if (roleName && statusError.status === 404 && /rolebindings/.test(statusError.message)) {
    return (role) => role.kind === textAt(object, 'roleRef', 'kind') && role.metadata.name === roleName && isNear(role);
  }
  for (const [pattern, kinds] of missingByName) {
    const name = pattern.exec(statusError.message)?.[1];
    if (name) return (supplier) => kinds.includes(supplier.kind) && supplier.metadata.name === name && isNear(supplier);
  }
  if (isWebhookDown(statusError)) {
    const namespace = /https:\/\/[\w-]+\.([\w-]+)\.svc/.exec(statusError.message)?.[1];
    const name = /webhook "(.*?)"/.exec(statusError.message)?.[1] ?? '';
    return (supplier) => isBackendIn(supplier, namespace) || declaresWebhook(supplier, name);
  }
  const isAboutSchema = isSchemaMismatch(statusError) || [400, 404, 422].includes(statusError.status);
  return isAboutSchema ? (crd) => defines(crd, id) : undefined;
}

function isBackendIn({ apiVersion, kind, metadata }: KubeObject, namespace: string | undefined): boolean {
  const serves = kind === 'Service' || splitApiVersion(apiVersion).group === 'apps';
  return serves && namespace !== undefined && metadata.namespace === namespace;
}

function declaresWebhook({ kind, webhooks }: KubeObject, name: string): boolean {
  return (
    kind.endsWith('WebhookConfiguration') &&
    Array.isArray(webhooks) &&
    webhooks.some((each) => textAt(each, 'name') === name)
  );
}

/** Controllers provide these a moment after a Namespace or a ResourceQuota is created. */
export function isAwaitingController({ message }: StatusError): boolean {
  return /serviceaccount "default" not found|status unknown for quota/.test(message);
}
