import { InputError, type Problem } from '../../model/errors.ts';
import { type Json, leaves, type Path, valueAt } from '../../model/json.ts';
import { idOf, type KubeObject, keyOf, type Manifest } from '../../model/object.ts';
import { mayBeSecret } from '../sops/decrypt.ts';
import type { EncryptedValues } from './encrypted-values.ts';
import { shapedFields, shortestSecret } from './secret-values.ts';
import { differingValues, differsInKeys, structureIn } from './stand-ins.ts';
import type { Objects } from './trials.ts';

interface Twins {
  /** Rendered with other texts and numbers. Empty if the chart refuses them, which masks everything. */
  disguised: Manifest[];
  /** Rendered with the opposite booleans. */
  flipped: Manifest[];
}

/** Marks the fields that encrypted values shape. Throws if they shape what a plan cannot mask. */
export function maskShapedFields(manifests: Manifest[], { disguised, flipped }: Twins, values: EncryptedValues): void {
  const forms = formsOf(manifests);
  const [written, twin, opposite] = [objectsOf(manifests), objectsOf(disguised), objectsOf(flipped)];
  const harmless = new Set([...twin.values()].flatMap(namesIn));
  const strangers = new Set([...twin].flatMap(([key, { kind }]) => (written.has(key) ? [] : kind)));

  for (const [key, manifest] of forms) {
    const { object } = manifest;
    const other = twin.get(key);
    const shaped = shapedFields(key, written, [twin]);
    const labels = other ? shaped.filter((path) => !mayBeSecret(path)).map((path) => valueAt(object, ...path)) : [];
    const names = [...namesIn(object).filter((name) => !harmless.has(name)), ...labels.map(String)];
    const culprit = values.secrets.find(({ value }) => typeof value === 'string' && isQuoted(value, names));
    const isRenamed = other ? differsInKeys(object, other) : strangers.has(object.kind);
    if (culprit || isRenamed || labels.length > 0) throw new InputError(cannotMask(manifest, values, culprit?.place));

    const all = [...shaped, ...booleansIn(object, opposite.get(key))];
    if (all.length > 0) manifest.decrypted = [...(manifest.decrypted ?? []), ...all];
  }
}

/** A boolean that only turns a part of the chart on or off does not make that part secret. */
function booleansIn(object: KubeObject, opposite: Json | undefined): Path[] {
  const holdsOne = (path: Path) => /true|false/i.test(String(valueAt(object, ...path)));
  return opposite
    ? differingValues(object, opposite).filter((path) => holdsOne(path) && valueAt(opposite, ...path) !== undefined)
    : [];
}

/** A text that holds YAML can also be written out as keys. */
function isQuoted(secret: string, names: string[]): boolean {
  if (names.length === 0) return false;
  const keys = leaves(structureIn(secret)).flatMap(({ path }) => path);
  return names.some(
    (name) => name === secret || keys.includes(name) || (secret.length >= shortestSecret && name.includes(secret)),
  );
}

function cannotMask(manifest: Manifest, { files }: EncryptedValues, culprit?: Pick<Problem, 'file' | 'line'>): Problem {
  const which = culprit ? 'this encrypted value' : `an encrypted value of ${files.join(' or ')}`;
  const message = `The chart makes a name, a key, a label or a directive from ${which}, and plans show those. Move the value to a values file that is not encrypted.`;
  return { message, ...(culprit ?? manifest.placeOf()) };
}

function namesIn(object: KubeObject): string[] {
  const keys = leaves(object).flatMap(({ path }) => path.filter((step) => typeof step === 'string'));
  return [...Object.values(idOf(object)), ...new Set(keys)];
}

function formsOf(manifests: Manifest[]): [string, Manifest][] {
  return manifests.flatMap((manifest) =>
    [manifest, ...(manifest.otherForms ?? [])].map((form, at): [string, Manifest] => [
      `${keyOf(idOf(manifest.object))} ${at}`,
      form,
    ]),
  );
}

function objectsOf(manifests: Manifest[]): Objects {
  return new Map(formsOf(manifests).map(([key, { object }]) => [key, object]));
}
