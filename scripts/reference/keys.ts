import * as z from 'zod';
import { stacksFile } from '../../functions/config/stacks.ts';
import { code, page, table } from './markdown.ts';

type Schema = z.core.JSONSchema.JSONSchema;

export const stacksSchema = z.toJSONSchema(stacksFile, { io: 'input', target: 'draft-7' });

export function keysPage(): string {
  return page('functions/config/', 'The keys of lockstep.yaml', [
    '[Stacks and manifests](manifests.md) explains the file, its patterns and how an editor can check it.',
    ...sections(stacksSchema, [], new Map()),
  ]);
}

/** A table for each map. One that two keys share is listed once. */
function sections(schema: Schema, path: string[], listed: Map<string, string>): string[] {
  const title = path.join('.') || 'The top of the file';
  const keys = Object.entries(schema.properties ?? {}) as [string, Schema][];
  const below: string[] = [];
  const rows = keys.map(([key, value]) => {
    const map = (value.items ?? value) as Schema;
    const shape = JSON.stringify(map.properties);
    if (shape && !listed.has(shape)) {
      listed.set(shape, [...path, key].join('.'));
      below.push(...sections(map, [...path, key], listed));
    }
    const link = shape && `[Keys](#${listed.get(shape)?.replaceAll('.', '').toLowerCase()})`;
    const fallback = schema.required?.includes(key) ? 'Required' : defaultOf(value);
    return [code(key), typeOf(value), fallback, [value.description, link].filter(Boolean).join(' ')];
  });
  return [`## ${title}`, table(['Key', 'Type', 'Default', 'Meaning'], rows), ...below];
}

function defaultOf({ default: value }: Schema): string {
  return value === undefined || Array.isArray(value) ? '' : code(String(value));
}

function typeOf({ enum: choices, anyOf, type, items }: Schema): string {
  if (choices) return choices.map((choice) => code(String(choice))).join(', ');
  if (anyOf) return anyOf.map((each) => typeOf(each)).join(' or ');
  if (type === 'array') return (items as Schema | undefined)?.enum ? `list of ${typeOf(items as Schema)}` : 'list';
  return { object: 'map', integer: 'number', number: 'number', boolean: 'boolean' }[String(type)] ?? 'text';
}
