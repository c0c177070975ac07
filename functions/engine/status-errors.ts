import { isSchemaMismatch, isWebhookDown, missingPermission, type StatusError } from '../kubernetes/failures.ts';
import type { Problem } from '../model/errors.ts';
import { findFields, parseFieldPattern } from '../model/field-pattern.ts';
import { groupsOf } from '../model/group-by.ts';
import { isJsonObject, type Json } from '../model/json.ts';
import { nameOf } from '../model/object.ts';
import { type Declared, hasSecrets } from './declared.ts';
import { firstFew } from './first-few.ts';

const longestMessage = 600;

/** Problems that have the same `cause` are reported as one. */
export interface ObjectProblem extends Problem {
  subject?: string;
  cause?: string;
}

const mostNamed = 3;

/** For a cause that lies outside the manifest, so that many objects can have it. */
export function sharedProblem(declared: Declared, cause: string): ObjectProblem {
  return { ...problemAt(declared, cause), subject: nameOf(declared.id), cause };
}

export function oncePerCause(problems: ObjectProblem[]): Problem[] {
  const groups = groupsOf([...problems.entries()], ([index, { cause }]) => cause ?? String(index));
  return groups.map(([[, { subject: _subject, cause: _cause, ...first }], ...rest]) => {
    if (rest.length === 0) return first;
    const names = rest.map(([, { subject = '' }]) => subject);
    const message = `${first.message.replace(/\.?$/, '.')} The same holds for ${firstFew(names, mostNamed)}.`;
    return { ...first, message };
  });
}

interface Fault {
  /** In the server's notation. */
  field?: string;
  text: string;
  /** What can be said without quoting a value. */
  safeText: string;
}

/** The server's refusal of a manifest, with file and line. For an object with secrets, none of its values are quoted. */
export function explainStatusError(declared: Declared, statusError: StatusError): ObjectProblem[] {
  const namespace = /^namespaces "([\w-]+)" not found$/.exec(statusError.message)?.[1];
  if (namespace) {
    const remedy = 'Declare that Namespace in this stack or in one that it depends on, or create it.';
    return [sharedProblem(declared, `${statusError.message}. ${remedy}`)];
  }
  const cause = isWebhookDown(statusError)
    ? safeSummary(statusError)
    : missingPermission.exec(statusError.message)?.[0];
  return (badQuantities(declared, statusError) ?? faultsIn(statusError)).map(({ field, text, safeText }) => {
    const said = hasSecrets(declared) ? safeText : text;
    const short = said.length > longestMessage ? `${said.slice(0, longestMessage)}…` : said;
    return { ...problemAt(declared, field ? `${field}: ${short}` : short, field), subject: nameOf(declared.id), cause };
  });
}

export function summarizeStatusError(statusError: StatusError, isWithheld: boolean): string {
  return isWithheld ? safeSummary(statusError) : statusError.message;
}

/** A problem with one object, placed at the field if the manifest has it. */
export function problemAt({ id, object, manifest }: Declared, message: string, field = ''): Problem {
  const steps = stepsOf(field);
  const paths = steps.map((_, index) => findFields(object, steps.slice(0, index + 1))[0]);
  return { message: `${nameOf(id)}: ${message}`, ...manifest.placeOf(paths.findLast(Boolean)) };
}

/** `spec.containers[name="web"].env` and `spec.ports[0].port`, as the steps of a field pattern. */
export function stepsOf(field: string): string[] {
  const plain = field.replace(/\[name="(.*?)"\]/g, '["$1"]').replace(/\[\w+=.*?\]/g, '[*]');
  return parseFieldPattern(plain) ?? [];
}

const quantity = /^[+-]?(\d+\.?\d*|\.\d+)([numkMGTPE]|[KMGTPE]i|[eE][+-]?\d+)?$/;

/** The server does not say which quantity it could not read. */
function badQuantities({ object }: Declared, { message }: StatusError): Fault[] | undefined {
  if (!/quantities must match|unable to parse quantity/.test(message)) return undefined;
  const text = 'this is no quantity. Write it like 500m, 2, 512Mi or 1G.';
  const search = (value: Json | undefined, field: string): Fault[] => {
    if (Array.isArray(value)) return value.flatMap((item, index) => search(item, `${field}[${index}]`));
    if (isJsonObject(value))
      return Object.entries(value).flatMap(([key, child]) => search(child, field ? `${field}.${key}` : key));
    const isQuantity = /\.(requests|limits|hard|capacity|max|min|default|defaultRequest)\.|\.sizeLimit$/.test(field);
    return isQuantity && !quantity.test(String(value).trim()) ? [{ field, text, safeText: text }] : [];
  };
  const faults = search(object, '');
  return faults.length > 0 ? faults : undefined;
}

function faultsIn(statusError: StatusError): Fault[] {
  const { message, causes } = statusError;
  const unknownFields = [...message.matchAll(/unknown field "(.*?)"/g)].map(([, field]) => unknownField(field));
  if (unknownFields.length > 0) return unknownFields;

  const mismatches = isSchemaMismatch(statusError) ? [...message.matchAll(/(?:\): |\n +)\.(\S*): (.*)/g)] : [];
  if (mismatches.length > 0) return mismatches.map(([, field, text = '']) => mismatch(field, text));

  const invalid = causes.filter(({ field }) => field && field !== '<nil>');
  if (statusError.status === 422 && invalid.length > 0) {
    return invalid.map(({ field, message }) => ({ field, text: message, safeText: withoutValue(message) }));
  }
  return [{ text: message, safeText: safeSummary(statusError) }];
}

function unknownField(field: string | undefined): Fault {
  const text = 'unknown field. Check its spelling and indentation.';
  return { field, text, safeText: text };
}

function mismatch(field: string | undefined, said: string): Fault {
  if (said.startsWith('field not declared')) return unknownField(field);
  const duplicate = /^duplicate entries for key \[(.*)\]/.exec(said)?.[1];
  if (duplicate) {
    const remedy = 'is listed twice. Remove one.';
    return { field, text: `the item with ${duplicate} ${remedy}`, safeText: `an item ${remedy}` };
  }
  const expected = /^expected (\w+)/.exec(said)?.[1];
  const wanted = expected === 'string' ? 'expected text. Put the value in quotes.' : `expected a ${expected} value.`;
  return expected
    ? { field, text: wanted, safeText: wanted }
    : { field, text: said, safeText: 'the value does not fit.' };
}

function withoutValue(message: string): string {
  const verdict = /^[A-Z][a-z]+( [a-z]+)?(?=:|$)/.exec(message)?.[0] ?? 'Invalid value';
  return `${verdict}. ${withheld}`;
}

const withheld = "The server's own words are withheld, because they may quote a secret value.";

function safeSummary(statusError: StatusError): string {
  const { message, status, reason } = statusError;
  const permission = missingPermission.exec(message)?.[0];
  if (permission) return `${permission}; grant it that in RBAC.`;
  const webhook = /webhook "[\w.-]+"/.exec(message)?.[0];
  if (webhook) return `${webhook} ${isWebhookDown(statusError) ? 'could not be called' : 'denied it'}. ${withheld}`;
  return `the server refused it (${status} ${reason}). ${withheld}`;
}
