import type { Problem } from '../../model/errors.ts';
import { isJsonObject, textAt } from '../../model/json.ts';
import { suggest } from '../suggest.ts';
import { type Document, readDocuments } from '../yaml/documents.ts';
import { builtinFields, findField, kustomizationFields } from './references.ts';

/** These cannot rewrite the paths in a plugin's configuration after they have been checked. */
const pluginFolderFields = 'apiVersion kind metadata resources bases namePrefix nameSuffix namespace'.split(' ');

/** A field that is not listed could name a file that nobody checked. */
const knownFields = [
  ...pluginFolderFields,
  ...Object.keys(kustomizationFields).map((field) => field.replace(/\..*/, '')),
  ...'commonLabels labels commonAnnotations images imageTags replicas vars'.split(' '),
  ...'sortOptions generatorOptions helmCharts helmChartInflationGenerator helmGlobals buildMetadata'.split(' '),
];

const needsHelm = 'Lockstep renders the charts that a kustomization lists under helmCharts. List this one there.';

const decryptsItself =
  'Lockstep decrypts SOPS files itself. Remove this generator, and list its files under resources or in a secretGenerator.';

const replacedPlugins = new Map([
  ['HelmChartInflationGenerator', needsHelm],
  ['ksops', decryptsItself],
  ['SopsSecretGenerator', decryptsItself],
]);

export function checkKustomization({ value, placeOf }: Document, holdsPlugins: boolean): Problem[] {
  if (!isJsonObject(value))
    return [{ message: 'A kustomization is a map, with keys such as resources.', ...placeOf() }];
  return Object.keys(value).flatMap((key) => {
    const refuse = (message: string) => [{ message, ...placeOf([key]) }];
    const field = knownFields.find((known) => known.toLowerCase() === key.toLowerCase());
    if (field === undefined) {
      // What resembles no field may be a stray piece of a secret.
      const meant = suggest(key, knownFields);
      return refuse(meant ? `kustomize has no field "${key}". ${meant}` : 'kustomize has no such field. Remove it.');
    }
    if (field.startsWith('helmChart') && key !== 'helmCharts' && findField(value, `${field}.*`).length > 0) {
      return refuse(`${field}: ${needsHelm}`);
    }
    if (holdsPlugins && !pluginFolderFields.includes(field)) {
      return refuse(`A folder of generators or transformers may not use ${field}. List their finished files instead.`);
    }
    return [];
  });
}

export function checkPlugin({ value, placeOf }: Document): Problem[] {
  const kind = textAt(value, 'kind') ?? '';
  if (textAt(value, 'apiVersion') === 'builtin' && builtinFields.has(kind)) return [];
  const message =
    replacedPlugins.get(kind) ??
    'This plugin is not built into kustomize, and Lockstep runs no exec or container plugin. Commit its output, or use one with apiVersion: builtin.';
  return [{ message, ...placeOf(['kind']) }];
}

/** kustomize expands aliases without a limit, so text that may hold some is read here first. */
export function mayExpand(text: string): boolean {
  return /&[\w-]/.test(text) && /\*[\w-]/.test(text);
}

/** kustomize silently drops a document that follows `...`, a JSON object, or a `---` whose line ends in CR alone. */
export function mayLoseDocuments(text: string): boolean {
  return /\r(?!\n)|^\.\.\.\s/m.test(text) || (/^\s*\{/.test(text) && /\}\s*\{\s*"/.test(text));
}

export function checkInlinePatches({ value, placeOf }: Document): Problem[] {
  const fields = 'patches.*.patch patchesJson6902.*.patch patchesStrategicMerge.* patch patches paths.* jsonOp';
  return fields
    .split(' ')
    .flatMap((field) => findField(value, field))
    .flatMap(({ at, value: text }) =>
      typeof text === 'string' && mayExpand(text)
        ? readDocuments(Buffer.from(text), '').errors.map(({ message }) => ({ message, ...placeOf(at) }))
        : [],
    );
}
