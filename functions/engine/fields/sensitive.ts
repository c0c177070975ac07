import { isDeepStrictEqual } from 'node:util';
import type { FieldRule } from '../../config/stacks.ts';
import { findFields, matchesWildcard, parseFieldPattern } from '../../model/field-pattern.ts';
import {
  formatJson,
  isJsonObject,
  type Json,
  type JsonObject,
  leaves,
  type Path,
  setAt,
  textAt,
  valueAt,
  withValues,
} from '../../model/json.ts';
import { type KubeObject, type Manifest, nameOf, type ObjectId, typeOf } from '../../model/object.ts';
import { hiddenValue } from '../../model/plan.ts';

/** The field patterns, as steps, that the rules give for one object. */
export function patternsFor(id: ObjectId, rules: FieldRule[]): string[][] {
  return rules
    .filter(({ objects }) => matchesWildcard(objects, nameOf(id)))
    .flatMap(({ fields }) => fields.map((field) => asStored(id, parseFieldPattern(field) ?? [])));
}

/** A Secret's stringData is sent and stored as data. */
export function asStored(id: ObjectId, steps: string[]): string[] {
  return steps[0] === 'stringData' && typeOf(id) === 'Secret' ? steps.with(0, 'data') : steps;
}

/** Where a manifest holds decrypted values, as patterns that still fit when a list's items move. */
export function decryptedPatterns({ object, decrypted = [] }: Pick<Manifest, 'object' | 'decrypted'>): string[][] {
  const stepAt = (path: Path, depth: number) => {
    const step = path[depth];
    if (typeof step === 'string') return step;
    const isNameSecret = decrypted.some((other) => isDeepStrictEqual(other, [...path.slice(0, depth + 1), 'name']));
    return (!isNameSecret && textAt(object, ...path.slice(0, depth + 1), 'name')) || '*';
  };
  return decrypted.map((path) => path.map((_, depth) => stepAt(path, depth)));
}

/** Undefined if there are none, so that state stores nothing. */
export function distinctPatterns(...lists: (string[][] | undefined)[]): string[][] | undefined {
  const all = lists.flatMap((patterns) => patterns ?? []);
  return all.length > 0 ? [...new Map(all.map((steps) => [steps.join('\0'), steps])).values()] : undefined;
}

/** Knows which values of one object are secret. */
export class Sensitivity {
  readonly #id: ObjectId;
  readonly #patterns: string[][];

  constructor(id: ObjectId, rules: FieldRule[], decrypted: string[][]) {
    const ofKind = typeOf(id) === 'Secret' ? [['data'], ['stringData']] : [];
    this.#id = id;
    this.#patterns = [...ofKind, ...patternsFor(id, rules), ...decrypted];
  }

  /** The patterns that reach a field of the object, beyond what its kind makes secret. */
  fieldsIn(object: JsonObject): string[][] | undefined {
    if (this.#patterns.length === 0) return undefined;
    const isImplied = ([top = '']: string[]) => typeOf(this.#id) === 'Secret' && ['data', 'stringData'].includes(top);
    return distinctPatterns(
      this.#patterns.filter((steps) => !isImplied(steps) && findFields(object, steps).length > 0),
    );
  }

  /** For comparing two objects of one kind. */
  with(other: Sensitivity): Sensitivity {
    return new Sensitivity(this.#id, [], [...this.#patterns, ...other.#patterns]);
  }

  /** Whether what the server says about this object may quote a secret value. */
  guards(object: KubeObject): boolean {
    return typeOf(object) === 'Secret' || this.secretsOf(object).length > 0;
  }

  /** Every single secret value. The keys of a secret map are not secret. */
  secretsOf(object: JsonObject): { path: Path; value: Json }[] {
    if (this.#patterns.length === 0) return [];
    // Some tools keep a copy of the whole object in an annotation, and that copy may be an old one.
    const copies = findFields(object, ['metadata', 'annotations', '*']).filter((path) =>
      /^\s*(\{|H4sI|apiVersion:)/.test(String(valueAt(object, ...path))),
    );
    const paths = [...copies, ...this.#patterns.flatMap((steps) => findFields(object, steps))];
    return paths.flatMap((path) => leaves(valueAt(object, ...path), path));
  }

  /** The fields of `object` that hold one of the secret values of `source`. */
  copiesIn(object: JsonObject, source: JsonObject): { path: Path; value: Json }[] {
    const secrets = new Set(this.secretsOf(source).map(({ value }) => value));
    return secrets.size === 0 ? [] : leaves(object).filter(({ value }) => isDistinctive(value) && secrets.has(value));
  }

  /** The object with `standIn` in place of each secret value. It shares the rest with the original. */
  mask(object: JsonObject, standIn: (value: Json) => string = () => hiddenValue): JsonObject {
    const secrets = this.secretsOf(object);
    if (secrets.length === 0) return object;
    const standIns = secrets.map(({ path, value }) => ({ path, value: standIn(value) }));
    return withValues(object, standIns);
  }

  /** Masks two versions so that equal secrets stay equal and others differ. `hideTokens` finishes the job. */
  tokenize(...versions: JsonObject[]): JsonObject[] {
    const tokens = new Map<string, string>();
    const tokenFor = (value: Json) => {
      const text = formatJson(value);
      if (!tokens.has(text)) tokens.set(text, `${tokenPrefix}${tokens.size}`);
      return tokens.get(text) ?? '';
    };
    const masked = versions.map((version) => this.mask(version, tokenFor));
    // The server copies some fields into others, such as serviceAccountName.
    const isCopy = (value: Json) => isDistinctive(value) && tokens.has(formatJson(value));
    return masked.map((version) => {
      const copies = tokens.size > 0 ? leaves(version).filter(({ value }) => isCopy(value)) : [];
      const whole = copies.length > 0 ? structuredClone(version) : version;
      for (const { path, value } of copies) setAt(whole, path, tokenFor(value));
      return whole;
    });
  }
}

const tokenPrefix = '\0sensitive ';

export function hideTokens<Value>(value: Value): Value;
export function hideTokens(value: unknown): unknown {
  if (typeof value === 'string') return value.includes(tokenPrefix) ? hiddenValue : value;
  if (Array.isArray(value)) return value.map(hideTokens);
  if (!isJsonObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, child]) => [key, hideTokens(child)]));
}

/** For a sentence that was made from tokenized values. */
export function hideTokensIn(sentence: string): string {
  return sentence.replace(RegExp(`${tokenPrefix}\\d+`, 'g'), hiddenValue);
}

// Shorter values would blank out ordinary words and numbers.
const shortestSecret = 6;

function isDistinctive(value: Json): boolean {
  return typeof value === 'string' && value.length >= shortestSecret;
}

/** Takes known secret values, plain or in base64, out of text that a pod or a controller wrote. */
export function scrub(text: string, secrets: Json[]): string {
  const forms = secrets
    .map(String)
    .flatMap((value) => [value, Buffer.from(value, 'base64').toString().trim(), Buffer.from(value).toString('base64')]);
  return forms
    .filter((form) => form.length >= shortestSecret)
    .reduce((scrubbed, form) => scrubbed.replaceAll(form, hiddenValue), text);
}
