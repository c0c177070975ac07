import type { Event, YAMLException } from 'js-yaml';
import { limits } from '../limits.ts';
import { repair, tryToParse } from './repairs.ts';

/** Its message quotes nothing but keys, because any other text could be a secret. */
export class YamlFault extends Error {
  /** Counted from 0, in the text that was parsed. */
  readonly line: number;

  constructor(message: string, line: number) {
    super(message);
    this.line = line;
  }
}

export interface Syntax {
  /** What the events' offsets count in. It has the same lines as the text that was parsed. */
  source: string;
  events: Event[];
}

/** What a file's documents may still cost, in characters. */
export interface Allowance {
  aliases: number;
  /** Each repair parses its document again. */
  repairs: number;
}

export function fullAllowance(): Allowance {
  return { aliases: limits.aliasExpansion, repairs: limits.fileBytes };
}

export const tooDeep = `The document is nested more than ${limits.nesting} levels deep. Flatten it.`;
export const unrendered =
  'This looks like a template that was not rendered. Commit the rendered manifest, or quote the value if the braces are meant as text.';

/** Parses what kubectl parses, which is more than the specification, and so js-yaml, allows. */
export function parseSyntax(text: string, allowance: Allowance): Syntax {
  if (holdsTooManyValues(text)) {
    throw new YamlFault(`The document holds more than ${limits.valuesInDocument} values. Split it with ---.`, 0);
  }
  for (let source = text; ; ) {
    const parsed = tryToParse(source);
    if (Array.isArray(parsed)) return { source, events: parsed };
    const repaired = repair(source, parsed);
    if (repaired === undefined) throw explain(source, parsed);
    allowance.repairs -= repaired.length;
    if (allowance.repairs < 0) {
      const message = 'The file departs from standard YAML too often, as on this line. Run a YAML formatter on it.';
      throw new YamlFault(message, parsed.mark?.line ?? 0);
    }
    source = repaired;
  }
}

const causes: [reason: RegExp, message: string][] = [
  [/maxDepth/, tooDeep],
  [/deficient|unexpected end/, 'A quote or a bracket on or above this line is not closed. Close it.'],
  [/escape|hexadecimal|code point/, 'A backslash in double quotes starts no escape. Double it, or use single quotes.'],
  [/printable|JSON character|null byte/, 'The line holds a control character. Remove it, and save the file as UTF-8.'],
  [/comma|found ','/, 'A comma between the brackets is missing or is one too many.'],
  [/\btag\b|alias|anchor/, 'A value that starts with !, & or * needs quotes.'],
  [/mapping key|multiline key|key-value/, 'A key on or above this line lacks its colon, or the space after it.'],
];

/** Slips that the parser notices only lines later, or by another name. */
const slips: [line: RegExp, message: string][] = [
  [/^<{7} /, 'The file holds the markers of a merge conflict. Resolve it.'],
  [/^```/, 'This line is a Markdown code fence. Remove it.'],
  [/^ {0,2}(\/\/|\/\*)/, 'Neither YAML nor JSON has // or /* comments. Remove this one.'],
  [/^ *(- |[\w./-]+: +)?\{[{%]/, unrendered],
  [
    /^ *(- )?(-|[\w./-]+:)?\u00a0/,
    'The line holds a no-break space, as in text copied from a web page. Use a plain space.',
  ],
];

const invalid =
  'This is not valid YAML. Check the indentation on and above this line, and quote any value that holds ": " or starts with a symbol.';

/** The parser's own reason and snippet can quote the text, so neither is passed on. */
function explain(source: string, { reason, mark }: YAMLException): YamlFault {
  const lines = source.trimEnd().split('\n');
  const line = Math.min(mark?.line ?? 0, lines.length - 1);
  for (let at = Math.max(line - 3, 0); at <= line; at++) {
    const slip = slips.find(([pattern]) => pattern.test(lines[at] ?? ''));
    if (slip) return new YamlFault(slip[1], at);
  }
  const isJson = /^\s*[{[]/.test(source);
  if (!isJson && /^ *\t/.test(lines[line] ?? ''))
    return new YamlFault('The line is indented with a tab. Use spaces.', line);
  return new YamlFault(causes.find(([pattern]) => pattern.test(reason))?.[1] ?? invalid, line);
}

/** Estimated from the punctuation, because parsing takes over a hundred bytes of memory for each value. */
function holdsTooManyValues(text: string): boolean {
  if (text.length <= limits.valuesInDocument) return false;
  const punctuation = /[,[{]|[-:?]\s/g;
  let count = 0;
  while (count <= limits.valuesInDocument && punctuation.test(text)) count++;
  return count > limits.valuesInDocument;
}
