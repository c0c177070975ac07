import type { Nodes } from 'mdast';
import { fromMarkdown } from 'mdast-util-from-markdown';
import { commandLine } from './command-line.ts';

export interface CommandLine {
  verb: string;
  words: string[];
}

const mostCommands = 10;
const quotingHtml = /<!--[\s\S]*?(?:-->|$)|<(pre|code|blockquote)\b[\s\S]*?(?:<\/\1>|$)/gi;

/** The lines that start with /lockstep. What is quoted, shown as code or hidden is not a command. */
export function commandsIn(body: string): CommandLine[] {
  const quoted = quotedRanges(body);
  return [...body.matchAll(commandLine)]
    .filter(({ 0: line, index }) => !quoted.some(([start, end]) => start < index + line.indexOf('/') && index < end))
    .slice(0, mostCommands)
    .map(([, rest = '']) => {
      const [verb, ...words] = rest.trim().split(/\s+/);
      return { verb: verb?.toLowerCase() || 'help', words };
    });
}

/** Takes the known options out of a command's words. A phone turns two dashes into a long one, so that counts too. */
export function splitOptions(all: string[], known: Record<string, number>) {
  const [rest, words] = [[...all], [] as string[]];
  const options: Record<string, string> = {};
  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    const [, name = '', attached] = /^(?:--|[–—])([a-z]+)(?:=(.*))?$/.exec(word) ?? [];
    if (attached !== undefined && Object.hasOwn(known, name)) rest.unshift(attached);
    if (Object.hasOwn(known, name)) options[name] = rest.splice(0, known[name]).join(' ');
    else words.push(word);
  }
  return { words, options };
}

function quotedRanges(body: string): [start: number, end: number][] {
  const ranges: [number, number][] = [];
  /** The body with all but its HTML blanked out, because a tag and its end are separate nodes. */
  let html = '';
  const visit = (node: Nodes) => {
    const [start = 0, end = 0] = [node.position?.start.offset, node.position?.end.offset];
    if (['code', 'inlineCode', 'blockquote'].includes(node.type)) ranges.push([start, end]);
    else if (node.type === 'html') html = html.padEnd(start) + body.slice(start, end);
    else if ('children' in node) node.children.forEach(visit);
  };
  visit(fromMarkdown(body));
  for (const { 0: text, index } of html.padEnd(body.length).matchAll(quotingHtml))
    ranges.push([index, index + text.length]);
  return ranges;
}
