import * as z from 'zod';
import { parseDuration } from '../../../functions/model/duration.ts';
import type { KubeObject } from '../../../functions/model/object.ts';
import { toIgnoreRules } from '../controllers/ignored-fields.ts';
import { irrelevant, pairs, patch, text } from '../controllers/spec.ts';
import { type Draft, sentences, type Unit, unitId } from '../controllers/unit.ts';

// What a Kustomization and a HelmRelease share.

export const reference = z.object({ name: text, namespace: text.optional() });
export const typedReference = reference.extend({ kind: z.string() });
export const image = z.strictObject({
  name: text,
  newName: text.optional(),
  newTag: text.optional(),
  digest: text.optional(),
});
export const driftRules = z.array(z.object({ paths: z.array(z.string()), target: patch.shape.target }));

export const commonSpec = z.strictObject({
  targetNamespace: z.string().optional(),
  dependsOn: z.array(reference.extend({ readyExpr: z.string().optional() })).default([]),
  commonMetadata: z.strictObject({ labels: pairs, annotations: pairs }).partial().optional(),
  serviceAccountName: z.string().optional(),
  kubeConfig: z.object({ secretRef: reference, configMapRef: reference }).partial().optional(),
  suspend: z.boolean().optional(),
  timeout: z.string().optional(),
  healthCheckExprs: z
    .array(
      z.object({
        apiVersion: text,
        kind: text.optional(),
        current: text,
        inProgress: text.optional(),
        failed: text.optional(),
      }),
    )
    .optional(),
  interval: irrelevant,
  retryInterval: irrelevant,
});
type CommonSpec = z.infer<typeof commonSpec>;

export function namespaceOf({ metadata }: KubeObject): string {
  return metadata.namespace || 'flux-system';
}

export function identityOf(object: KubeObject, kind: Unit['kind']): Pick<Unit, 'kind' | 'name' | 'id'> {
  const { name } = object.metadata;
  return { kind, name, id: unitId(kind, name, namespaceOf(object)) };
}

export function relationsOf(
  object: KubeObject,
  { dependsOn, kubeConfig }: CommonSpec,
): Pick<Unit, 'needs' | 'cluster'> {
  return {
    needs: dependsOn.map(({ name, namespace = namespaceOf(object) }) => unitId(object.kind, name, namespace)),
    cluster: (kubeConfig?.secretRef ?? kubeConfig?.configMapRef)?.name.replace(/-kubeconfig$/, ''),
  };
}

export function commonDraft(object: KubeObject, spec: CommonSpec): Partial<Draft> {
  const timeout = parseDuration(spec.timeout ?? '');
  return {
    settings: {
      serviceAccount: spec.serviceAccountName ? `${namespaceOf(object)}/${spec.serviceAccountName}` : undefined,
      healthTimeout: timeout && timeout / 1000,
      health: spec.healthCheckExprs,
    },
    unresolved: sentences([
      spec.suspend,
      'suspend: Flux does not apply this now, so Git may be ahead of the cluster. Read its plan.',
    ]),
    notes: sentences([
      spec.dependsOn.some(({ readyExpr }) => readyExpr),
      'Not carried over: readyExpr. The stack waits until its dependencies are healthy.',
    ]),
  };
}

export function metadataOf({ commonMetadata }: CommonSpec) {
  return {
    labels: commonMetadata?.labels && [{ pairs: commonMetadata.labels }],
    annotations: commonMetadata?.annotations,
  };
}

/** Flux leaves these fields alone when it corrects drift. */
export function correctingDrift(rules: z.infer<typeof driftRules> = []): Partial<Draft> {
  const isPlain = ({ target = {} }: (typeof rules)[number]) =>
    !target.labelSelector &&
    !target.annotationSelector &&
    /^[\w.-]*$/.test(`${target.kind ?? ''}${target.name ?? ''}${target.namespace ?? ''}`);
  const ignored = toIgnoreRules(rules.filter(isPlain).map(({ paths, target }) => ({ ...target, jsonPointers: paths })));
  const isWhole = rules.every(isPlain) && ignored.untranslated.length === 0;
  return {
    settings: { drift: isWhole ? 'correct' : undefined, ignore: ignored.rules },
    notes: sentences([
      !isWhole,
      'Not carried over: correcting drift, since init cannot write an ignore rule for all that Flux ignores.',
    ]),
  };
}
