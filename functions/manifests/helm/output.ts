import type { Place, Problem } from '../../model/errors.ts';
import { InputError } from '../../model/errors.ts';
import { type Json, type Path, textAt } from '../../model/json.ts';
import { itemsOf } from '../objects.ts';
import { type Document, readDocuments, StackBudget } from '../yaml/documents.ts';
import { helmDialect } from '../yaml/scalars.ts';
import { withBlanks } from './blanks.ts';
import type { ChartFile, Layout } from './layout.ts';

export interface Rendered extends Document {
  /** As Helm names it. */
  template: string;
}

/** Helm puts the name of its template above each document. */
export function readOutput(output: string, { named }: Layout, fallback: Place): Rendered[] {
  const errors: Problem[] = [];
  const budget = new StackBudget();
  const documents = output.split(/^(?=---\n# Source: )/m).flatMap((part) => {
    const template = /^---\n# Source: (.*)/.exec(part)?.[1] ?? '';
    const file = named.get(template);
    const reading = readDocuments(Buffer.from(part), template, helmDialect, budget);
    for (const { message } of reading.errors) {
      errors.push({ message: `In what ${template} renders: ${message}`, ...(file?.place ?? fallback) });
    }
    return reading.documents.flatMap(itemsOf).map(({ value }) => ({
      value: withBlanks(value),
      template,
      placeOf: (path: Path = []) => (file ? placeIn(file, value, path) : fallback),
    }));
  });
  if (errors.length > 0) throw new InputError(errors);
  return documents;
}

/** Helm keeps no lines, so one is given only where the template has the key just once. */
function placeIn({ text, place, isInRepository }: ChartFile, object: Json, path: Path): Place {
  if (!isInRepository) return place;
  const lines = text()
    .split('\n')
    .map((line) => line.replace(/^[\s-]*/, ''));
  const key = path.findLast((step) => typeof step === 'string');
  const start = key === undefined ? `kind: ${textAt(object, 'kind')}` : `${key}:`;
  const found = lines.flatMap((line, index) => (line.startsWith(start) ? [index + 1] : []));
  return found.length === 1 ? { ...place, line: found[0] } : place;
}
