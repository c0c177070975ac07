import * as z from 'zod';
import { readDocuments } from '../../../functions/manifests/yaml/documents.ts';
import { formatJson, isJsonObject, type JsonObject, objectAt, valueAt } from '../../../functions/model/json.ts';
import { few } from '../../../functions/report/text.ts';
import { mergeValues } from '../controllers/helm-values.ts';
import { clusterSecretLabel } from '../controllers/kinds.ts';
import type { Lookups } from '../controllers/reader.ts';
import { jsonObject, readSpec } from '../controllers/spec.ts';
import { Unreadable } from '../controllers/unit.ts';
import { type ArgoCluster, localServer, sanitize } from './clusters.ts';
import { fromGit, gitGenerator } from './git-generator.ts';
import { flatten } from './parameters.ts';
import { isEmpty, selector, selects } from './selectors.ts';
import type { Fill } from './templates.ts';

/** What one ApplicationSet's generators need. They add to `unresolved`. */
export interface Generating {
  isGo: boolean;
  fill: Fill;
  clusters: ArgoCluster[];
  /** The names of the cluster Secrets that `clusters` lacks. */
  unreadableSecrets: string[];
  lookups: Lookups;
  unresolved: Set<string>;
}

type Generator = (spec: JsonObject, generating: Generating) => Promise<JsonObject[]>;

const toNameClusters = 'Run init again with --cluster-secrets, or with --cluster for each of them';

const list: Generator = async (given, { isGo }) => {
  const schema = z.object({ elements: z.array(jsonObject).default([]), elementsYaml: z.string().default('') });
  const { elements, elementsYaml } = readSpec(schema, given).spec;
  const { documents, errors } = readDocuments(Buffer.from(elementsYaml), '');
  const more = z.array(jsonObject).safeParse(documents[0]?.value ?? []).data;
  if (!more || errors.length > 0)
    throw new Unreadable('elementsYaml: It is no list of maps. Write the stacks by hand.');
  return [...elements, ...more].map((element) => (isGo ? element : flatten(element)));
};

const clusters: Generator = async (given, generating) => {
  const { spec } = readSpec(z.object({ selector: selector.prefault({}), flatList: z.boolean().optional() }), given);
  const known = generating.clusters;
  if (known.length === 0 && !isEmpty(spec.selector)) {
    const labels = Object.entries(spec.selector.matchLabels).filter(([key]) => key !== clusterSecretLabel);
    const example = ['NAME', ...labels.map((pair) => pair.join('='))].join(',');
    throw new Unreadable(
      `clusters: Git does not hold Argo CD's clusters. ${toNameClusters}, as in --cluster ${example}.`,
    );
  }
  if (known.length === 0)
    generating.unresolved.add(
      `clusters: Git does not say whether Argo CD has other clusters than its own. ${toNameClusters}, as in --cluster in-cluster.`,
    );
  else if (generating.unreadableSecrets.length > 0)
    generating.unresolved.add(
      `clusters: init cannot read the cluster in the Secret ${few(generating.unreadableSecrets, 3, String)}, so stacks may be missing. Run init again with --cluster-secrets.`,
    );
  const local: ArgoCluster = { name: 'in-cluster', server: localServer, project: '', labels: {}, annotations: {} };
  const hasLocal = known.some(({ server }) => server === localServer);
  const chosen = [
    ...known.filter(({ labels }) => selects(spec.selector, labels)),
    ...(isEmpty(spec.selector) && !hasLocal ? [local] : []),
  ];
  const sets = chosen.map(({ labels, annotations, ...fields }): JsonObject => {
    const set = { ...fields, nameNormalized: sanitize(fields.name), metadata: { labels, annotations } };
    return generating.isGo ? set : flatten(set);
  });
  const withOwn = await withValues(sets, given, generating);
  return spec.flatList ? [{ clusters: withOwn }] : withOwn;
};

const git: Generator = async (given, generating) => {
  const { spec } = readSpec(gitGenerator, given);
  for (const doubt of generating.lookups.origins.checkRevision('git', spec.revision)) generating.unresolved.add(doubt);
  return withValues(await fromGit(spec, generating.isGo, generating.lookups), given, generating);
};

/** The second generator runs once for each result of the first, whose parameters it can use and cannot override. */
const matrix: Generator = async (given, generating) => {
  const [first, second] = readSpec(z.object({ generators: z.tuple([jsonObject, jsonObject]) }), given).spec.generators;
  const outer = await generate(first, generating);
  const inner = await Promise.all(outer.map((set) => generate(second, generating, set)));
  return outer.flatMap((set, at) => inner[at]?.map((other) => mergeValues(other, set)) ?? []);
};

/** Only the first generator makes Applications. The others override its parameters where the keys agree. */
const merge: Generator = async (given, generating) => {
  const schema = z.object({ generators: z.array(jsonObject).min(2), mergeKeys: z.array(z.string()).min(1) });
  const { generators, mergeKeys } = readSpec(schema, given).spec;
  const [base = [], ...others] = await Promise.all(generators.map((each) => generate(each, generating)));
  const keyOf = (set: JsonObject) => formatJson(mergeKeys.map((key) => valueAt(set, key) ?? null));
  if ([base, ...others].some((sets) => new Set(sets.map(keyOf)).size < sets.length)) {
    throw new Unreadable(
      `mergeKeys: Two results have the same ${mergeKeys.join(', ')}, which Argo CD refuses too. Remove one, and run init again.`,
    );
  }
  return base.map((set) =>
    others
      .flat()
      .filter((other) => keyOf(other) === keyOf(set))
      .reduce(mergeValues, set),
  );
};

const generators = new Map(Object.entries({ list, clusters, git, matrix, merge }));

/** The sets of parameters that one item under `generators` gives. `outer` is a matrix's first set. */
export async function generate(written: JsonObject, generating: Generating, outer?: JsonObject): Promise<JsonObject[]> {
  const { selector: chosen, ...rest } = outer ? await interpolate(written, outer, generating) : written;
  const [[name = 'generators', spec] = []] = Object.entries(rest);
  const generator = generators.get(name);
  if (!generator)
    throw new Unreadable(
      `${name}: This generator needs more than Git holds. Write the stacks by hand, or as a pattern.`,
    );
  const sets = await generator(isJsonObject(spec) ? spec : {}, generating);
  const wanted = readSpec(selector, chosen).spec;
  return sets.filter((set) => selects(wanted, flatten(set)));
}

/** A generator's `values` may use its own parameters too, so they are filled in once it has run. */
async function interpolate(written: JsonObject, outer: JsonObject, { fill }: Generating): Promise<JsonObject> {
  const name = ['clusters', 'git'].find((each) => objectAt(written, each, 'values'));
  const { values, ...spec } = objectAt(written, name ?? '') ?? {};
  const [filled = written] = await fill(name ? { ...written, [name]: spec } : written, [outer]);
  return name ? { ...filled, [name]: { ...objectAt(filled, name), values, outer } } : filled;
}

async function withValues(sets: JsonObject[], spec: JsonObject, { isGo, fill }: Generating): Promise<JsonObject[]> {
  const given = objectAt(spec, 'values');
  if (!given) return sets;
  const filled = await fill(
    given,
    sets.map((set) => mergeValues(set, objectAt(spec, 'outer') ?? {})),
  );
  return sets.map((set, at) => ({ ...set, ...(isGo ? { values: filled[at] } : flatten({ values: filled[at] })) }));
}
