import { diffArrays } from 'diff';
import { dump } from 'js-yaml';
import { groupsOf } from '../model/group-by.ts';
import { formatJson, isJsonObject, type Json } from '../model/json.ts';
import { type FieldChange, hiddenValue, type PathStep } from '../model/plan.ts';
import { count, time } from './text.ts';

export interface DiffLine {
  sign: '+' | '-' | ' ';
  text: string;
}

const contextLines = 3;
/** Comparing costs the square of this. Past it, a text is shown as rewritten whole. */
const mostEditedLines = 1000;

/** A name, a path, an image or a quantity. */
const plainWord = /^(?!(y|n|yes|no|on|off|true|false|null)$)([a-z/][\w./-]*(:[\w.-]+)?|\d+[mkgt]i?)$/i;
const smallNumber = /^(0|[1-9]\d{0,8})$/;

const signed = (sign: DiffLine['sign'], texts: string[]) => texts.map((text): DiffLine => ({ sign, text }));
const indent = (line: DiffLine): DiffLine => ({ ...line, text: `  ${line.text}` });
const isMultiline = (value: Json | undefined): value is string => typeof value === 'string' && value.includes('\n');

/** A value on one line, quoted wherever YAML would read it as something else, so that "3" differs from 3. */
export function inline(value: Json): string {
  if (typeof value !== 'string' || isMultiline(value) || smallNumber.test(value)) return formatJson(value);
  // Asking the library for each of a large plan's words would take longer than planning did.
  if (value === hiddenValue || plainWord.test(value)) return value;
  return dump(value, { lineWidth: -1, quoteStyle: 'double' }).slice(0, -1);
}

export function describeSetter({ manager, at }: NonNullable<FieldChange['takenFrom']>): string {
  return at ? `set by ${manager} at ${time(at)}` : `set by ${manager}`;
}

/** The changed fields as one YAML-shaped tree, with their parents as context. */
export function diffLines(fields: readonly FieldChange[], depth = 0): DiffLine[] {
  return groupsOf(fields, ({ path }) => formatJson(path[depth])).flatMap((siblings) => {
    const label = labelOf(siblings[0].path[depth] ?? '');
    const here = siblings.filter(({ path }) => path.length <= depth + 1);
    const below = siblings.filter(({ path }) => path.length > depth + 1);
    const lines = here.flatMap((field) => fieldLines(label, field));
    return below.length > 0 ? [...lines, ...signed(' ', [label]), ...diffLines(below, depth + 1).map(indent)] : lines;
  });
}

function labelOf(step: PathStep): string {
  if (typeof step === 'string') return `${inline(step)}:`;
  return `[${typeof step === 'number' ? step : step.item}]:`;
}

function fieldLines(label: string, { before, after, reordered, takenFrom }: FieldChange): DiffLine[] {
  const setter = takenFrom && describeSetter(takenFrom);
  if (typeof before === 'string' && typeof after === 'string' && (isMultiline(before) || isMultiline(after))) {
    return [...signed(' ', noted([`${label} |`], setter)), ...textDiff(before, after).map(indent)];
  }
  const show = (value: Json | undefined) => {
    if (value === undefined) return [];
    return reordered && Array.isArray(value) ? [`${label} [${value.map(inline).join(', ')}]`] : yamlLines(label, value);
  };
  const [removed, added] = [show(before), show(after)];
  // Only masking makes both sides of a change look alike.
  const masked = removed.join('\n') === added.join('\n');
  const note = reordered ? 'reordered' : masked ? 'changed' : undefined;
  return [...signed('-', noted(removed, setter)), ...signed('+', noted(added, removed.length > 0 ? note : setter))];
}

function noted(lines: string[], note: string | undefined): string[] {
  return note && lines.length > 0 ? lines.with(0, `${lines[0]}  # ${note}`) : lines;
}

/** The nesting is laid out here because js-yaml refuses a bigint, and folds a text with a tab into one line. */
function yamlLines(label: string, value: Json): string[] {
  const under = (lines: string[]) => lines.map((line) => `  ${line}`);
  if (isMultiline(value)) {
    return [`${label} ${value.endsWith('\n') ? '|' : '|-'}`, ...under(value.replace(/\n$/, '').split('\n'))];
  }
  const children = childLines(value);
  if (children.length === 0) return [`${label} ${inline(value)}`];
  return label === '-' ? under(children).with(0, `- ${children[0]}`) : [label, ...under(children)];
}

function childLines(value: Json): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => yamlLines('-', item));
  if (!isJsonObject(value)) return [];
  return Object.entries(value).flatMap(([key, child]) => (child === undefined ? [] : yamlLines(labelOf(key), child)));
}

function textDiff(before: string, after: string): DiffLine[] {
  const endsDiffer = before.endsWith('\n') !== after.endsWith('\n');
  const linesOf = (text: string) => {
    if (text === '') return [];
    if (text.endsWith('\n')) return text.slice(0, -1).split('\n');
    return (endsDiffer ? `${text}  # no final newline` : text).split('\n');
  };
  const [old, now] = [linesOf(before), linesOf(after)];
  const runs = diffArrays(old, now, { maxEditLength: mostEditedLines });
  if (!runs) return [...signed('-', old), ...signed('+', now)];
  return runs.flatMap(({ added, removed, value }, index) => {
    if (added || removed) return signed(added ? '+' : '-', value);
    const head = index === 0 ? 0 : contextLines;
    const tail = index === runs.length - 1 ? 0 : contextLines;
    const skipped = value.length - head - tail;
    return signed(' ', skipped > 1 ? value.toSpliced(head, skipped, `… ${count(skipped, 'unchanged line')}`) : value);
  });
}
