import { chartFolder } from './layout.ts';

export type Files = Map<string, Uint8Array>;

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
export function rewriting(files: Files, word: string, rewrite: (template: string, path: string) => string): Files {
  const rewritten = (path: string, bytes: Uint8Array) => {
    const template = Buffer.from(bytes).toString('latin1');
    return template.includes(word) ? Buffer.from(rewrite(template, path), 'latin1') : bytes;
  };
  return new Map([...files].map(([path, bytes]) => [path, isTemplate(path) ? rewritten(path, bytes) : bytes]));
}

export function calls(template: string, name: string): boolean {
  return template.includes(name) && replaceInCode(template, callOf(name), '') !== template;
}

/** Each `{{ … }}` of a text. */
export function actionsIn(text: string): string[] {
  return text.match(action) ?? [];
}

/** Turns each `NAME A B` into `list A B | PIPELINE`, which also works where the last argument is piped in. */
export function withCallsPipedTo(template: string, name: string, pipeline: string): string {
  const token = new RegExp(String.raw`${literal.source}|${callOf(name)}|[()|]|(?:\s-)?\}\}$`, 'g');
  return rewriteCode(template, (code) => {
    /** For each open parenthesis, whether a call's arguments are being read in it. */
    const inCall = [false];
    return code.replace(token, (found) => {
      if (/^["`]/.test(found)) return found;
      if (found === '(') {
        inCall.push(false);
        return found;
      }
      const ends = inCall.pop();
      if (found !== ')') inCall.push(found === name);
      if (found === name) return 'list';
      return ends ? ` | ${pipeline} ${found}` : found;
    });
  });
}

/** The files with the clock put forward by 400 days and a little. Two renderings in a row would see the same date. */
export function withLaterClock(files: Files): Files {
  return rewriting(files, 'now', (template) =>
    replaceInCode(template, callOf('now'), '(now | dateModify "9601h1m1s")'),
  );
}

/** The files as they would render at an upgrade. Undefined if no file or value mentions the revision. */
export function withNextRevision(files: Files): Files | undefined {
  const mentions = (bytes: Uint8Array) => /[."`]Revision\b/.test(Buffer.from(bytes).toString('latin1'));
  if (![...files.values()].some(mentions)) return undefined;
  // All templates share one .Release, and Helm runs the one with the deepest path first.
  const depth = Math.max(...[...files.keys()].map((path) => path.split('/').length));
  const first = `${chartFolder}/templates/${'z/'.repeat(depth)}lockstep.yaml`;
  return new Map([...files, [first, Buffer.from('{{ $_ := set .Release "Revision" 2 }}')]]);
}

/** What the strings in a template's code say. */
export function stringsIn(template: string): string[] {
  return actionsIn(template)
    .flatMap((code) => code.match(literal) ?? [])
    .map((text) => (text.startsWith('`') ? text : text.replace(/\\[nt]/g, '\n').replace(/\\(.)/g, '$1')).slice(1, -1));
}
