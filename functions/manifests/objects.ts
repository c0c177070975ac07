import type { Problem } from '../model/errors.ts';
import { isJsonObject, type Json, type JsonObject, objectAt, type Path, textAt, valueAt } from '../model/json.ts';
import type { KubeObject, Manifest } from '../model/object.ts';
import { inMebibytes, limits } from './limits.ts';
import { type Flaw, findSecretFlaws } from './secrets.ts';
import type { Decrypted } from './sops/decrypt.ts';
import type { Document } from './yaml/documents.ts';

/** The objects that documents declare, and what is wrong with those that declare none. Lists are split already. */
export function toManifests(documents: Decrypted[]): { manifests: Manifest[]; errors: Problem[] } {
  const manifests: Manifest[] = [];
  const errors: Problem[] = [];
  for (const { value: written, ...rest } of documents) {
    const value = withHookName(written);
    const flaws = findFlaws(value);
    if (flaws.length === 0) manifests.push({ object: value as KubeObject, ...rest });
    for (const { path, message } of flaws) errors.push({ message, ...rest.placeOf(path) });
  }
  return { manifests, errors };
}

/** Hooks often leave their name to the server. Lockstep makes each run anew under one name. */
function withHookName(value: Json): Json {
  const annotation = (name: string) => textAt(value, 'metadata', 'annotations', name);
  const events = annotation('argocd.argoproj.io/hook') ?? annotation('helm.sh/hook');
  if (!isJsonObject(value) || !events) return value;
  const { generateName, ...metadata } = objectAt(value, 'metadata') ?? {};
  if (typeof generateName !== 'string' || metadata.name) return value;
  return { ...value, metadata: { ...metadata, name: generateName + events.toLowerCase().replace(/[^a-z]/g, '') } };
}

/** A list is its items, and anything else is itself. */
export function itemsOf(document: Document): Document[] {
  const { value } = document;
  const below = (item: Json, ...at: Path) =>
    item === null ? [] : itemsOf({ value: item, placeOf: (path = []) => document.placeOf([...at, ...path]) });
  if (Array.isArray(value)) {
    return value.every((item) => textAt(item, 'kind')) ? value.flatMap((item, at) => below(item, at)) : [document];
  }
  const kind = textAt(value, 'kind');
  const items = valueAt(value, 'items');
  if (!kind?.endsWith('List')) return [document];
  if (!Array.isArray(items)) return items === null ? [] : [document];
  // The API server leaves the type out of the items of a ConfigMapList.
  const type = kind === 'List' ? {} : { apiVersion: valueAt(value, 'apiVersion'), kind: kind.replace(/List$/, '') };
  return items.flatMap((item, at) => below(isJsonObject(item) ? { ...type, ...item } : item, 'items', at));
}

function findFlaws(value: Json): Flaw[] {
  const flaw = (message: string, ...path: Path) => [{ path, message }];
  if (isKustomization(value)) {
    return flaw(
      'This is a kustomization, which is built only under the name kustomization.yaml. Rename it, or list it under exclude in lockstep.yaml.',
    );
  }
  if (!isJsonObject(value) || (value.apiVersion === undefined && value.kind === undefined)) {
    return flaw(
      'This is not a Kubernetes manifest: it has no apiVersion and no kind. Add them, or take the file out of the stack. A plain folder skips what lockstep.yaml lists under exclude.',
    );
  }
  if (value.kind === 'List') return flaw('A List needs items, as a list of objects.', 'items');
  const flaws = [
    ...checkText(value, ['apiVersion'], /^([\w.-]+\/)?\w+$/, 'v1 or apps/v1'),
    ...checkText(value, ['kind'], /^[A-Za-z][\w-]*$/, 'Deployment'),
    ...checkMetadata(value),
  ];
  if (flaws.length > 0) return flaws;

  if (value.apiVersion === 'v1' && value.kind === 'Secret') flaws.push(...findSecretFlaws(value));
  if (sizeOf(value) > limits.objectCharacters) {
    flaws.push(...flaw(`It is larger than ${inMebibytes(limits.objectCharacters)}, which no cluster takes. Split it.`));
  }
  const name = `${value.kind} ${textAt(value, 'metadata', 'name')}`;
  return flaws.map(({ path, message }) => ({ path, message: `${name}: ${message}` }));
}

function checkMetadata(object: JsonObject): Flaw[] {
  const field = (name: string) => valueAt(object, 'metadata', name) ?? undefined;
  if (field('name') === undefined && field('generateName') !== undefined) {
    const message = 'generateName gives a new object on every apply, which cannot be tracked. Set metadata.name.';
    return [{ path: ['metadata', 'generateName'], message }];
  }
  return [
    ...checkText(object, ['metadata', 'name'], /^(?!\.\.?$)[^/%\n]+$/, 'web, with no / or %'),
    ...(field('namespace') === undefined ? [] : checkText(object, ['metadata', 'namespace'], /^[\w-]*$/, 'shop')),
    ...['labels', 'annotations']
      .filter((name) => !isJsonObject(field(name) ?? {}))
      .map((name) => ({ path: ['metadata', name], message: `metadata.${name} must be a map of "key: value" lines.` })),
  ];
}

function checkText(object: JsonObject, path: Path, form: RegExp, example: string): Flaw[] {
  const value = valueAt(object, ...path) ?? '';
  const flaw = (cause: string) => [{ path, message: `${path.join('.')} ${cause}` }];
  if (typeof value !== 'string') return flaw('must be a string. Put its value in quotes.');
  if (value.includes('${')) return flaw("holds a variable. Give its value under the stack's substitute.");
  if (value.includes('{{')) return flaw('holds a template that was not rendered. Commit the rendered manifest.');
  if (form.test(value)) return [];
  return flaw(`is ${value === '' ? 'missing' : 'not valid'}. Write one such as ${example}.`);
}

function isKustomization(value: Json): boolean {
  const apiVersion = textAt(value, 'apiVersion');
  if (apiVersion !== undefined) return apiVersion.startsWith('kustomize.config.k8s.io/');
  return textAt(value, 'kind') === 'Kustomization' || Array.isArray(valueAt(value, 'resources'));
}

/** At most its length as JSON. */
function sizeOf(value: Json | undefined): number {
  if (typeof value === 'string') return value.length + 2;
  let size = 2;
  if (Array.isArray(value)) for (const item of value) size += sizeOf(item);
  else if (isJsonObject(value)) for (const key in value) size += key.length + sizeOf(value[key]);
  return size;
}
