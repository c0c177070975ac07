import { InputError, type Place, type Problem } from '../../model/errors.ts';
import { isJsonObject, type Path, valueAt } from '../../model/json.ts';
import { pointerSteps } from '../json-pointer.ts';
import type { Tree } from '../tree.ts';
import { type Document, readDocuments } from '../yaml/documents.ts';
import { isTemplate, stringsIn } from './calls.ts';
import { chartCauses, explain, schemaCauses, templateCauses } from './causes.ts';
import type { Chart } from './chart.ts';
import type { Layout } from './layout.ts';
import type { Release } from './release.ts';

interface Attempt {
  release: Release;
  chart: Chart;
  layout: Layout;
  tree: Tree;
}

/** Helm refused the chart. The problems are in Lockstep's own words, and quote no value. */
export class Refused extends InputError {}

export const refusesValues = 'The chart refuses its values:';
const seeForYourself = "Helm's own message may quote a secret, so run `helm template` to read it.";

/** Helm quotes values and rendered text, so its message is only ever recognised and never passed on. */
export async function explainRefusal(refusal: string, attempt: Attempt): Promise<Problem[]> {
  const { documents, errors } = await readAllValues(attempt);
  if (errors.length > 0) return errors;
  const text = refusal.slice(Math.max(refusal.search(/^Error: /m), 0)).replace(/\s*Use --debug flag.*\s*$/, '');
  const violations = text.startsWith("Error: values don't meet") ? findViolations(text, documents, attempt.chart) : [];
  if (violations.length > 0) return violations;
  const blamed = blameTemplate(text, attempt.layout);
  if (blamed) return [blamed];
  return [
    {
      message: explain(chartCauses, text) ?? `Helm cannot render this chart. ${seeForYourself}`,
      ...attempt.chart.place,
    },
  ];
}

/** Those in the repository, the weakest first. */
async function readAllValues({
  release,
  layout,
  tree,
}: Attempt): Promise<{ documents: Document[]; errors: Problem[] }> {
  const defaults = [...layout.named]
    .filter(([name, file]) => file.isInRepository && /^[^/]+(\/charts\/[^/]+)*\/values\.yaml$/.test(name))
    .map(([, { place }]) => ({ file: place.file }));
  const readings = await Promise.all(
    [...defaults.reverse(), ...release.values.filter((values) => values !== 'defaults')].map(async (values) =>
      'value' in values
        ? { documents: [values], errors: [] }
        : readDocuments(await tree.read(values.file), values.file),
    ),
  );
  const documents = readings.flatMap(({ documents }) => documents);
  const misshapen = documents
    .filter(({ value }) => !isJsonObject(value))
    .map(({ placeOf }) => ({ message: 'Values are a map of "key: value" lines.', ...placeOf() }));
  return { documents, errors: [...readings.flatMap(({ errors }) => errors), ...misshapen] };
}

/** Helm lists them under the name of each chart whose schema they break. */
function findViolations(text: string, documents: Document[], chart: Chart): Problem[] {
  const placeOf = (path: Path): Place => {
    const setter = documents.findLast(({ value }) => valueAt(value, ...path) !== undefined);
    return setter?.placeOf(path) ?? documents.at(-1)?.placeOf() ?? chart.place;
  };
  let scope: string[] = [];
  return text.split('\n').flatMap((line) => {
    const heading = /^([\w.-]+):$/.exec(line)?.[1];
    if (heading) scope = heading === chart.metadata.name ? [] : [heading];
    const [, pointer, cause = ''] = /^\s*- at '([\w/.~-]*)': (?!validation failed)(.*)/.exec(line) ?? [];
    if (pointer === undefined) return [];
    const steps = pointerSteps(pointer);
    const path = [...scope, ...steps.map((step) => (/^\d+$/.test(step) ? Number(step) : step))];
    const subject = path.length > 0 ? `The value ${path.join('.')}` : 'The top level of the values';
    const message = `${subject} does not fit the chart's values.schema.json: ${explain(schemaCauses, cause) ?? 'compare the two.'}`;
    return [{ message, ...placeOf(path) }];
  });
}

function blameTemplate(text: string, layout: Layout): Problem | undefined {
  const mentions = [...text.matchAll(/([^\s("]+\/templates\/[^\s:)"]+)(?::(\d+))?/g)].flatMap(([, name = '', line]) => {
    const file = layout.named.get(name);
    return file ? [{ name, file, line: line ? Number(line) : undefined }] : [];
  });
  // A template that includes another comes before it.
  const blamed = mentions.findLast(({ line }) => line) ?? mentions[0];
  if (!blamed) return undefined;
  const { name, file, line } = blamed;
  const stopped = /^Error: execution error at \([^)]*\): (.*)/s.exec(text)?.[1];
  const term = [...text.matchAll(/ at <([\w.$]+)>/g)].at(-1)?.[1];
  const where = term && file.text().includes(term) ? `At ${term}: ` : '';
  const message =
    stopped === undefined
      ? where + (explain(templateCauses, text) ?? `Helm cannot render this template. ${seeForYourself}`)
      : `${refusesValues} ${inOwnWords(stopped, layout)}`;
  if (file.isInRepository) return { message, ...file.place, ...(line && { line }) };
  return { message: `${name}${line ? `:${line}` : ''}: ${message}`, ...file.place };
}

/** Of what a chart gave to `fail` or `required`, keeps the phrases that its templates spell out. The rest may be values. */
function inOwnWords(message: string, { named }: Layout): string {
  const flatten = (text: string) => text.replace(/\s+/g, ' ').trim();
  const said = flatten(message).slice(0, 1000);
  const phrases = [...named]
    .flatMap(([name, { text }]) => (isTemplate(name) ? stringsIn(text()) : []))
    .flatMap((text) => text.split(/%[a-z]/).map(flatten))
    .filter((phrase) => phrase.includes(' ') && said.includes(phrase));
  const shown = Array<string>(said.length).fill('\0');
  for (const phrase of phrases) shown.splice(said.indexOf(phrase), phrase.length, ...phrase.split(''));
  const kept = flatten(shown.join('').split(/\0+/).join(' … '));
  return kept === said ? `"${said}"` : `"${kept}". ${seeForYourself}`;
}
