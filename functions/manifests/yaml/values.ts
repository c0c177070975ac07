import { EVENT_ID, type Event, getScalarValue, SCALAR_STYLE, type ScalarEvent } from 'js-yaml';
import { isJsonObject, type Json, type JsonObject, setKey } from '../../model/json.ts';
import { limits } from '../limits.ts';
import { type Dialect, readTagged, type Scalar } from './scalars.ts';
import { type Allowance, type Syntax, tooDeep, unrendered, YamlFault } from './syntax.ts';

/** For each map and list, the offset at which each of its keys or items is written. */
export type Offsets = Map<Json | undefined, Map<string | number, number>>;

interface Options {
  dialect: Dialect;
  allowance: Allowance;
  warn?(message: string, offset: number): void;
  /** Filled in if given. */
  offsets?: Offsets;
}

/** Turns a parser's events into values as kubectl does. An alias is built again, so no two values share structure. */
export function buildValues({ source, events }: Syntax, { dialect, allowance, warn, offsets }: Options) {
  const anchors = new Map<string, number>();
  const aliasTargets = new Map<number, number>();
  let next = 0;
  let aliasesOpen = 0;
  let offset = 0;

  function fail(message: string): never {
    throw new YamlFault(message, lineAt(source, offset));
  }

  function peek(): Event {
    const event = events[next] ?? { type: EVENT_ID.POP };
    const start = 'valueStart' in event ? event.valueStart : 'start' in event ? event.start : -1;
    if (start >= 0) offset = start;
    else if (event.type === EVENT_ID.ALIAS) offset = event.anchorStart;
    return event;
  }

  function atEnd(): boolean {
    const ended = peek().type === EVENT_ID.POP;
    if (ended) next++;
    return ended;
  }

  function value(depth: number): Json {
    const event = peek();
    const index = next++;
    if (event.type === EVENT_ID.POP || event.type === EVENT_ID.DOCUMENT) return null;
    if (depth > limits.nesting) fail(tooDeep);
    if (aliasesOpen > 0) {
      allowance.aliases -= 10 + (event.type === EVENT_ID.SCALAR ? event.valueEnd - event.valueStart : 0);
      if (allowance.aliases < 0)
        fail('The aliases in this file expand beyond the limit. Use fewer, or split the file.');
    }
    const anchor = event.anchorStart < 0 ? undefined : source.slice(event.anchorStart, event.anchorEnd);
    if (event.type === EVENT_ID.ALIAS) return alias(index, anchor ?? '', depth);
    if (anchor !== undefined && aliasesOpen === 0) anchors.set(anchor, index);
    if (event.type === EVENT_ID.SCALAR) return scalar(event);
    return event.type === EVENT_ID.SEQUENCE ? list(depth) : map(depth);
  }

  function alias(index: number, name: string, depth: number): Json {
    // An anchor can be given again, so an alias keeps the target that it had where it is written.
    const target = aliasTargets.get(index) ?? anchors.get(name);
    if (target === undefined) fail('This alias has no anchor above it. If the value starts with *, quote it.');
    aliasTargets.set(index, target);
    aliasesOpen++;
    next = target;
    const copy = value(depth + 1);
    next = index + 1;
    aliasesOpen--;
    return copy;
  }

  function scalar(event: ScalarEvent): Scalar {
    const text = getScalarValue(source, event);
    let result: Scalar | undefined = text;
    if (event.tagStart >= 0) result = readTagged(source.slice(event.tagStart, event.tagEnd), text);
    else if (event.style === SCALAR_STYLE.PLAIN) result = dialect.readUnquoted(text);
    if (result === undefined) fail('The value does not fit its !! tag. Correct it, or remove the tag.');
    if (typeof result === 'number' && !Number.isFinite(result)) {
      fail('Kubernetes has no infinite or undefined numbers. Quote the value if it is text.');
    }
    return result;
  }

  function list(depth: number): Json[] {
    const items: Json[] = [];
    offsets?.set(items, new Map());
    while (!atEnd()) {
      offsets?.get(items)?.set(items.length, offset);
      items.push(value(depth + 1));
    }
    return items;
  }

  function map(depth: number): JsonObject {
    const result: JsonObject = {};
    let merged: Set<string> | undefined;
    offsets?.set(result, new Map());
    while (!atEnd()) {
      const keyOffset = offset;
      const event = peek();
      const isPlain = event.type === EVENT_ID.SCALAR && event.style === SCALAR_STYLE.PLAIN;
      const key = keyOf(value(depth + 1));
      if (key === '<<' && isPlain) {
        merged ??= new Set();
        merge(result, merged, value(depth + 1), keyOffset);
        continue;
      }
      if (Object.hasOwn(result, key) && !merged?.delete(key) && !dialect.repeatsKeys) {
        const name = /^[\w./-]{1,100}$/.test(key) ? `The key "${key}"` : 'This key';
        fail(`${name} is a duplicate. Remove one of the two, or put --- between two objects.`);
      }
      put(result, key, value(depth + 1), keyOffset);
    }
    return result;
  }

  function keyOf(key: Json): string {
    if (key === null) fail('A key is empty or null. Name it, or quote it.');
    if (typeof key === 'object') fail(isJsonObject(key) ? unrendered : 'A key cannot be a list. Quote it.');
    if (typeof key === 'boolean' && !/^(true|false)/i.test(source.slice(offset, offset + 5))) {
      warn?.(`As in kubectl, this key is read as "${key}". Quote it to keep it as written.`, offset);
    }
    return String(key);
  }

  function merge(into: JsonObject, merged: Set<string>, from: Json, at: number): void {
    for (const part of [from].flat().reverse()) {
      if (!isJsonObject(part)) fail('<< merges only a map or a list of maps.');
      for (const [key, child = null] of Object.entries(part)) {
        if (Object.hasOwn(into, key) && !merged.has(key)) {
          if (!dialect.mergeOverrides) continue;
          warn?.('As in kubectl, this << overrides a key above it. Put << first if that key should win.', at);
        }
        merged.add(key);
        put(into, key, child, offsets?.get(part)?.get(key) ?? at);
      }
    }
  }

  function put(into: JsonObject, key: string, value: Json, at: number): void {
    setKey(into, key, value);
    offsets?.get(into)?.set(key, at);
  }

  const documents: { value: Json; offset: number }[] = [];
  while (next < events.length) {
    next++;
    while (!atEnd()) documents.push({ offset, value: value(0) });
  }
  return documents;
}

/** Counted from 0. */
export function lineAt(text: string, offset: number): number {
  let line = 0;
  for (let at = text.indexOf('\n'); at >= 0 && at < offset; at = text.indexOf('\n', at + 1)) line++;
  return line;
}
