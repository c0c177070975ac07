import type { Layout } from './layout.ts';

type Files = Map<string, Uint8Array>;

const literal = /"(?:[^"\\\n]|\\.)*"|`[^`]*`/g;
const action = new RegExp(String.raw`\{\{(?:- )?/\*[^]*?(?:\*/|$)|\{\{(?:${literal.source}|[^])*?(?:\}\}|$)`, 'g');

export function isTemplate(path: string): boolean {
  return path.includes('/templates/');
}

/** Rewrites the code of a template, and leaves its text and its comments alone. */
function rewriteCode(template: string, rewrite: (code: string) => string): string {
  return template.replace(action, (code) => (/^\{\{(- )?\/\*/.test(code) ? code : rewrite(code)));
}

/** Replaces each match in the code. The same text in a string is none. */
function replaceInCode(template: string, pattern: string, replacement: string): string {
  const match = new RegExp(`(${literal.source})|${pattern}`, 'g');
  return rewriteCode(template, (code) => code.replace(match, (_, text) => text ?? replacement));
}

const callOf = (name: string) => String.raw`(?<![\w.$])${name}\b`;

/** The files with each template that holds the word rewritten. */
function rewriting(files: Files, word: string, rewrite: (template: string) => string): Files {
  const rewritten = (bytes: Uint8Array) => {
    const template = Buffer.from(bytes).toString('latin1');
    return template.includes(word) ? Buffer.from(rewrite(template), 'latin1') : bytes;
  };
  return new Map([...files].map(([path, bytes]) => [path, isTemplate(path) ? rewritten(bytes) : bytes]));
}

/** The templates that call lookup. */
export function lookupCallers({ named }: Layout): string[] {
  const callers = [...named].filter(([name, { text }]) => {
    return isTemplate(name) && text().includes('lookup') && replaceInCode(text(), callOf('lookup'), '') !== text();
  });
  return [...new Set(callers.map(([name, file]) => (file.isInRepository ? file.place.file : name)))].sort();
}

/** Turns each `lookup A B C D` into `list A B C D | PIPELINE`, which also works where the last argument is piped in. */
export function withLookupsPipedTo(files: Files, pipeline: string): Files {
  const token = new RegExp(String.raw`${literal.source}|${callOf('lookup')}|[()|]|(?:\s-)?\}\}$`, 'g');
  const rewrite = (code: string) => {
    /** For each open parenthesis, whether a call's arguments are being read in it. */
    const inCall = [false];
    return code.replace(token, (found) => {
      if (/^["`]/.test(found)) return found;
      if (found === '(') {
        inCall.push(false);
        return found;
      }
      const ends = inCall.pop();
      if (found !== ')') inCall.push(found === 'lookup');
      if (found === 'lookup') return 'list';
      return ends ? ` | ${pipeline} ${found}` : found;
    });
  };
  return rewriting(files, 'lookup', (template) => rewriteCode(template, rewrite));
}

/** The files with the clock put forward by 400 days and a little. Two renderings in a row would see the same date. */
export function withLaterClock(files: Files): Files {
  return rewriting(files, 'now', (template) =>
    replaceInCode(template, callOf('now'), '(now | dateModify "9601h1m1s")'),
  );
}

/** The files as they would render at an upgrade. Undefined if no template reads the revision. */
export function withNextRevision(files: Files): Files | undefined {
  const revision = String.raw`(?<![\w.$)])\$?\w*(?:\.\w+)*\.Release\.Revision\b`;
  const next = rewriting(files, '.Revision', (template) => replaceInCode(template, revision, '2'));
  return [...next].some(([path, bytes]) => bytes !== files.get(path)) ? next : undefined;
}

/** What the strings in a template's code say. */
export function stringsIn(template: string): string[] {
  return (template.match(action) ?? [])
    .flatMap((code) => code.match(literal) ?? [])
    .map((text) => (text.startsWith('`') ? text : text.replace(/\\[nt]/g, '\n').replace(/\\(.)/g, '$1')).slice(1, -1));
}
