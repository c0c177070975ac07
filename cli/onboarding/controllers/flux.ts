import * as z from 'zod';
import type { Manifest } from '../../../functions/model/object.ts';
import { type Delivery, gapsOf } from './delivery.ts';

const reference = z.object({ name: z.string(), namespace: z.string().optional() });
const typedReference = reference.extend({ kind: z.string() });

const kustomization = z.looseObject({
  sourceRef: typedReference,
  path: z.string().nullish(),
  targetNamespace: z.string().nullish(),
  dependsOn: z.array(reference).default([]),
  prune: z.boolean().optional(),
  postBuild: z
    .object({
      substitute: z.record(z.string(), z.unknown()).nullish(),
      substituteFrom: z.array(typedReference).default([]),
    })
    .nullish(),
});

const inKustomization = "Move this into the folder's kustomization.yaml, or into an overlay that the stack points at.";
const gaps = {
  patches: inKustomization,
  patchesStrategicMerge: inKustomization,
  patchesJson6902: inKustomization,
  images: inKustomization,
  components: inKustomization,
  namePrefix: inKustomization,
  nameSuffix: inKustomization,
  commonMetadata: inKustomization,
  targetNamespace:
    "A stack's namespace is only for objects that name none. To move the others, set it in kustomization.yaml.",
  decryption: 'Any SOPS files need age or AWS KMS keys, which the operator gives to the cluster.',
  force: 'Put lockstep.dev/replace: allow on the objects that may be recreated.',
  suspend: 'Flux does not apply this now. Keep apply: off, or pause the stack.',
  kubeConfig: "It goes to another cluster than Flux's own. Set the stack's cluster to that one.",
  serviceAccountName: "Lockstep impersonates nobody. The operator can limit the repository's namespaces instead.",
  healthCheckExprs: "Copy these under the stack's health, where they work as they are.",
};

/** Undefined if it is not whole, as a patch is not. */
export function fromKustomization({ object, placeOf }: Manifest): Delivery | undefined {
  const spec = kustomization.safeParse(object.spec).data;
  if (!spec) return undefined;
  const idOf = ({ name, namespace = object.metadata.namespace }: z.infer<typeof reference>) => `${namespace}/${name}`;
  const variables = Object.entries(spec.postBuild?.substitute ?? {}).map(([name, value]) => [
    name,
    String(value ?? ''),
  ]);
  const variableSources = spec.postBuild?.substituteFrom ?? [];
  return {
    tool: 'Flux',
    name: object.metadata.name,
    id: idOf(object.metadata),
    place: placeOf(),
    origin: `${spec.sourceRef.kind} ${spec.sourceRef.name}`,
    path: spec.path ?? '',
    settings: {
      namespace: spec.targetNamespace || undefined,
      // Without any variable, Flux replaces nothing.
      substitute: variables.length + variableSources.length > 0 ? Object.fromEntries(variables) : undefined,
    },
    needs: spec.dependsOn.map(idOf),
    variableSources,
    gaps: [
      ...gapsOf(spec, gaps),
      ...(spec.prune === false ? ['prune: false: Put lockstep.dev/prune: keep on what must outlive its file.'] : []),
    ],
  };
}
