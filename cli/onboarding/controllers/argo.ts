import { posix } from 'node:path';
import * as z from 'zod';
import { readDocuments } from '../../../functions/manifests/yaml/documents.ts';
import { kubectlDialect } from '../../../functions/manifests/yaml/scalars.ts';
import { isJsonObject, type JsonObject, setAt } from '../../../functions/model/json.ts';
import type { Manifest } from '../../../functions/model/object.ts';
import type { Settings } from '../proposal.ts';
import { type Delivery, gapsOf } from './delivery.ts';
import { ignoreDifferences, toIgnoreRules } from './ignored-fields.ts';

const helmOptions = z.looseObject({
  releaseName: z.string().optional(),
  valueFiles: z.array(z.string()).default([]),
  values: z.string().optional(),
  valuesObject: z.custom<JsonObject>(isJsonObject).optional(),
  parameters: z
    .array(z.object({ name: z.string(), value: z.coerce.string(), forceString: z.boolean().optional() }))
    .default([]),
});

const source = z.looseObject({
  repoURL: z.string(),
  path: z.string().optional(),
  chart: z.string().optional(),
  ref: z.string().optional(),
  targetRevision: z.coerce.string().default(''),
  directory: z.looseObject({ recurse: z.boolean().optional(), exclude: z.string().optional() }).nullish(),
  helm: helmOptions.nullish(),
});
type ApplicationSource = z.infer<typeof source>;

const application = z.object({
  source: source.optional(),
  sources: z.array(source).optional(),
  destination: z.object({ name: z.string(), server: z.string(), namespace: z.string() }).partial(),
  ignoreDifferences: ignoreDifferences.nullish(),
  syncPolicy: z.object({ syncOptions: z.array(z.string()).nullish() }).nullish(),
});

const sourceGaps = {
  kustomize: "Move these settings into the folder's kustomization.yaml, or into an overlay that the stack points at.",
  plugin: 'Lockstep runs no plugin. It decrypts SOPS files itself; for any other, commit the output.',
};
const directoryGaps = {
  include: 'A stack has only exclude. List what is to be left out there.',
  jsonnet: 'Lockstep reads no Jsonnet. Commit its output.',
};
const helmGaps = {
  fileParameters: 'Put these in a values file.',
  skipCrds: "A stack applies a chart's CRDs. To leave them out, list the chart under a kustomization's helmCharts.",
};
const optionGaps: Record<string, string> = {
  'CreateNamespace=true': 'Lockstep creates only what is declared. If the Namespace may be missing, add it to a stack.',
  'Replace=true': 'Put lockstep.dev/replace: allow on the objects that may be recreated.',
  'Prune=false': 'Put lockstep.dev/prune: keep on what must outlive its file.',
};

/** One for each source that deploys something. None if it is not whole, as a patch is not. */
export function fromApplication({ object, placeOf }: Manifest): Delivery[] {
  const spec = application.safeParse(object.spec).data;
  if (!spec) return [];
  const { name } = object.metadata;
  const place = placeOf();
  const ignored = toIgnoreRules(spec.ignoreDifferences ?? []);
  const options = Object.fromEntries((spec.syncPolicy?.syncOptions ?? []).map((option) => [option, true]));
  const sources = spec.sources ?? (spec.source ? [spec.source] : []);
  return sources
    .filter(({ path, chart, ref }) => path !== undefined || chart || !ref)
    .map((source, index) => {
      const path = source.chart ? posix.dirname(place.file) : (source.path ?? '');
      const chart = helmOf(source, name, path);
      const isPinned = !source.chart && !/^(HEAD|main|master|)$/.test(source.targetRevision);
      return {
        tool: 'Argo CD',
        name,
        id: `${name} ${index}`,
        place,
        origin: source.chart ? undefined : originOf(source.repoURL),
        path,
        cluster: clusterOf(spec.destination),
        settings: {
          namespace: spec.destination.namespace || undefined,
          recursive: source.directory?.recurse ? undefined : false,
          exclude: alternativesOf(source.directory?.exclude),
          ignore: ignored.rules,
          helm: chart.helm,
        },
        needs: [],
        variableSources: [],
        gaps: [
          ...gapsOf(source, sourceGaps),
          ...gapsOf(source.directory ?? {}, directoryGaps),
          ...gapsOf(options, optionGaps),
          ...chart.gaps,
          ...ignored.gaps,
          ...(isPinned
            ? [
                `targetRevision: It follows ${source.targetRevision}, and a stack follows the branch that Lockstep applies.`,
              ]
            : []),
        ],
      };
    });
}

/** For any source, since only its folder shows whether it is a chart. */
function helmOf(source: ApplicationSource, name: string, path: string): { helm: Settings['helm']; gaps: string[] } {
  const options = source.helm ?? helmOptions.parse({});
  const gaps = gapsOf(options, helmGaps);
  const written = readDocuments(Buffer.from(options.values ?? ''), '');
  if (written.errors.length > 0) gaps.push('values: They are not valid YAML. Write them under helm.values.');
  const given = options.valuesObject ?? written.documents[0]?.value;
  const values = isJsonObject(given) ? structuredClone(given) : {};
  for (const { name, value, forceString } of options.parameters) {
    const isTyped = !forceString && /^(true|false|null|0|-?[1-9]\d*)$/.test(value);
    if (/[[\\]|__proto__/.test(name) || /^\{|\$/.test(value)) gaps.push(`parameters: Write ${name} under helm.values.`);
    else setAt(values, name.split('.'), isTyped ? kubectlDialect.readUnquoted(value) : value);
  }
  // Both /file and $ref/file count from the repository's root.
  const valuesFiles = options.valueFiles.map((file) => {
    const fromRoot = /^(?:\$[\w-]+)?(\/.*)/.exec(file)?.[1];
    return fromRoot ? posix.relative(posix.join('/', path), fromRoot) : file;
  });
  const repository = source.repoURL.includes('://') ? source.repoURL : `oci://${source.repoURL}`;
  const helm = {
    ...(source.chart && { chart: source.chart, repository, version: source.targetRevision }),
    release: options.releaseName ?? name,
    // An empty list keeps a fetched chart from a values.yaml that only happens to lie there.
    ...((source.chart || valuesFiles.length > 0) && { valuesFiles }),
    ...(Object.keys(values).length > 0 && { values }),
  };
  return { helm, gaps };
}

/** The same for HTTPS and SSH, and without any credential. */
function originOf(url: string): string {
  const address = url.replace(/^(\w+:\/\/)?([^/]*@)?/, '').replace(':', '/');
  return address.replace(/(\.git)?\/*$/, '').toLowerCase();
}

function clusterOf({ name, server = '' }: { name?: string; server?: string }): string | undefined {
  if (name) return name === 'in-cluster' ? undefined : name;
  return URL.canParse(server) && !server.includes('kubernetes.default') ? new URL(server).hostname : undefined;
}

/** `{a,b}.yaml` is `a.yaml` and `b.yaml`. */
function alternativesOf(pattern = ''): string[] {
  const [, before, choices, after] = /^(.*?)\{([^{}]*)\}(.*)$/.exec(pattern) ?? [];
  if (choices === undefined) return pattern ? [pattern] : [];
  return choices.split(',').flatMap((choice) => alternativesOf(`${before}${choice.trim()}${after}`));
}
