import { InputError, type Place } from '../../model/errors.ts';
import { leaves, type Path, valueAt } from '../../model/json.ts';
import { type KubeObject, typeOf } from '../../model/object.ts';
import type { View } from './answers.ts';
import { decoded, differingValues, differsInKeys, standInFor, structureIn } from './stand-ins.ts';
import type { Objects, Trials } from './trials.ts';

// Finds where a rendering holds what a lookup read from a Secret.

export const shortestSecret = 6;

interface Secrecy {
  /** A listed Secret, or any listed object for which the chart got a stand-in. */
  isHidden(object: KubeObject): boolean;
  isTrusted(object: KubeObject): boolean;
  /** Where `helm.lookup` is written. */
  place: Place;
}

/** Renderings in which the hidden objects have other values. What differs from `written` is shaped by those. */
export async function renderTwins(trials: Trials, view: View, written: Objects, secrecy: Secrecy): Promise<Objects[]> {
  const { isHidden, isTrusted } = secrecy;
  const hidden = trials.found.filter(isHidden);
  if (hidden.length === 0) return [];
  const renderWith = async (disguise: (object: KubeObject) => KubeObject | undefined) => {
    const output = await trials.renderAs((object, lookup, caller) => {
      const shown = view(object, lookup, caller);
      return shown && isHidden(object) ? disguise(object) : shown;
    });
    return output?.objects;
  };
  const standIns = (keepsShape: boolean) => (object: KubeObject) => {
    const standIn = standInFor(object, { variant: 'second', keepsShape: keepsShape && isTrusted(object) });
    return isTrusted(object) ? { ...object, data: standIn.data } : standIn;
  };
  // The keys within a value are secret too, so they are kept only for a chart that fails without them.
  const plain = await renderWith(standIns(false));
  const twin = plain ?? (await renderWith(standIns(true)));
  const without = plain ? undefined : await renderWith(() => undefined);
  const twins = [twin, without].filter((each) => each !== undefined);
  const isKeyShaped = twin && differsInKeys(Object.fromEntries(written), Object.fromEntries(twin));
  if (isKeyShaped || quotesInNames(written, twins, hidden)) {
    const message =
      "The chart makes a name or a key from what a lookup finds in a Secret, and those cannot be masked. Set it in the chart's values.";
    throw new InputError({ message, ...secrecy.place });
  }
  return twins.length > 0 ? twins : [new Map()];
}

/** The fields of one object that differ in any twin. If a twin lacks the object, those are all but its name. */
export function shapedFields(name: string, written: Objects, twins: Objects[]): Path[] {
  const object = written.get(name);
  if (!object) return [];
  const { apiVersion, kind, metadata } = object;
  const identity = { apiVersion, kind, metadata: { name: metadata.name, namespace: metadata.namespace } };
  const paths = twins.flatMap((twin) => differingValues(object, twin.get(name) ?? identity));
  return paths.filter((path) => valueAt(object, ...path) !== undefined);
}

/** Tells whether a text holds a value of any Secret among the objects, as it is or as a chart would encode it. */
export function secretFinder(objects: KubeObject[]): (text: string) => boolean {
  const secrets = objects.filter((object) => typeOf(object) === 'Secret');
  // A service account's token names its own namespace, which every plan shows.
  return finderOf(secrets.flatMap((secret) => valuesOf(secret).filter((value) => value !== secret.metadata.namespace)));
}

export function finderOf(values: string[]): (text: string) => boolean {
  const forms = values.flatMap((value) => [
    value.trim() || value,
    Buffer.from(value).toString('base64'),
    JSON.stringify(value).slice(1, -1),
    new URLSearchParams({ value }).toString().slice('value='.length),
  ]);
  const distinct = [...new Set(forms)].filter((form) => form.length >= shortestSecret);
  return (text) => distinct.some((form) => text.includes(form));
}

/** A plan shows every name and every key. One that the chart also renders without the Secret gives nothing away. */
function quotesInNames(written: Objects, twins: Objects[], secrets: KubeObject[]): boolean {
  const values = secrets.flatMap(valuesOf);
  const namesIn = (objects: Objects) =>
    [...objects].flatMap(([name, object]) => [name, ...leaves(object).flatMap(({ path }) => path)]);
  const harmless = new Set(twins.flatMap(namesIn));
  return namesIn(written).some((name) => !harmless.has(name) && values.some((value) => String(name).includes(value)));
}

/** With the single values of those that hold JSON or YAML. Shorter ones would match ordinary words and numbers. */
function valuesOf(secret: KubeObject): string[] {
  return leaves(secret.data)
    .map(({ value }) => decoded(value))
    .flatMap((text) => [text, ...leaves(structureIn(text)).map(({ value }) => String(value))])
    .filter((value) => value.length >= shortestSecret);
}
