import { posix } from 'node:path';
import * as z from 'zod';
import { findKustomizationFiles } from '../../../functions/manifests/kustomize/names.ts';
import { parentOf } from '../../../functions/manifests/tree.ts';
import { readDocuments } from '../../../functions/manifests/yaml/documents.ts';
import { isJsonObject, type Json, type JsonObject, valueAt } from '../../../functions/model/json.ts';
import { addressOf, folderOf, isElsewhere } from '../controllers/origins.ts';
import type { Lookups } from '../controllers/reader.ts';
import { irrelevant, jsonObject, readSpec, text } from '../controllers/spec.ts';
import { combine, type Draft, Unreadable } from '../controllers/unit.ts';
import { directoryOptions, fromDirectory } from './directory.ts';
import { fromChart, helmOptions } from './helm.ts';
import { fromKustomize, kustomizeOptions } from './kustomize.ts';
import { buildEnvironment, type Owner } from './owner.ts';

/** The tools' options are read later, because a file in the folder can change them. */
export const source = z.strictObject({
  repoURL: z.string(),
  path: text.optional(),
  chart: z.string().optional(),
  ref: z.string().optional(),
  targetRevision: text.default(''),
  name: irrelevant,
  helm: jsonObject.optional(),
  kustomize: jsonObject.optional(),
  directory: jsonObject.optional(),
  plugin: jsonObject.optional(),
});

const tools = z.object({
  helm: helmOptions.optional(),
  kustomize: kustomizeOptions.optional(),
  directory: directoryOptions.optional(),
  plugin: z.object({ name: text.optional() }).optional(),
});

export async function fromSource(
  given: z.infer<typeof source>,
  owner: Owner,
  lookups: Lookups,
): Promise<Partial<Draft>> {
  const { repository, origins } = lookups;
  const { repoURL, targetRevision: version, path: written = '' } = given;
  const expand = buildEnvironment(owner, given);
  const isRegistry = repoURL.startsWith('oci://');
  if (given.chart || (isRegistry && given.helm && origins.knownRootOf(repoURL) === undefined)) {
    const { spec, unresolved } = readSpec(tools, given as JsonObject);
    const address = given.chart ? repoURL : repoURL.replace(/\/[^/]+\/?$/, '');
    const chart = {
      repository: address.includes('://') ? address : `oci://${address}`,
      chart: given.chart ?? posix.basename(repoURL),
      version,
    };
    return combine(
      { unresolved },
      await fromChart(spec.helm, { path: parentOf(owner.file), chart, owner, expand }, lookups),
    );
  }

  const origin = addressOf(repoURL);
  const root = isRegistry ? origins.knownRootOf(repoURL) : await origins.rootOf({ origin, path: written });
  if (root === undefined) throw new Unreadable(isElsewhere(origin));
  const path = folderOf(written, root);
  const found = await repository.tree.follow(path ?? '..');
  if (path === undefined || found.type !== 'folder') {
    throw new Unreadable(`path: ${written} is no folder here. Set the stack's path, or remove the stack.`);
  }

  let options = given as JsonObject;
  for (const name of ['.argocd-source.yaml', `.argocd-source-${owner.name}.yaml`]) {
    const overrides = await repository.textOf(posix.join(path, name));
    if (overrides) options = mergePatch(options, readDocuments(Buffer.from(overrides), name).documents[0]?.value ?? {});
  }
  const { spec, unresolved } = readSpec(tools, options);
  const common = {
    path,
    unresolved: [...unresolved, ...(isRegistry ? [] : origins.checkRevision('targetRevision', version))],
  };
  if (spec.plugin) {
    const plugin = `plugin: Lockstep does not run ${spec.plugin.name ?? 'plugins'}. It decrypts SOPS files itself; for any other plugin, commit the output.`;
    return combine(common, { unresolved: [plugin] });
  }
  const isSet = (given: object | undefined) => Object.values(given ?? {}).some(Boolean);
  const hasKustomization = (await findKustomizationFiles(repository.tree, found.path)).length > 0;
  const hasChart = (await repository.typeOf(posix.join(path, 'Chart.yaml'))) === 'file';
  if (hasChart && (spec.helm || !hasKustomization))
    return combine(common, await fromChart(spec.helm, { path, owner, expand }, lookups));
  if (!hasKustomization) return combine(common, await fromDirectory(spec.directory, found.path, lookups));
  const asDirectory =
    'directory: Argo CD reads the folder as plain files, and a stack builds its kustomization. Check which is meant.';
  return combine(common, await fromKustomize(spec.kustomize, path, expand, repository), {
    unresolved: isSet(spec.directory) ? [asDirectory] : [],
  });
}

/** As RFC 7386 has it. */
export function mergePatch(base: JsonObject, patch: Json): JsonObject {
  const changes = Object.entries(isJsonObject(patch) ? patch : {}).map(([key, value]) => {
    const below = valueAt(base, key);
    return [key, isJsonObject(value) ? mergePatch(isJsonObject(below) ? below : {}, value) : (value ?? undefined)];
  });
  return Object.fromEntries(
    Object.entries({ ...base, ...Object.fromEntries(changes) }).filter(([, value]) => value !== undefined),
  ) as JsonObject;
}
