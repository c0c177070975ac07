import { styleText } from 'node:util';

const inColor = process.stdout.isTTY && !process.env.NO_COLOR;
const paint = (style, text: string) => (inColor ? styleText(style, text, { validateStream: false }) : text);

let chapters = 0;

export function chapter(title: string): void {
  console.log(`\n${paint('bold', `${++chapters}. ${title}`)}`);
}

export function say(text: string): void {
  console.log(text.replace(/^(?=.)/gm, '   '));
}

/** Sets off what Lockstep itself wrote. */
export function quote(text: string): void {
  say(`\n${text.trimEnd().replace(/^/gm, paint('dim', '│ '))}\n`);
}

/** Says the claim once `verify` has passed, and ends the tour if it does not. */
export async function check(claim: string, verify: () => unknown): Promise<void> {
  try {
    await verify();
  } catch (error) {
    say(`${paint('red', '✗')} ${claim}`);
    throw error;
  }
  say(`${paint('green', '✓')} ${claim}`);
}

/** A comment's Markdown, roughly as GitHub shows it with every fold open. */
export function forTerminal(comment: string): string {
  return comment
    .split(/^```.*\n/m)
    .map((part, index) => (index % 2 === 1 ? diff(part) : prose(part)))
    .join('')
    .replace(/\n{3,}/g, '\n\n')
    .trim();
}

function diff(text: string): string {
  return text.replace(/^[-+].*/gm, (line) => paint(line.startsWith('+') ? 'green' : 'red', line));
}

function prose(text: string): string {
  return text
    .replace(/<summary>/g, '▾ ')
    .replace(/<!--.*?-->|<\/?(details|summary|code|sub|b)\b[^>]*>|`|\*\*/g, '')
    .replace(/(^\|.*\n)+/gm, table)
    .replace(/<br>/g, '\n  ')
    .replace(/^#+ (.*)/gm, (_, heading) => paint('bold', heading));
}

function table(text: string): string {
  const [head, _rule, ...body] = text.trim().split('\n');
  const rows = [head, ...body].flatMap(linesOf);
  const width = (column: number) => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  return rows
    .map(
      (row) =>
        `${row
          .map((cell, column) => cell.padEnd(width(column)))
          .join('  ')
          .trimEnd()}\n`,
    )
    .join('');
}

/** A row takes as many lines as its tallest cell. */
function linesOf(row: string): string[][] {
  const cells = row
    .slice(1, -1)
    .split('|')
    .map((cell) => cell.trim().split('<br>'));
  const length = Math.max(...cells.map((lines) => lines.length));
  return Array.from({ length }, (_, line) => cells.map((lines) => lines[line] ?? ''));
}
