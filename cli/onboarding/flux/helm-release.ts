import { hash } from 'node:crypto';
import * as z from 'zod';
import type { KubeObject } from '../../../functions/model/object.ts';
import type { Lookups, Reader } from '../controllers/reader.ts';
import { irrelevant, jsonObject, patch, readSpec } from '../controllers/spec.ts';
import { combine, compact, type Draft, orUnresolved, sentences, type Unit } from '../controllers/unit.ts';
import { chartKeys, chartOf } from './charts.ts';
import {
  commonDraft,
  commonSpec,
  correctingDrift,
  driftRules,
  identityOf,
  image,
  metadataOf,
  namespaceOf,
  relationsOf,
} from './common.ts';
import { valuesOf, valuesReference } from './release-values.ts';

/** The other keys of `install` and `upgrade` only say how Helm retries, waits and checks. */
const action = z.object({
  createNamespace: z.boolean().optional(),
  disableHooks: z.boolean().optional(),
  skipCRDs: z.boolean().optional(),
  crds: z.string().optional(),
  preserveValues: z.boolean().optional(),
  force: z.boolean().optional(),
  remediation: z.unknown().optional(),
});

const helmRelease = commonSpec.extend({
  ...chartKeys,
  releaseName: z.string().optional(),
  values: jsonObject.default({}),
  valuesFrom: z.array(valuesReference).default([]),
  postRenderers: z
    .array(
      z.strictObject({
        kustomize: z.strictObject({ patches: z.array(patch).default([]), images: z.array(image).default([]) }),
      }),
    )
    .default([]),
  postRenderStrategy: z.string().default('combined'),
  driftDetection: z.object({ mode: z.string().optional(), ignore: driftRules.optional() }).default({}),
  install: action.default({}),
  upgrade: action.default({}),
  test: z.object({ enable: z.boolean().optional() }).default({}),
  storageNamespace: irrelevant,
  maxHistory: irrelevant,
  persistentClient: irrelevant,
  rollback: irrelevant,
  uninstall: irrelevant,
  waitStrategy: irrelevant,
});
type Spec = z.infer<typeof helmRelease>;

export const helmReleaseReader: Reader = {
  async read({ object }, lookups) {
    const unit: Unit = { ...identityOf(object, 'HelmRelease'), drafts: [] };
    const draft = await orUnresolved(async () => {
      const { spec, unresolved } = readSpec(helmRelease, object.spec);
      Object.assign(unit, relationsOf(object, spec));
      return combine({ unresolved }, await draftFor(object, spec, lookups));
    });
    return [{ ...unit, drafts: [draft] }];
  },
};

async function draftFor(object: KubeObject, spec: Spec, lookups: Lookups): Promise<Draft> {
  const namespace = namespaceOf(object);
  const { helm, valuesFiles: ofChart = [], ...chart } = await chartOf(spec, namespace, lookups);
  const { valuesFiles, ...values } = valuesOf(spec, namespace, lookups);
  const { install, upgrade, driftDetection } = spec;
  const steps = spec.postRenderers.map(({ kustomize }) => kustomize);
  const settings = {
    namespace: spec.targetNamespace || namespace,
    createNamespace: install.createNamespace || undefined,
    helm: { ...helm, release: releaseName(object, spec), valuesFiles: [...ofChart, ...valuesFiles, 'values.yaml'] },
    kustomize: compact({
      patches: steps.flatMap(({ patches }) => patches),
      images: steps.flatMap(({ images }) => images),
      ...metadataOf(spec),
    }),
  };
  return combine(
    { settings },
    chart,
    values,
    driftDetection.mode === 'enabled' ? correctingDrift(driftDetection.ignore) : {},
    commonDraft(object, spec),
    {
      unresolved: sentences(
        [
          install.skipCRDs || install.crds === 'Skip',
          "install.crds: Flux skips the chart's crds folder, and a stack applies it. List those CRDs under omit.",
        ],
        [
          install.disableHooks || upgrade.disableHooks,
          "disableHooks: A stack runs the chart's hooks. List them under omit.",
        ],
        [
          upgrade.preserveValues,
          'preserveValues: The release may have values that Git lacks. Compare with helm get values.',
        ],
        [
          steps.slice(0, -1).some(({ images }) => images.length > 0),
          'postRenderers: They are now one step, which sets images after all patches. Check the images.',
        ],
        [
          steps.length > 0 && spec.postRenderStrategy === 'nohooks',
          "postRenderStrategy: A stack's patches also reach the chart's hooks. Check their targets.",
        ],
      ),
      notes: sentences(
        [
          upgrade.remediation,
          'Not carried over: upgrade.remediation. To go back after a failed rollout, set onFailure: rollback.',
        ],
        [
          upgrade.force,
          'Not carried over: upgrade.force. Put lockstep.dev/replace: allow on the objects that may be recreated.',
        ],
        [spec.test.enable, "Not carried over: test. Lockstep does not run a chart's tests."],
      ),
    },
  );
}

/** Flux shortens a name that is too long for Helm with a hash of it. */
function releaseName({ metadata }: KubeObject, { releaseName, targetNamespace }: Spec): string {
  const name = releaseName || [targetNamespace, metadata.name].filter(Boolean).join('-');
  return name.length <= 53 ? name : `${name.slice(0, 40)}-${hash('sha256', name).slice(0, 12)}`;
}
