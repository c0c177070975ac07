// Reads the parts of a status that most controllers share.
import { isJsonObject, type Json, listAt, numberAt, objectAt, textAt, valueAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';

export function condition(object: KubeObject, type: string, status?: string): Json | undefined {
  const found = listAt(object, 'status', 'conditions').find((each) => textAt(each, 'type') === type);
  return status === undefined || textAt(found, 'status') === status ? found : undefined;
}

/** Of a condition, an event or a container's state. */
export function reasonIn(report: Json | undefined): string {
  return [textAt(report, 'reason'), textAt(report, 'message')].filter(Boolean).join(': ') || 'no reason is given';
}

export function hasStatus(object: KubeObject): boolean {
  return Object.keys(objectAt(object, 'status') ?? {}).length > 0;
}

/** Of a status or a condition. Some controllers write it as a string. */
export function generationIn(report: Json | undefined): number | undefined {
  const value = valueAt(report, 'observedGeneration');
  if (typeof value === 'string') return /^\d+$/.test(value) ? Number(value) : undefined;
  return typeof value === 'number' ? value : undefined;
}

export function isStale(object: KubeObject, observed: number | undefined): boolean {
  return observed !== undefined && observed < (numberAt(object, 'metadata', 'generation') ?? 0);
}

/** Whether the status says which spec it is about. */
export function namesGeneration(object: KubeObject): boolean {
  const reports = [object.status, ...partsOf(object.status).flatMap((part) => listAt(part, 'conditions'))];
  return reports.some((report) => generationIn(report) !== undefined);
}

/** Such fields tell of the past or repeat the spec. */
const notCurrent = /history|previous|^last|spec$|template|^atProvider$|^resources$|events/i;

/** The status, and the maps in it down to two levels, such as one for each parent, listener or component. */
export function partsOf(status: Json | undefined, depth = 2): Json[] {
  if (Array.isArray(status)) return status.flatMap((item) => partsOf(item, depth));
  if (!isJsonObject(status)) return [];
  const children = Object.entries(status).filter(
    ([key]) => depth > 0 && !/conditions$/i.test(key) && !notCurrent.test(key),
  );
  return [status, ...children.flatMap(([, child]) => partsOf(child, depth - 1))];
}
