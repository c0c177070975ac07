import { fieldManager } from '../../kubernetes/cluster.ts';
import { annotationOf } from '../../model/annotations.ts';
import { type JsonObject, listAt, objectAt, parseJson, textAt } from '../../model/json.ts';
import { type KubeObject, typeOf } from '../../model/object.ts';
import { type FieldSet, union } from './field-set.ts';

export interface Manager {
  name: string;
  applied: boolean;
  subresource: string | undefined;
  at: string | undefined;
  fields: FieldSet;
  /** The managedFields entry as the server wrote it. */
  entry: JsonObject;
}

// By exact name: kubectl-rollout, -set, -edit and the like made a person's own changes, which stay theirs.
const formerTools =
  /^(kubectl|kubectl-(client-side-apply|create|last-applied)|before-first-apply|(argocd|kustomize|helm)-controller|argocd-application-controller|helm|Terraform|HashiCorp|terraform-provider-.*)$/i;

/** Holds the names of the fields that Lockstep declared, where the server cannot keep managedFields for an object. */
export const fieldsAnnotation = 'lockstep.dev/fields';

export function managersOf(object: KubeObject): Manager[] {
  const managers = recordedByServer(object);
  const text = annotationOf(object, fieldsAnnotation);
  // A controller can copy the annotation, and is then the copy's manager.
  if (!text || (managers.length > 0 && !managers.some(isLockstep))) return managers;
  try {
    const fields = objectAt(parseJson(text)) ?? {};
    return [
      ...managers,
      { name: fieldManager, applied: false, subresource: undefined, at: undefined, fields, entry: {} },
    ];
  } catch {
    return managers;
  }
}

function recordedByServer(object: KubeObject): Manager[] {
  return listAt(object, 'metadata', 'managedFields').map((entry) => ({
    name: textAt(entry, 'manager') ?? '',
    applied: textAt(entry, 'operation') === 'Apply',
    subresource: textAt(entry, 'subresource'),
    at: textAt(entry, 'time'),
    fields: storedFields(object, objectAt(entry, 'fieldsV1') ?? {}),
    entry: objectAt(entry) ?? {},
  }));
}

// A Secret's stringData is owned under that name, but stored under data.
function storedFields(object: KubeObject, fields: FieldSet): FieldSet {
  if (typeOf(object) !== 'Secret' || !fields['f:stringData']) return fields;
  const { 'f:stringData': stringData, ...rest } = fields;
  return union([rest, { 'f:data': stringData }]) ?? rest;
}

export function isLockstep({ name }: Manager): boolean {
  return name === fieldManager;
}

/** Its fields become Lockstep's when the object is adopted. */
export function isFormerTool({ name, subresource }: { name: string; subresource?: string }): boolean {
  return !subresource && formerTools.test(name);
}

export function isOurs(manager: Manager, adopting: boolean): boolean {
  return isLockstep(manager) || (adopting && isFormerTool(manager));
}

export function fieldsOf(managers: Manager[]): FieldSet | undefined {
  return union(managers.map(({ fields }) => fields).filter((fields) => Object.keys(fields).length > 0));
}

/** Who owns what of a live object, for the purpose of one write. */
export interface Ownership {
  ours: FieldSet | undefined;
  theirs: FieldSet | undefined;
}
