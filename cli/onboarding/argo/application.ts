import * as z from 'zod';
import { isJsonObject, type Json, listAt, objectAt, textAt } from '../../../functions/model/json.ts';
import type { KubeObject } from '../../../functions/model/object.ts';
import { ignoreDifferences, toIgnoreRules } from '../controllers/ignored-fields.ts';
import { addressOf, fixedPart, type Mention } from '../controllers/origins.ts';
import type { Lookups, Reader } from '../controllers/reader.ts';
import { irrelevant, readSpec, text } from '../controllers/spec.ts';
import { combine, type Declared, type Draft, orUnresolved, sentences, type Unit, unitId } from '../controllers/unit.ts';
import { type ClusterSources, destinationOf, knownClusters } from './clusters.ts';
import { fromProject } from './projects.ts';
import { fromSource, source } from './sources.ts';

const application = z.strictObject({
  project: text.default('default'),
  source: source.optional(),
  sources: z.array(source).default([]),
  destination: z.strictObject({ name: text, server: text, namespace: text }).partial(),
  ignoreDifferences: ignoreDifferences.default([]),
  syncPolicy: z
    .strictObject({
      automated: z
        .object({ enabled: z.boolean(), prune: z.boolean(), selfHeal: z.boolean(), allowEmpty: z.boolean() })
        .partial()
        .optional(),
      syncOptions: z.array(z.string()).default([]),
      retry: irrelevant,
      // An ApplicationSet's, which the API server drops here.
      preserveResourcesOnDeletion: irrelevant,
    })
    .default({ syncOptions: [] }),
  info: irrelevant,
  revisionHistoryLimit: irrelevant,
});
type Spec = z.infer<typeof application>;

export function applicationReader(clusters: ClusterSources): Reader {
  return {
    read: async (declared, lookups) => [await readApplication(declared, clusters, lookups)],
    references(object) {
      const name = textAt(object, 'spec', 'project') ?? 'default';
      return name === 'default' ? [] : [{ kind: 'AppProject', name }];
    },
    mentions: (object) => mentionsIn(object.spec),
  };
}

export async function readApplication(
  { object, placeOf }: Declared,
  clusters: ClusterSources,
  lookups: Lookups,
): Promise<Unit> {
  const { name } = object.metadata;
  const unit: Unit = { kind: 'Application', name, id: unitId('Application', name), drafts: [] };
  const failure = await orUnresolved(async () => {
    const { spec, unresolved } = readSpec(application, object.spec);
    const { namespace } = spec.destination;
    const destination = destinationOf(spec.destination, knownClusters(clusters, lookups.objects));
    const project = fromProject(lookups.objects.find({ kind: 'AppProject', name: spec.project })?.object, {
      name,
      namespace,
      destination,
    });
    const sources = spec.sources.length > 0 ? spec.sources : spec.source ? [spec.source] : [];
    const deploying = sources.filter(({ path, chart, ref }) => path || chart || !ref);
    const owner = { name, namespace, project: spec.project, file: placeOf().file, sources };
    unit.cluster = destination.isLocal ? undefined : destination.name;
    unit.drafts = await Promise.all(
      deploying.map(async (each) =>
        combine(
          { settings: { namespace: namespace || undefined }, unresolved },
          await orUnresolved(() => fromSource(each, owner, lookups)),
          fromPolicy(object, spec),
          project,
        ),
      ),
    );
    return {
      unresolved: [...unresolved, 'source: It has none that deploys anything. Write the stack by hand, or remove it.'],
    };
  });
  return unit.drafts.length > 0 ? unit : { ...unit, drafts: [failure] };
}

function fromPolicy(
  { metadata }: KubeObject,
  { syncPolicy: { automated, syncOptions }, ignoreDifferences }: Spec,
): Partial<Draft> {
  const has = (option: string) => syncOptions.includes(option);
  const isAutomated = automated && automated.enabled !== false;
  const heals = isAutomated && automated.selfHeal;
  const { rules, untranslated } = toIgnoreRules(ignoreDifferences);
  const unignored = `ignoreDifferences: init cannot write an ignore rule for ${untranslated.join(', ')}. If Git declares those fields, name them under ignore.`;
  // Argo CD applies an ignored field with every sync, unless this option is set.
  const isRespected = has('RespectIgnoreDifferences=true');
  const annotated = (prefix: string) =>
    Object.keys(objectAt(metadata, 'annotations') ?? {}).some((key) => key.startsWith(prefix));
  return {
    settings: {
      createNamespace: has('CreateNamespace=true') || undefined,
      drift: heals && untranslated.length === 0 ? 'correct' : undefined,
      allowEmpty: automated?.allowEmpty || undefined,
      ignore: rules,
    },
    unresolved: sentences([untranslated.length > 0 && isRespected, unignored]),
    notes: sentences(
      [untranslated.length > 0 && !isRespected, `Not carried over: ${unignored}`],
      [
        heals && untranslated.length > 0,
        'Not carried over: selfHeal. Set drift: correct once ignore names all that others change.',
      ],
      [!isAutomated, 'Argo CD syncs it only on request. For the same, set apply: manual.'],
      [
        (isAutomated && !automated.prune) || has('Prune=false'),
        'Not carried over: prune: false. Put lockstep.dev/prune: keep on what must outlive its file.',
      ],
      [
        has('Replace=true') || has('Force=true'),
        'Not carried over: Replace=true. Put lockstep.dev/replace: allow on the objects that may be recreated.',
      ],
      [
        annotated('argocd.argoproj.io/sync-wave'),
        'Not carried over: its sync wave among the Applications. Use dependsOn.',
      ],
      [
        annotated('notifications.argoproj.io/'),
        "Not carried over: its notifications. Lockstep's operator sets up its own.",
      ],
      [
        annotated('argocd-image-updater.argoproj.io/'),
        "Not carried over: Image Updater. Check that Git has the cluster's tags.",
      ],
    ),
  };
}

/** Every repository that a spec names, with the part of each path that no template fills in. */
export function mentionsIn(value: Json | undefined): Mention[] {
  if (Array.isArray(value)) return value.flatMap(mentionsIn);
  if (!isJsonObject(value)) return [];
  const url = textAt(value, 'repoURL');
  if (!url || url.includes('{{') || value.chart) return Object.values(value).flatMap(mentionsIn);
  return [value, ...listAt(value, 'directories'), ...listAt(value, 'files')].map((each) => ({
    origin: addressOf(url),
    path: fixedPart(textAt(each, 'path') ?? ''),
  }));
}
