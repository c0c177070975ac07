import { type Json, type JsonObject, listAt, objectAt, type Path, setAt, textAt, valueAt } from '../../model/json.ts';
import type { Document } from '../yaml/documents.ts';
import { formatDocuments } from '../yaml/format.ts';
import { findField } from './references.ts';

// Flux and Argo CD edit a folder's own kustomization, and put no overlay around it. So a prefix replaces the folder's,
// and a patch runs before the folder's namespace, prefix and images, and sees the names that the files have.

/** One part of a stack's `kustomize` key. */
export interface Edit extends Document {
  key: string;
  apply(kustomization: JsonObject, value: Json): void;
}

const pathOf = (kustomization: JsonObject, field: string): Path => findField(kustomization, field)[0]?.at ?? [field];

const set = (field: string) => (kustomization: JsonObject, value: Json) =>
  setAt(kustomization, pathOf(kustomization, field), value);

const append = (field: string) => (kustomization: JsonObject, value: Json) =>
  set(field)(kustomization, [...listAt(kustomization, ...pathOf(kustomization, field)), value]);

const merge = (field: string) => (kustomization: JsonObject, value: Json) =>
  set(field)(kustomization, { ...objectAt(kustomization, ...pathOf(kustomization, field)), ...objectAt(value) });

function addPatch(kustomization: JsonObject, entry: Json): void {
  const patch = valueAt(entry, 'patch');
  const text = typeof patch === 'object' ? formatDocuments([{ value: patch }]) : patch;
  append('patches')(kustomization, { ...objectAt(entry), patch: text });
}

/** Labels that reach neither selectors nor templates are set after the build. */
function addLabels(kustomization: JsonObject, entry: Json): void {
  if (valueAt(entry, 'includeSelectors')) merge('commonLabels')(kustomization, valueAt(entry, 'pairs') ?? {});
  else if (valueAt(entry, 'includeTemplates')) append('labels')(kustomization, entry);
}

/** It takes the place of the folder's whole entry for that image. */
function setImage(kustomization: JsonObject, image: Json): void {
  const images = listAt(kustomization, ...pathOf(kustomization, 'images'));
  const listed = images.findIndex((each) => textAt(each, 'name') === textAt(image, 'name'));
  set('images')(kustomization, listed < 0 ? [...images, image] : images.with(listed, image));
}

/** In the order in which kustomize carries them out. */
const editors: Record<string, Edit['apply']> = {
  components: append('components'),
  patches: addPatch,
  namespace: set('namespace'),
  namePrefix: set('namePrefix'),
  nameSuffix: set('nameSuffix'),
  labels: addLabels,
  commonAnnotations: merge('commonAnnotations'),
  replicas: append('replicas'),
  images: setImage,
};

export function editsIn(kustomize: Document): Edit[] {
  return Object.entries(editors).flatMap(([key, apply]) => {
    const edit = (value: Json, ...at: Path): Edit => ({
      key,
      apply,
      value,
      placeOf: (path = []) => kustomize.placeOf([...at, ...path]),
    });
    const written = valueAt(kustomize.value, key);
    if (written === undefined) return [];
    return Array.isArray(written) ? written.map((item, index) => edit(item, key, index)) : [edit(written, key)];
  });
}

export function withEdits(kustomization: Document | undefined, edits: Edit[]): { value: Json } {
  const value = structuredClone(objectAt(kustomization?.value)) ?? { resources: [] };
  for (const edit of edits) edit.apply(value, structuredClone(edit.value));
  return { value };
}
