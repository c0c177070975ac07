import type { Json, JsonObject, Path } from '../../../functions/model/json.ts';
import { listAt } from '../../../functions/model/json.ts';
import type { Instance } from './state-formats.ts';

/** What one provider's entry says. Paths lead into the manifest. */
export interface Declaration {
  manifest: Json;
  sensitive: Path[];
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
  notes?: string[];
}

export function textsAt(attributes: JsonObject, name: string): string[] {
  return listAt(attributes, name).flatMap((item) => (typeof item === 'string' && item ? item : []));
}

export function markedWithin({ marked }: Instance, attribute: string): Path[] {
  return marked.filter(([first = attribute]) => first === attribute).map((path) => path.slice(1));
}
