import { type Json, type JsonObject, listAt, type Path } from '../../../functions/model/json.ts';
import type { Instance } from './state-formats.ts';

/** What one provider's entry says. Paths lead into the manifest. */
export interface Declaration {
  manifest: Json;
  /** Finds them in the live object too, which may hold a field that the manifest has dropped. */
  findSensitive(object: JsonObject): Path[];
  ignored?: Path[];
  /** The provider lets the cluster hold other values for these. */
  computed?: string[][];
  /** Set if the provider applies server-side. */
  fieldManager?: string;
  /** The provider turns "80" into 80, or back, to fit the schema. */
  convertsTypes?: boolean;
  uid?: string;
  /** Those that keep one of the entry's settings in force under Lockstep. */
  annotations?: JsonObject;
  /** The provider applies only the first document of a text. */
  hasUnusedDocuments?: boolean;
}

export function textsAt(attributes: JsonObject, name: string): string[] {
  return listAt(attributes, name).flatMap((item) => (typeof item === 'string' && item ? item : []));
}

/** For a manifest in an attribute whose parts Terraform can mark. Even one that is marked as a whole has to be named. */
export function findMarked({ marked }: Instance, attribute: string): Declaration['findSensitive'] {
  const paths = marked.filter(([first = attribute]) => first === attribute).map((path) => path.slice(1));
  if (paths.every((path) => path.length > 0)) return () => paths;
  return ({ apiVersion: _apiVersion, kind: _kind, metadata: _metadata, ...body }) => [
    ...Object.keys(body).map((key) => [key]),
    ['metadata', 'labels'],
    ['metadata', 'annotations'],
  ];
}
