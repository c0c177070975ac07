import * as z from 'zod';
import { InputError, type Problem } from '../model/errors.ts';
import { isJsonObject, type Json, type Path, setAt, valueAt } from '../model/json.ts';
import { suggest } from './suggest.ts';
import { type Document, readDocuments } from './yaml/documents.ts';
import { kubectlDialect, textDialect } from './yaml/scalars.ts';

/** Reads a file of settings, or throws all that is wrong with it, each with its line. */
export function readYamlFile<Schema extends z.ZodType>(
  bytes: Uint8Array,
  fileName: string,
  schema: Schema,
): z.output<Schema> {
  const checked = checkSettings(readSettings(bytes, fileName), schema);
  if ('problems' in checked) throw new InputError(checked.problems);
  return checked.data;
}

/** Every scalar is text until a schema wants something else, so that `off`, `no` and `1.10` can be names. */
export function readSettings(bytes: Uint8Array, file: string): Document {
  const { documents, errors } = readDocuments(bytes, file, textDialect);
  const [document, extra] = documents;
  if (extra) errors.push({ message: 'A second document starts here. Join the two.', ...extra.placeOf() });
  if (errors.length > 0) throw new InputError(errors);
  dropNulls(document?.value);
  return document ?? { value: {}, placeOf: () => ({ file, line: 1 }) };
}

export function checkSettings<Schema extends z.ZodType>(
  { value, placeOf }: Document,
  schema: Schema,
): { data: z.output<Schema> } | { problems: Problem[] } {
  const parse = () => schema.safeParse(value, { error: wordIssue });
  let result = parse();
  if (!result.success && convertScalars(value, flatten(result.error.issues))) result = parse();
  if (result.success) return { data: result.data };

  const issues = flatten(result.error.issues);
  const problems = issues.flatMap((issue) => {
    const path = pathOf(issue);
    if (issue.code === 'unrecognized_keys') {
      const messages = issue.message.split('\n');
      return issue.keys.map((key, index) => ({ message: messages[index] ?? '', ...placeOf([...path, key]) }));
    }
    const key = path.findLast((step) => typeof step === 'string');
    const subject = typeof path.at(-1) === 'number' ? `An item of ${key ?? 'the list'}` : (key ?? 'The file');
    return [{ message: `${subject}: ${issue.message}.`, ...placeOf(path) }];
  });
  return { problems: problems.sort((a, b) => (a.line ?? 0) - (b.line ?? 0)) };
}

function dropNulls(value: Json | undefined): void {
  if (Array.isArray(value)) value.forEach(dropNulls);
  if (!isJsonObject(value)) return;
  for (const [key, child] of Object.entries(value)) {
    if (child === null) delete value[key];
    else dropNulls(child);
  }
}

function convertScalars(root: Json, issues: z.core.$ZodIssue[]): boolean {
  let converted = false;
  for (const issue of issues) {
    const text = valueAt(root, ...pathOf(issue));
    if (issue.code !== 'invalid_type' || typeof text !== 'string' || !isJsonObject(root)) continue;
    // Nobody means octal here.
    const value = kubectlDialect.readUnquoted(text.replace(/^0+(?=\d)/, ''));
    if (typeof value !== issue.expected || value === null) continue;
    setAt(root, pathOf(issue), value);
    converted = true;
  }
  return converted;
}

/** Of the forms that a union allows, keeps the issues of the one that comes nearest. */
function flatten(issues: z.core.$ZodIssue[]): z.core.$ZodIssue[] {
  // A key that is only misspelt counts for half.
  const weightOf = (issue: z.core.$ZodIssue) =>
    'keys' in issue ? issue.keys.length - (issue.message.includes('Did you mean') ? 0.5 : 0) : 1;
  const weight = (form: z.core.$ZodIssue[]) => form.reduce((sum, issue) => sum + weightOf(issue), 0);
  return issues.flatMap((issue) => {
    const [nearest] = issue.code === 'invalid_union' ? issue.errors.toSorted((a, b) => weight(a) - weight(b)) : [];
    return nearest ? flatten(nearest).map((inner) => ({ ...inner, path: [...issue.path, ...inner.path] })) : [issue];
  });
}

function pathOf(issue: z.core.$ZodIssue): Path {
  return issue.path.filter((step) => typeof step !== 'symbol');
}

const forms: Record<string, string> = {
  object: 'a map of "key: value" lines',
  record: 'a map of "key: value" lines',
  array: 'a list, as in [a, b]',
  string: 'a single value, and quote it if it starts with { or [',
  boolean: 'true or false',
  number: 'a number',
  int: 'a whole number',
};

function wordIssue(issue: z.core.$ZodRawIssue): string | undefined {
  switch (issue.code) {
    case 'unrecognized_keys': {
      const known = issue.inst instanceof z.ZodObject ? Object.keys(issue.inst.shape) : [];
      const advice = (key: string) => suggest(key, known) ?? `The keys here are ${known.join(', ')}.`;
      return issue.keys.map((key) => `${JSON.stringify(key)} is not a known key. ${advice(key)}`).join('\n');
    }
    case 'invalid_type':
      if (issue.input === undefined) return 'this key is required, so add it';
      return `write ${forms[issue.expected] ?? issue.expected}`;
    case 'invalid_value':
      return `write one of ${issue.values.join(', ')}`;
    case 'too_small':
      return issue.origin === 'number' ? `write ${issue.minimum} or more` : 'it cannot be empty';
    default:
      return undefined;
  }
}
