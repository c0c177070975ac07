import * as z from 'zod';
import { isJsonObject, type Json, type JsonObject, type Path, removeAt } from '../../../functions/model/json.ts';
import { Unreadable } from './unit.ts';

export const jsonObject = z.custom<JsonObject>(isJsonObject);
export const text = z.coerce.string();
export const pairs = z.record(z.string(), text);
/** A field that changes nothing of what is deployed. */
export const irrelevant = z.unknown().optional();

// A null in these is a value. Anywhere else, the API server drops it.
const keepsNulls = new Set(['values', 'valuesObject', 'elements', 'patchesStrategicMerge', 'patch']);

/** Schemas are strict, so that a field which no reader knows is never passed over in silence. */
export function readSpec<Schema extends z.ZodType>(schema: Schema, written: Json | undefined) {
  const value = { spec: withoutNulls(written ?? {}) };
  const issues = schema.safeParse(value.spec).error?.issues ?? [];
  const pathOf = (issue: z.core.$ZodIssue): Path => [
    'spec',
    ...issue.path.map((step) => (typeof step === 'symbol' ? '' : step)),
  ];
  const unknown = issues.flatMap((issue) =>
    issue.code === 'unrecognized_keys' ? issue.keys.map((key) => [...pathOf(issue), key]) : [],
  );
  for (const path of unknown) removeAt(value, path);
  const result = schema.safeParse(value.spec);
  if (!result.success) {
    const fields = result.error.issues.map((issue) => pathOf(issue).join('.'));
    throw new Unreadable(`${fields.join(', ')}: This is missing, or has the wrong form. Write the stack by hand.`);
  }
  const unresolved = unknown.map(
    (path) => `${path.slice(1).join('.')}: A stack has no such setting. Check whether it changes what is deployed.`,
  );
  return { spec: result.data, unresolved };
}

function withoutNulls(value: Json): Json {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (!isJsonObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).flatMap(([key, child = null]) =>
      child === null ? [] : [[key, keepsNulls.has(key) ? child : withoutNulls(child)]],
    ),
  );
}

export const patch = z.strictObject({
  patch: z.string().optional(),
  path: z.string().optional(),
  target: z
    .strictObject({
      group: text,
      version: text,
      kind: text,
      name: text,
      namespace: text,
      labelSelector: text,
      annotationSelector: text,
    })
    .partial()
    .optional(),
  options: z.strictObject({ allowNameChange: z.boolean(), allowKindChange: z.boolean() }).partial().optional(),
});
