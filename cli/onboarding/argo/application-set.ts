import * as z from 'zod';
import { readDocuments } from '../../../functions/manifests/yaml/documents.ts';
import {
  formatJson,
  isJsonObject,
  type Json,
  type JsonObject,
  leaves,
  objectAt,
  textAt,
} from '../../../functions/model/json.ts';
import type { KubeObject } from '../../../functions/model/object.ts';
import type { Lookups, Reader } from '../controllers/reader.ts';
import { irrelevant, jsonObject, readSpec } from '../controllers/spec.ts';
import { combine, type Declared, orUnresolved, sentences, type Unit, Unreadable, unitId } from '../controllers/unit.ts';
import { mentionsIn, readApplication } from './application.ts';
import { type ClusterSources, knownClusters, unknownServer, unreadableSecrets } from './clusters.ts';
import { type Generating, generate } from './generators.ts';
import { mergePatch } from './sources.ts';
import { fillPlaceholders, goTemplates, noValue } from './templates.ts';

const applicationSet = z.strictObject({
  generators: z.array(jsonObject),
  template: jsonObject,
  templatePatch: z.string().default(''),
  goTemplate: z.boolean().default(false),
  strategy: z.object({ type: z.string().optional() }).optional(),
  ignoreApplicationDifferences: z.array(z.unknown()).default([]),
  goTemplateOptions: irrelevant,
  syncPolicy: irrelevant,
  preservedFields: irrelevant,
  applyNestedSelectors: irrelevant,
});
type Spec = z.infer<typeof applicationSet>;

export function applicationSetReader(clusters: ClusterSources): Reader {
  return {
    async read(declared, lookups) {
      const { name } = declared.object.metadata;
      let units: Unit[] = [];
      const failure = await orUnresolved(async () => {
        units = await expand(declared, clusters, lookups);
        return {};
      });
      if (units.length > 0) return units;
      const unit = { kind: 'ApplicationSet' as const, name, id: unitId('ApplicationSet', name) };
      return [{ ...unit, drafts: failure.unresolved.length > 0 ? [failure] : [] }];
    },
    mentions: (object) => mentionsIn(object.spec),
  };
}

async function expand(declared: Declared, clusters: ClusterSources, lookups: Lookups): Promise<Unit[]> {
  const { spec, unresolved } = readSpec(applicationSet, declared.object.spec);
  const generating: Generating = {
    isGo: spec.goTemplate,
    fill: spec.goTemplate ? goTemplates(lookups.tools.renderer) : fillPlaceholders,
    clusters: knownClusters(clusters, lookups.objects),
    unreadableSecrets: unreadableSecrets(clusters, lookups.objects),
    lookups,
    unresolved: new Set(unresolved),
  };
  const applications = (
    await Promise.all(spec.generators.map((each) => applicationsOf(each, spec, generating)))
  ).flat();
  const notes = sentences(
    [spec.strategy?.type === 'RollingSync', 'Not carried over: the steps of RollingSync. Use dependsOn.'],
    [
      spec.ignoreApplicationDifferences.length > 0,
      'Not carried over: what people changed on the Application under ignoreApplicationDifferences.',
    ],
  );
  return Promise.all(
    applications.map(async (object) => {
      const unit = await readApplication({ ...declared, object }, clusters, lookups);
      const ofSet = { unresolved: [...generating.unresolved, ...unfilledIn(object, spec.goTemplate)], notes };
      return { ...unit, drafts: unit.drafts.map((draft) => combine(ofSet, draft)) };
    }),
  );
}

async function applicationsOf(
  generator: JsonObject,
  { template, templatePatch }: Spec,
  generating: Generating,
): Promise<KubeObject[]> {
  const own =
    Object.values(generator)
      .map((each) => objectAt(each, 'template'))
      .find(Boolean) ?? {};
  const sets = await generate(generator, generating);
  const filled = await generating.fill({ template: mergePatch(template, withoutBlanks(own)), templatePatch }, sets);
  return filled.map(({ template, templatePatch }) => {
    const { documents, errors } = readDocuments(Buffer.from(templatePatch), '');
    if (errors.length > 0)
      throw new Unreadable('templatePatch: It does not give valid YAML. Write the stacks by hand.');
    const { metadata, spec } = mergePatch(template, documents[0]?.value ?? {});
    const name = textAt(metadata, 'name');
    if (!name) throw new Unreadable('template: It gives its Applications no name. Write the stacks by hand.');
    return { apiVersion: 'argoproj.io/v1alpha1', kind: 'Application', metadata: { ...objectAt(metadata), name }, spec };
  });
}

/** A generator's own template overrides only with what it sets. */
function withoutBlanks(value: Json): Json {
  if (!isJsonObject(value)) return value;
  const set = Object.entries(value).filter(([, child]) => child);
  return Object.fromEntries(set.map(([key, child = null]) => [key, withoutBlanks(child)]));
}

/** Other braces may be meant for a chart, but one that looks like a parameter was most likely left unfilled. */
function unfilledIn({ metadata, spec }: KubeObject, isGo: boolean): string[] {
  const unfilled = leaves({ name: metadata.name, spec }).filter(({ value }) =>
    isGo ? String(value).includes(noValue) : /\{\{ *[a-z][\w./[\]-]* *\}\}/i.test(String(value)),
  );
  return sentences(
    [
      unfilled.length > 0,
      `template: A parameter in ${unfilled[0]?.path.join('.')} has no value. If it is a cluster's, run init again with --cluster-secrets.`,
    ],
    [
      formatJson({ ...objectAt(spec), destination: null }).includes(unknownServer),
      "template: It uses the cluster's address. Run init again with --cluster-secrets.",
    ],
  );
}
