import { describeProblem, InputError, type Place, type Problem } from '../../model/errors.ts';
import { type Json, type Path, valueAt } from '../../model/json.ts';
import { inMebibytes, limits } from '../limits.ts';
import { endOfBrackets } from './repairs.ts';
import { type Dialect, kubectlDialect } from './scalars.ts';
import { fullAllowance, parseSyntax, YamlFault } from './syntax.ts';
import { buildValues, lineAt, type Offsets } from './values.ts';

export interface Document {
  value: Json;
  /** Where the field is written, or else its nearest ancestor. */
  placeOf(path?: Path): Place;
}

export interface Reading {
  /** Without the empty and the broken ones. */
  documents: Document[];
  errors: Problem[];
  warnings: string[];
}

const utf8 = new TextDecoder('utf-8', { fatal: true });

export function decodeText(bytes: Uint8Array, file: string): string | Problem {
  try {
    return utf8.decode(bytes);
  } catch {
    return { file, message: 'The file is not UTF-8. Save it as UTF-8.' };
  }
}

/** What all files of one stack may still cost together. Files that are each within their limits could fill the memory. */
export class StackBudget {
  #aliases: number = limits.aliasExpansionInStack;
  #values: number = limits.valuesInStack;

  spend(file: string, { aliases, values }: { aliases: number; values: number }): void {
    this.#aliases -= aliases;
    this.#values -= values;
    const refusal = (message: string) =>
      new InputError({ file, message: `With this file, ${message} Split the stack.` });
    if (this.#aliases < 0)
      throw refusal(`the stack's aliases expand to more than ${inMebibytes(limits.aliasExpansionInStack)}.`);
    if (this.#values < 0) throw refusal(`the stack holds more than ${limits.valuesInStack} values.`);
  }
}

/** Reads YAML or JSON. Each document is parsed alone, so that an error in one hides nothing in the next. */
export function readDocuments(
  bytes: Uint8Array,
  file: string,
  dialect = kubectlDialect,
  budget?: StackBudget,
): Reading {
  const text = decodeText(bytes, file);
  if (typeof text !== 'string') return { documents: [], errors: [text], warnings: [] };
  const reading: Reading = { documents: [], errors: [], warnings: [] };
  const allowance = fullAllowance();
  const parts = splitDocuments(text);
  if (parts.length > limits.documentsInFile) {
    const message = `The file holds more than ${limits.documentsInFile} documents. Split it over several stacks.`;
    return { ...reading, errors: [{ file, message }] };
  }
  let nextLine = 1;
  for (const part of parts) {
    const firstLine = nextLine;
    const placeAt = (line: number) => ({ file, line: firstLine + line });
    nextLine += lineAt(part, part.length);
    try {
      const syntax = parseSyntax(part, allowance);
      const warn = (message: string, offset: number) => {
        if (reading.warnings.length >= mostFindings) return;
        reading.warnings.push(describeProblem({ message, ...placeAt(lineAt(syntax.source, offset)) }));
      };
      const piece: Part = { file, firstLine, text: part, dialect };
      const aliasesBefore = allowance.aliases;
      const built = buildValues(syntax, { dialect, allowance, warn });
      budget?.spend(file, { aliases: aliasesBefore - allowance.aliases, values: syntax.events.length });
      for (const [index, { value, offset }] of built.entries()) {
        const placeOf = placeFinder(piece, index, lineAt(syntax.source, offset));
        if (value !== null) reading.documents.push({ value, placeOf });
      }
    } catch (error) {
      if (!(error instanceof YamlFault)) throw error;
      reading.errors.push({ message: error.message, ...placeAt(error.line) });
      if (allowance.aliases < 0) budget?.spend(file, { aliases: limits.aliasExpansion, values: 0 });
    }
    if (allowance.aliases < 0 || allowance.repairs < 0 || reading.errors.length >= mostFindings) break;
  }
  return reading;
}

const mostFindings = 100;

/** The same documents, each after a line of `---`. */
export function withSeparators(text: string): string {
  const separated = (part: string) =>
    (part.startsWith('---') ? part : `---\n${part}`).replace(/^\.\.\.(?=\s)/gm, '---');
  return splitDocuments(text)
    .map((part) => separated(part.endsWith('\n') ? part : `${part}\n`))
    .join('');
}

/** Stops once it is past the limit. */
function splitDocuments(text: string): string[] {
  // Joining files leaves byte order marks at the starts of lines.
  const plain = text.replace(/\r\n?/g, '\n').replaceAll('\n\ufeff', '\n');
  const lines = plain.endsWith('\n') ? plain : `${plain}\n`;
  const documents: string[] = [];
  for (const part of lines.split(/(?<=\n)(?=---[\s#])/, limits.documentsInFile + 1)) {
    const rest = part.replace(/^---#/, '--- #').replace(/^%YAML .*/gm, '');
    // JSON objects may follow each other with nothing in between.
    const opening = /\s*\{(?=\s*["}])/y;
    let start = 0;
    while (documents.length < limits.documentsInFile && opening.test(rest)) {
      const end = endOfBrackets(rest, opening.lastIndex) ?? rest.length;
      if (!/^\s*\{/.test(rest.slice(end))) break;
      documents.push(rest.slice(start, end));
      start = opening.lastIndex = end;
    }
    documents.push(rest.slice(start));
  }
  return documents;
}

/** A piece of a file that is parsed alone. */
interface Part {
  file: string;
  firstLine: number;
  text: string;
  dialect: Dialect;
  located?: ReturnType<typeof locate>;
}

/**
 * The lines of fields are wanted only for errors, so they come from parsing a second time. This is a function of its own
 * because a closure keeps its scope alive, and the first parse's events take more memory than the values.
 */
function placeFinder(part: Part, document: number, startLine: number): Document['placeOf'] {
  return (path = []) => {
    if (path.length === 0) return { file: part.file, line: part.firstLine + startLine };
    part.located ??= locate(part.text, part.dialect);
    const { located } = part;
    let { value, offset }: { value?: Json; offset: number } = located.documents[document] ?? { offset: 0 };
    for (const step of path) {
      offset = located.offsets.get(value)?.get(step) ?? offset;
      value = valueAt(value, step);
    }
    return { file: part.file, line: part.firstLine + lineAt(located.source, offset) };
  };
}

function locate(text: string, dialect: Dialect) {
  const allowance = fullAllowance();
  const syntax = parseSyntax(text, allowance);
  const offsets: Offsets = new Map();
  return { source: syntax.source, offsets, documents: buildValues(syntax, { dialect, allowance, offsets }) };
}
