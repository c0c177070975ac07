import { isJsonObject, type Json, type JsonObject, listAt, objectAt, textAt, valueAt } from '../../model/json.ts';
import { type KubeObject, splitApiVersion, typeOf } from '../../model/object.ts';
import { crdType } from '../prerequisites.ts';

// In a CRD itself, null is a value like any other within an enum, a default or an example, at any depth.
const anything = { 'x-kubernetes-preserve-unknown-fields': true };
const definitionSchema: JsonObject = { properties: { enum: anything, default: anything, example: anything } };
Object.assign(definitionSchema, { additionalProperties: definitionSchema, items: definitionSchema });

/**
 * Null means absent, as it does to kubectl. Sent as it is, it would be stored as "" or be refused. It stays only where a
 * custom resource's schema keeps it, because there it can carry a meaning, as in a chart's values.
 */
export function withoutNulls(object: KubeObject, crd?: KubeObject): KubeObject {
  if (!hasNull(object)) return object;
  const { version } = splitApiVersion(object.apiVersion);
  const served = listAt(crd, 'spec', 'versions').find((each) => textAt(each, 'name') === version);
  const schema = typeOf(object) === crdType ? definitionSchema : objectAt(served, 'schema', 'openAPIV3Schema');
  const { apiVersion, kind, metadata, ...body } = object;
  const cleanMetadata = { ...dropFromMap(metadata, undefined), name: metadata.name };
  return {
    apiVersion,
    kind,
    metadata: cleanMetadata,
    ...dropFromMap(body, schema),
  };
}

export function hasNull(value: Json | undefined): boolean {
  if (Array.isArray(value)) return value.some(hasNull);
  if (isJsonObject(value)) for (const key in value) if (hasNull(value[key])) return true;
  return value === null;
}

function drop(value: Json, schema: JsonObject | undefined): Json {
  if (isJsonObject(value)) return dropFromMap(value, schema);
  if (!Array.isArray(value)) return value;
  const items = objectAt(schema, 'items');
  if (!items && keepsUnknown(schema)) return value;
  return value.filter((item) => item !== null || items?.nullable === true).map((item) => drop(item, items));
}

function dropFromMap(map: JsonObject, schema: JsonObject | undefined): JsonObject {
  const entries = Object.entries(map).flatMap(([key, value]) => {
    const below = objectAt(schema, 'properties', key) ?? objectAt(schema, 'additionalProperties');
    if (value === undefined) return [];
    if (!below && keepsUnknown(schema)) return [[key, value]];
    return value === null && valueAt(below, 'nullable') !== true ? [] : [[key, drop(value, below)]];
  });
  return Object.fromEntries(entries);
}

function keepsUnknown(schema: JsonObject | undefined): boolean {
  return schema?.['x-kubernetes-preserve-unknown-fields'] === true;
}
