import { readDocuments } from '../../../functions/manifests/yaml/documents.ts';
import { pruneAnnotation, replaceAnnotation } from '../../../functions/model/annotations.ts';
import { InputError } from '../../../functions/model/errors.ts';
import { matchesWildcard } from '../../../functions/model/field-pattern.ts';
import {
  type Json,
  type JsonObject,
  leaves,
  objectAt,
  type Path,
  textAt,
  valueAt,
} from '../../../functions/model/json.ts';
import { type Declaration, textsAt } from './declaration.ts';
import type { Instance } from './state-formats.ts';

/** Of gavinbunney's provider and alekc's fork. Terraform marks every yaml_body as sensitive, so that mark says nothing. */
export function readKubectlManifest({ attributes }: Instance): Declaration {
  const [written = null, ...unused] = documentsIn(attributes);
  const metadata = { ...objectAt(written, 'metadata'), namespace: namespaceOf(written, attributes) };
  const manifest = { ...objectAt(written), metadata };
  return {
    manifest,
    findSensitive: (object) => [
      ...textsAt(attributes, 'sensitive_fields').map((dotted) => resolve(object, dotted)),
      ...textsAt(attributes, 'mask_paths').flatMap((glob) => expand(object, glob)),
    ],
    ignored: textsAt(attributes, 'ignore_fields').map((dotted) => resolve(manifest, dotted)),
    fieldManager: attributes.server_side_apply === true ? textAt(attributes, 'field_manager') || 'kubectl' : undefined,
    uid: textAt(attributes, 'live_uid'),
    annotations: {
      ...(attributes.apply_only === true && { [pruneAnnotation]: 'keep' }),
      ...(attributes.force_new === true && { [replaceAnnotation]: 'allow' }),
    },
    hasUnusedDocuments: unused.length > 0,
  };
}

function documentsIn(attributes: JsonObject): Json[] {
  const read = (name: string) => readDocuments(Buffer.from(textAt(attributes, name) ?? ''), name);
  const { documents, errors } = read('yaml_body');
  if (errors.length === 0 && documents.length > 0) return documents.map(({ value }) => value);
  // The provider lets a duplicate key pass. Its own reading is on record, and is whole unless it hid something.
  const [parsed] = textAt(attributes, 'yaml_body_parsed')?.includes('(sensitive value)')
    ? []
    : read('yaml_body_parsed').documents;
  if (parsed) return [parsed.value];
  throw new InputError(errors[0] ?? 'It has no yaml_body.');
}

/** The id is the object's path on the server, which tells whether its kind has namespaces. */
function namespaceOf(written: Json, attributes: JsonObject): Json | undefined {
  const [, apiVersion, namespace] =
    /^\/apis?\/(v1|[^/]+\/v[^/]+)\/(?:namespaces\/([^/]+)\/)?[^/]+\/[^/]+$/.exec(textAt(attributes, 'id') ?? '') ?? [];
  if (apiVersion && !namespace) return undefined;
  const declared = textAt(attributes, 'override_namespace') || valueAt(written, 'metadata', 'namespace');
  return declared || namespace || textAt(attributes, 'namespace') || undefined;
}

/** The provider joins keys with dots, although keys hold dots too. The manifest tells where each one ends. */
function resolve(value: Json | undefined, dotted: string, parent?: string): Path {
  const isFreeKey = parent === 'annotations' || parent === 'labels' || parent === 'data';
  const [first = ''] = isFreeKey ? [dotted] : dotted.split('.');
  const fitting = Object.keys(objectAt(value) ?? {}).filter((key) => `${dotted}.`.startsWith(`${key}.`));
  const key = fitting.sort((a, b) => b.length - a.length)[0] ?? first;
  const step = Array.isArray(value) && /^\d+$/.test(key) ? Number(key) : key;
  const rest = dotted.slice(key.length + 1);
  return rest ? [step, ...resolve(valueAt(value, step), rest, key)] : [step];
}

/** Here `*` reaches across dots as `**` does, which can only mask more. */
function expand(manifest: Json, glob: string): Path[] {
  const pattern = `${glob.replace(/\.?\*\*\.?/g, '*')}.*`;
  return leaves(manifest).flatMap(({ path }) => (matchesWildcard(pattern, `${path.join('.')}.`) ? [path] : []));
}
