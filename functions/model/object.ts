import * as z from 'zod';
import type { Place } from './errors.ts';
import { type JsonObject, objectAt, type Path } from './json.ts';

/** What makes an object the same object, whichever file, API version or stack declares it. */
export const objectId = z.object({
  /** Empty for the core group. */
  group: z.string(),
  kind: z.string(),
  /** Empty for a cluster-scoped object. */
  namespace: z.string(),
  name: z.string(),
});
export type ObjectId = z.infer<typeof objectId>;

type Metadata = JsonObject & { name: string; namespace?: string };
export type KubeObject = JsonObject & { apiVersion: string; kind: string; metadata: Metadata };

/** An object as the API server answered it. */
export type LiveObject = KubeObject & {
  metadata: { uid: string; resourceVersion: string; deletionTimestamp?: string };
};

/** An object as Git declares it. */
export interface Manifest {
  object: KubeObject;
  /** Where the field is written, or as near to it as is known. Without a path, where the object starts. */
  placeOf(path?: Path): Place;
  /** For a ConfigMap or Secret whose name ends in a hash of its content: the name without that hash. */
  generatedFrom?: string;
  /** A chart's hooks of the same kind and name, which come before this one. */
  otherForms?: Manifest[];
  /** Helm would give it a new name at each upgrade, so it may be replaced. */
  isPerRevision?: true;
  /** The fields that were decrypted, or that a chart made from a Secret. They are masked like a Secret's values, whatever the kind. */
  decrypted?: Path[];
}

export function splitApiVersion(apiVersion: string): { group: string; version: string } {
  const slash = apiVersion.indexOf('/');
  return { group: apiVersion.slice(0, Math.max(slash, 0)), version: apiVersion.slice(slash + 1) };
}

export function idOf({ apiVersion, kind, metadata }: KubeObject): ObjectId {
  return { group: splitApiVersion(apiVersion).group, kind, namespace: metadata.namespace ?? '', name: metadata.name };
}

/** `Deployment.apps`, or `Secret` in the core group. */
export function typeOf(object: KubeObject | Pick<ObjectId, 'group' | 'kind'>): string {
  const group = 'apiVersion' in object ? splitApiVersion(object.apiVersion).group : object.group;
  return group ? `${object.kind}.${group}` : object.kind;
}

/** Unique in a cluster, for maps and sets. */
export function keyOf({ group, kind, namespace, name }: ObjectId): string {
  return `${group}/${kind}/${namespace}/${name}`;
}

/** For people and for patterns: `Deployment/shop/web`, or `Namespace/shop`. */
export function nameOf({ kind, namespace, name }: ObjectId): string {
  return namespace ? `${kind}/${namespace}/${name}` : `${kind}/${name}`;
}

const builtInGroup =
  /^([a-z]*|(admissionregistration|apiextensions|apiregistration|certificates|coordination|discovery|flowcontrol\.apiserver|networking|node|rbac\.authorization|resource|scheduling|storage)\.k8s\.io)$/;

/** Served by Kubernetes itself, and not through a CRD. */
export function isBuiltIn({ group }: Pick<ObjectId, 'group'>): boolean {
  return builtInGroup.test(group);
}

/** The metadata and spec of the pods that an object runs. A custom workload keeps them where a Deployment does. */
export function podTemplateOf(object: KubeObject): JsonObject | undefined {
  if (typeOf(object) === 'Pod') return object;
  return objectAt(object, 'spec', 'template') ?? objectAt(object, 'spec', 'jobTemplate', 'spec', 'template');
}

const clusterScopedKind =
  /^(Namespace|Node|PersistentVolume|CustomResourceDefinition|APIService|FlowSchema|IPAddress|ServiceCIDR|VolumeAttachment|CSI(Driver|Node)|CertificateSigningRequest|ResourceSlice|PriorityLevelConfiguration|Cluster.+|.+(Class|WebhookConfiguration|AdmissionPolicy(Binding)?))$/;

/** Exact for a built-in kind. For a custom one it is a guess, for when there is no cluster to ask. */
export function isLikelyClusterScoped(kind: string): boolean {
  return clusterScopedKind.test(kind);
}
