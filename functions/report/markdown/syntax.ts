import { clip, escapeCharacter, escapeHtml, harmless } from '../text.ts';

// Text that is not ours reaches GitHub only through these. Inside code, GitHub makes no link, mention or reference.

const longestSpan = 300;
export const longestMessage = 2000;

/** GitHub's parser gives up on long delimiters, so a long run of backticks could not be enclosed. */
function enclosable(text: string): string {
  return harmless(text).replace(/`{9,}/g, (run) => escapeCharacter('`').repeat(run.length));
}

function delimiter(text: string, shortest: number): string {
  let backticks = '`'.repeat(shortest);
  while (text.includes(backticks)) backticks += '`';
  return backticks;
}

function span(text: string): string {
  const backticks = delimiter(text, 1);
  const padding = backticks.length > 1 ? ' ' : '';
  return backticks + padding + text + padding + backticks;
}

/** Quotation marks make an empty text visible, and keep a user's text from passing for a command that we offer. */
function spanText(data: string, length: number): string {
  const text = clip(enclosable(clip(data, length)), length);
  return /^\s*($|\/lockstep\s)/i.test(text) ? `"${text}"` : text;
}

export function code(data: string, length = longestSpan): string {
  return span(spanText(data, length));
}

/** Parsers disagree on a backslash before a pipe, so a table's cell holds no pipe at all. */
export function cellCode(data: string): string {
  return code(data.replaceAll('|', escapeCharacter), 130);
}

/** For a `<summary>`, where Markdown is not read. */
export function htmlCode(data: string): string {
  return `<code>${escapeHtml(spanText(data, longestSpan))}</code>`;
}

export function command(verb: string, stack?: string): string {
  return span(clip(enclosable(stack ? `/lockstep ${verb} ${stack}` : `/lockstep ${verb}`), longestSpan));
}

/** Left bare, a commit's id becomes a link to it. */
export function commit(id: string): string {
  return /^[0-9a-f]{7,}$/.test(id) ? id.slice(0, 7) : cellCode(id);
}

const wordOrPhrase = /`[^`]+`[.,:;?]?(?!\S)|(lockstep\.dev\/[a-z-]+: )?\S+/g;
const plainWord = /^["'(]?(\p{L}+(['’-]\p{L}+)*|\d{1,6})["')]?$/u;
const linkedWord = /www|[a-f]{7}/i;

/** A message that still reads as sentences: plain words stay, and every other word or `phrase` becomes code. */
export function prose(message: string): string {
  return clip(message, longestMessage)
    .trim()
    .split(/\s*\n\s*/)
    .map(proseLine)
    .join('<br>');
}

function proseLine(line: string): string {
  const words = line.match(wordOrPhrase) ?? [''];
  const shown = words.map((word, index) => {
    const bare = word.replace(/(?<=.)[.,:;?]$/, '');
    const couldStartList = index === 0 && /^\d/.test(bare);
    const isPlain = plainWord.test(bare) && !linkedWord.test(bare) && !couldStartList;
    return (isPlain ? bare : code(bare.replace(/^`([^`]+)`$/, '$1'), longestMessage)) + word.slice(bare.length);
  });
  return shown.join(' ');
}

export function fence(language: string, lines: readonly string[]): string {
  const body = lines.map(enclosable).join('\n');
  const backticks = delimiter(body, 3);
  return `${backticks}${language}\n${body}\n${backticks}`;
}

export function row(cells: readonly string[]): string {
  return `| ${cells.join(' | ')} |`;
}

/** A hidden comment by which Lockstep finds what it wrote. No marker is the start of another. */
export function marker(subject: string, names: readonly (string | undefined)[]): string {
  const words = names.flatMap((name) => (name ? encodeURIComponent(name) : []));
  return `<!-- ${[`lockstep:${subject}`, ...words].join(' ')} -->`;
}
