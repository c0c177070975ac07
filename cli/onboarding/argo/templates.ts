import * as z from 'zod';
import { readDocuments } from '../../../functions/manifests/yaml/documents.ts';
import { formatDocuments } from '../../../functions/manifests/yaml/format.ts';
import { showableCause } from '../../../functions/model/errors.ts';
import { isJsonObject, type Json, type JsonObject, textAt, valueAt } from '../../../functions/model/json.ts';
import type { Renderer } from '../../../functions/ports/renderer.ts';
import { Unreadable } from '../controllers/unit.ts';

/** Fills in every text of a value, keys too, once for each set of parameters. */
export type Fill = <Value extends Json>(value: Value, sets: JsonObject[]) => Promise<Value[]>;

/** What Go prints for a parameter that is missing. */
export const noValue = '<no value>';

/** Argo CD's older templates know only `{{name}}`, and leave one that has no parameter as it is. */
export const fillPlaceholders: Fill = async (value, sets) =>
  sets.map((set) =>
    mapTexts(value, (text) => text.replace(/\{\{(.*?)\}\}/g, (whole, name) => textAt(set, name.trim()) ?? whole)),
  );

const field = /\{\{ *\.([\w.]+) *\}\}/g;

export function goTemplates(renderer: Renderer): Fill {
  return async (value, sets) => {
    const texts = new Set<string>();
    mapTexts(value, (text) => {
      texts.add(text);
      return text;
    });
    const isSimple = (text: string) =>
      !text.replace(field, '').includes('{{') &&
      [...text.matchAll(field)].every(([, name = '']) =>
        sets.every((set) => textAt(set, ...name.split('.')) !== undefined),
      );
    const programs = [...texts].filter((text) => !isSimple(text));
    const results = programs.length > 0 && sets.length > 0 ? await runInHelm(renderer, programs, sets) : [];
    return sets.map((set, index) =>
      mapTexts(
        value,
        (text) =>
          results[index]?.[programs.indexOf(text)] ??
          text.replace(field, (_, name) => String(valueAt(set, ...name.split('.')))),
      ),
    );
  };
}

/** Helm has the same template engine and Sprig functions as Argo CD. Of Argo CD's own, this adds `normalize`. */
async function runInHelm(renderer: Renderer, programs: string[], sets: JsonObject[]): Promise<string[][]> {
  const adapted = (program: string) =>
    program.replace(/\{\{.*?\}\}/gs, (action) =>
      action.replace(/"(?:\\.|[^"\\])*"|`[^`]*`|(?<![\w.$])normalize\b/g, (word) =>
        word === 'normalize' ? 'include "normalize"' : word,
      ),
    );
  const definitions = programs.map((program, index) => `{{ define "text${index}" }}${adapted(program)}{{ end }}`);
  const calls = programs.map((_, index) => `(include "text${index}" .)`);
  const files = {
    'chart/Chart.yaml': 'apiVersion: v2\nname: templates\nversion: 1.0.0\n',
    'chart/templates/_texts.tpl': `{{ define "normalize" }}{{ regexReplaceAll "[^a-z0-9.-]" (lower .) "-" | trunc 253 | trimAll "-." }}{{ end }}${definitions.join('')}`,
    // In base64, since Helm would drop the mark of a missing parameter from its output.
    'chart/templates/results.yaml': `results:\n{{ range .Values.sets }}- "{{ list ${calls.join(' ')} | toJson | b64enc }}"\n{{ end }}`,
    'values.yaml': formatDocuments([{ value: { sets } }]),
  };
  const answer = await renderer({
    tool: 'helm',
    folder: 'chart',
    files: new Map(Object.entries(files).map(([path, text]) => [path, Buffer.from(text)])),
    release: 'templates',
    namespace: 'default',
    valuesFiles: ['values.yaml'],
    includeCrds: false,
    capabilities: { apiVersions: [] },
  }).catch((error) => {
    const cause = showableCause(error);
    throw cause ? new Unreadable(`goTemplate: init runs Go templates through Helm. ${cause}`) : error;
  });
  if ('refusal' in answer) {
    // Helm's own message can quote a parameter's value.
    const unknown = /function "(\w+)" not defined/.exec(answer.refusal)?.[1];
    throw new Unreadable(
      `goTemplate: ${unknown ? `init lacks the function ${unknown}` : 'A template fails with these parameters'}. Write the stacks by hand.`,
    );
  }
  const output = readDocuments(Buffer.from(answer.output), '').documents[0]?.value;
  const { results } = z.object({ results: z.array(z.string()) }).parse(output);
  return results.map((each) => z.array(z.string()).parse(JSON.parse(Buffer.from(each, 'base64').toString())));
}

function mapTexts<Value extends Json>(value: Value, change: (text: string) => string): Value {
  const visit = (each: Json): Json => {
    if (typeof each === 'string') return each.includes('{{') ? change(each) : each;
    if (Array.isArray(each)) return each.map(visit);
    return isJsonObject(each)
      ? Object.fromEntries(Object.entries(each).map(([key, child = null]) => [visit(key), visit(child)]))
      : each;
  };
  return visit(value) as Value;
}
