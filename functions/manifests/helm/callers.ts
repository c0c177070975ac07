import { leaves } from '../../model/json.ts';
import { readDocuments } from '../yaml/documents.ts';
import { helmDialect } from '../yaml/scalars.ts';
import { actionsIn, calls, type Files, isTemplate, rewriting, stringsIn, withCallsPipedTo } from './calls.ts';
import { chartFolder, type Layout } from './layout.ts';

// A value or a chart's file can call `lookup` too, if a template passes it to `tpl`. It may as well be another tool's
// template, which must reach the cluster as it is written. So such a call is rewritten only on its way into `tpl`.

const helper = 'lockstep.tpl';

/** By its path, each file that calls `lookup`, with the calls in it that only `tpl` would run. */
export type Callers = Map<string, string[]>;

export function findCallers(files: Files): Callers {
  const templates = [...files].filter(([path]) => isTemplate(path));
  const embedded = embeddedCalls(files, 'lookup');
  const usesTpl = embedded.size > 0 && templates.some(([, bytes]) => calls(textOf(bytes), 'tpl'));
  const direct = templates.filter(([, bytes]) => calls(textOf(bytes), 'lookup'));
  return new Map([...direct.map(([path]): [string, string[]] => [path, []]), ...(usesTpl ? embedded : [])]);
}

/** The callers' names as people know them. */
export function namesOf(callers: Callers, { named, files }: Layout): string[] {
  const inChart = [...named].flatMap(([name, file]) =>
    callers.has(file.path) ? [file.isInRepository ? file.place.file : name] : [],
  );
  const inValues = [...callers.keys()].some((path) => !files.has(path)) ? ["the stack's values"] : [];
  return [...new Set(inChart), ...inValues].sort();
}

/** Turns each `lookup A B C D` into `list A B C D | PIPELINE`, with the pipeline for the file that holds the call. */
export function withLookupsPipedTo(files: Files, callers: Callers, pipelineFor: (path: string) => string): Files {
  const pipeLookups = (code: string, path: string) => withCallsPipedTo(code, 'lookup', pipelineFor(path));
  const rewritten = rewriting(files, 'lookup', pipeLookups);
  if ([...callers.values()].flat().length === 0) return rewritten;

  const pipeTpl = (code: string) => withCallsPipedTo(code, 'tpl', `include "${helper}"`);
  // One value can pass another to tpl.
  const embedded = [...embeddedCalls(files, 'tpl'), ...callers].flatMap(([path, actions]) =>
    actions.map((code) => [patternOf(code), pipeTpl(pipeLookups(code, path))] as const),
  );
  const replacements = [...new Map(embedded)].map(
    ([pattern, code]) =>
      `{{ $text = regexReplaceAllLiteral ${JSON.stringify(pattern)} $text ${JSON.stringify(code)} }}`,
  );
  const definition =
    `{{ define "${helper}" }}{{ $text := first . }}{{ if contains "{{" $text }}${replacements.join('')}{{ end }}` +
    '{{ tpl $text (last .) }}{{ end }}';
  const path = `${chartFolder}/templates/_lockstep-tpl.tpl`;
  return new Map([...rewriting(rewritten, 'tpl', pipeTpl), [path, Buffer.from(definition)]]);
}

/** `toYaml` folds long lines, so any white space matches. */
function patternOf(code: string): string {
  return code.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&').replace(/[ \t\r\n]+/g, '\\s+');
}

/** By file, the actions that call a function from within a value, a chart's file, or a string of a template. */
function embeddedCalls(files: Files, name: string): Callers {
  const found = [...files].map(([path, bytes]): [string, string[]] => {
    const text = textOf(bytes);
    const mayCall = text.includes(name) && text.split('{{').some((part, at) => at > 0 && part.includes(name));
    const actions = mayCall ? textsIn(path, bytes).flatMap(actionsIn) : [];
    return [path, actions.filter((code) => code.endsWith('}}') && calls(code, name))];
  });
  return new Map(found.filter(([, actions]) => actions.length > 0));
}

/** What a file can give to `tpl`. A YAML file that is no values file may be given whole, or parsed first. */
function textsIn(path: string, bytes: Uint8Array): string[] {
  if (isTemplate(path)) return stringsIn(textOf(bytes));
  const documents = /\.(ya?ml|json)$/.test(path) ? readDocuments(bytes, path, helmDialect).documents : [];
  const strings = documents
    .flatMap(({ value }) => leaves(value))
    .flatMap(({ path, value }) => [path.at(-1), value].filter((each) => typeof each === 'string'));
  const isValues = documents.length > 0 && /^values\/|\/values\.yaml$/.test(path);
  return isValues ? strings : [textOf(bytes), ...strings];
}

function textOf(bytes: Uint8Array): string {
  return new TextDecoder().decode(bytes);
}
