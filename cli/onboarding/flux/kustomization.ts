import { posix } from 'node:path';
import * as z from 'zod';
import { kustomizationNames } from '../../../functions/manifests/kustomize/names.ts';
import { isCovered, parentOf, pathFrom } from '../../../functions/manifests/tree.ts';
import { formatJson, listAt, textAt, valueAt } from '../../../functions/model/json.ts';
import type { KubeObject } from '../../../functions/model/object.ts';
import { few } from '../../../functions/report/text.ts';
import { isYaml, readingOnly } from '../controllers/folder-files.ts';
import { addressOf } from '../controllers/origins.ts';
import type { Lookups, Reader } from '../controllers/reader.ts';
import { irrelevant, jsonObject, patch, readSpec, text } from '../controllers/spec.ts';
import { combine, compact, type Draft, orUnresolved, sentences, type Unit } from '../controllers/unit.ts';
import type { Settings } from '../proposal.ts';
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
  typedReference,
} from './common.ts';
import { findFolder, type SourceFolder } from './sources.ts';
import { postBuild, variablesOf } from './variables.ts';

const kustomization = commonSpec.extend({
  sourceRef: typedReference,
  path: z.string().default(''),
  prune: z.boolean().optional(),
  force: z.boolean().optional(),
  wait: z.boolean().optional(),
  healthChecks: z.array(z.object({ kind: text })).default([]),
  decryption: z.unknown().optional(),
  postBuild: postBuild.optional(),
  patches: z.array(patch).default([]),
  patchesStrategicMerge: z.array(jsonObject).default([]),
  patchesJson6902: z.array(z.object({ patch: z.array(z.unknown()), target: patch.shape.target })).default([]),
  images: z.array(image).optional(),
  components: z.array(z.string()).default([]),
  ignoreMissingComponents: z.boolean().optional(),
  namePrefix: text.optional(),
  nameSuffix: text.optional(),
  ignore: driftRules.optional(),
  deletionPolicy: irrelevant,
  validation: irrelevant,
});
type Spec = z.infer<typeof kustomization>;

export const kustomizationReader: Reader = {
  async read({ object }, lookups) {
    const unit: Unit = { ...identityOf(object, 'Kustomization'), drafts: [] };
    const draft = await orUnresolved(async () => {
      const { spec, unresolved } = readSpec(kustomization, object.spec);
      Object.assign(unit, relationsOf(object, spec), {
        waits: spec.wait || spec.healthChecks.some(({ kind }) => kind === 'Kustomization'),
      });
      const folder = await findFolder({ namespace: namespaceOf(object), ...spec.sourceRef }, spec.path, lookups);
      if (folder.path === '' && !kustomizationIn(await folder.files(), '')) unit.notes = [readsStacksFile];
      return combine({ unresolved }, await draftFor(object, spec, folder, lookups));
    });
    return [{ ...unit, drafts: [draft] }];
  },
  references: (object) =>
    [valueAt(object, 'spec', 'sourceRef'), ...listAt(object, 'spec', 'postBuild', 'substituteFrom')]
      .flatMap((each) => typedReference.safeParse(each).data ?? [])
      .map((each) => ({ namespace: namespaceOf(object), ...each })),
  mentions(object, objects) {
    const source = typedReference.safeParse(valueAt(object, 'spec', 'sourceRef')).data;
    if (source?.kind !== 'GitRepository') return [];
    const url = textAt(objects.find(source)?.object, 'spec', 'url');
    const origin = url ? addressOf(url) : `the GitRepository ${source.name}`;
    return [{ origin, path: textAt(object, 'spec', 'path') ?? '', isOwn: source.name === 'flux-system' }];
  },
};

const readsStacksFile =
  'Flux reads every YAML file of this repository, and would fail on those that init wrote. List them in .sourceignore.';

async function draftFor(object: KubeObject, spec: Spec, folder: SourceFolder, lookups: Lookups): Promise<Draft> {
  const { repository, previews } = lookups;
  const { path } = folder;
  const isThere = async (component: string) =>
    (await repository.typeOf(pathFrom(path, component) ?? '..')) === 'folder';
  const present = await Promise.all(
    spec.components.map(async (each) => (!spec.ignoreMissingComponents || (await isThere(each)) ? each : [])),
  );
  const settings: Settings = {
    namespace: spec.targetNamespace || undefined,
    kustomize: compact({
      namespace: spec.targetNamespace,
      namePrefix: spec.namePrefix,
      nameSuffix: spec.nameSuffix,
      components: present.flat(),
      patches: [...spec.patchesStrategicMerge.map((patch) => ({ patch })), ...spec.patches, ...spec.patchesJson6902],
      images: spec.images,
      ...metadataOf(spec),
    }),
  };
  const files = await folder.files();
  const built = combine(
    { path, settings },
    kustomizationIn(files, path) ? {} : await readingOnly(previews, path, scanned(files, path, settings), settings),
  );
  const inputs = await previews.inputsOf(path, built.settings);
  const absent = (
    await Promise.all(
      inputs.map(async (file) =>
        (await repository.typeOf(file)) !== 'file' || (await folder.holds(file)) ? [] : file,
      ),
    )
  ).flat();
  const texts = [
    formatJson(settings.kustomize),
    ...(await Promise.all(inputs.map(async (file) => (await repository.textOf(file)) ?? ''))),
  ];

  return combine(
    built,
    await variablesOf(
      spec.postBuild,
      { namespace: namespaceOf(object), path, settings: built.settings, texts },
      lookups,
    ),
    correctingDrift(spec.ignore),
    commonDraft(object, spec),
    {
      unresolved: [
        ...folder.unresolved,
        ...sentences([
          absent.length > 0,
          `sourceRef: The stack reads ${few(absent, 3, String)}, where Flux's source has another file or none. Check which is right.`,
        ]),
      ],
      notes: sentences(
        [
          spec.prune === false,
          'Not carried over: prune: false. Put lockstep.dev/prune: keep on what must outlive its file.',
        ],
        [spec.force, 'Not carried over: force. Put lockstep.dev/replace: allow on the objects that may be recreated.'],
        [
          spec.decryption,
          "Not carried over: decryption. The operator gives SOPS's age or AWS KMS keys to the cluster.",
        ],
      ),
    },
  );
}

function kustomizationIn(files: string[], folder: string): string | undefined {
  return kustomizationNames.map((name) => posix.join(folder, name)).find((file) => files.includes(file));
}

/** What Flux lists in the kustomization that it makes up: YAML files, and subfolders that have a kustomization. */
function scanned(files: string[], top: string, { kustomize }: Settings): string[] {
  const components = new Set(kustomize?.components?.map((each) => pathFrom(top, each) ?? '..'));
  const isKustomization = (file: string) => kustomizationNames.includes(posix.basename(file));
  const bases = new Set(files.filter(isKustomization).map(parentOf));
  return files
    .filter((file) =>
      isKustomization(file) ? !isCovered(bases, parentOf(parentOf(file))) : isYaml(file) && !isCovered(bases, file),
    )
    .filter((file) => !isCovered(components, file));
}
