import { InputError } from '../../../functions/model/errors.ts';
import { parseFieldPattern } from '../../../functions/model/field-pattern.ts';
import { type Json, leaves, objectAt, parseJson, setAt, textAt, valueAt } from '../../../functions/model/json.ts';
import { isBuiltIn, splitApiVersion } from '../../../functions/model/object.ts';
import { type Declaration, findMarked, textsAt } from './declaration.ts';
import type { Instance } from './state-formats.ts';

// Computed by default, so that others may add keys. The declared keys still have to hold.
const alwaysComputed = ['metadata.labels', 'metadata.annotations'];

/** `manifest` is what the user wrote. `object` is the server's answer, with defaults, and serves only for its types. */
export function readKubernetesManifest(instance: Instance): Declaration {
  const { attributes } = instance;
  const manifest = objectAt(attributes, 'manifest');
  if (!manifest) throw new InputError('It has no manifest, as after `terraform import`. Apply it once with Terraform.');
  const isCustom = !isBuiltIn(splitApiVersion(textAt(manifest, 'apiVersion') ?? ''));
  for (const { path, value } of leaves(manifest)) {
    if (value !== null)
      setAt(manifest, path, asSent(value, valueAt(attributes.object, ...path), path.join('.'), isCustom));
  }
  return {
    manifest,
    findSensitive: findMarked(instance, 'manifest'),
    computed: textsAt(attributes, 'computed_fields').flatMap((field) =>
      alwaysComputed.includes(field) ? [] : [parseFieldPattern(field) ?? [field]],
    ),
    fieldManager: textAt(attributes, 'field_manager', 0, 'name') || 'Terraform',
    convertsTypes: true,
  };
}

const numberOrName =
  /^spec\..*\b(targetPort|maxSurge|maxUnavailable|minAvailable|(httpGet|tcpSocket|ports\.\d+)\.port)$/;

/** The provider converts each value to its field's type, so `port = "80"` and a label `1` work there and nowhere else. */
function asSent(written: Json, answered: Json | undefined, field: string, isCustom: boolean): Json {
  const text = String(written);
  if (/^metadata\.(labels|annotations)\./.test(field)) return text;
  // `object` holds text for a field that takes a number or a name, whichever was sent.
  if (numberOrName.test(field)) return /^\d+$/.test(text) ? Number(text) : written;
  if (typeof answered === 'string') return isCustom && /port$/i.test(field) ? written : text;
  const wantsLiteral = ['number', 'bigint', 'boolean'].includes(typeof answered);
  return wantsLiteral && /^(true|false|-?(0|[1-9]\d*)(\.\d+)?)$/.test(text)
    ? (valueAt(parseJson(`[${text}]`), 0) ?? written)
    : written;
}
