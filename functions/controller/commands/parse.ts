export interface Command {
  verb: string;
  words: string[];
}

const mostCommands = 10;
const codeSpanOrHtml =
  /(?<!`)`(?:[^`\n]|\n(?!\s*\n))+`(?!`)|<!--[\s\S]*?(?:-->|$)|<(pre|code|blockquote)\b[\s\S]*?(?:<\/\1>|$)/gi;

/** The lines that start with /lockstep. What is quoted, or shown as code, or hidden, is not a command. */
export function commandsIn(body: string): Command[] {
  const commands: Command[] = [];
  let fence: string | undefined;
  let isQuote = false;
  // Something takes each one's place, so that what follows it does not move to the start of a line.
  const visible = body.replace(codeSpanOrHtml, '…');
  for (const line of visible.split(/\r?\n/)) {
    const ticks = /^\s*(?:[-*+] +|\d+[.)] +)?(`{3,}(?=[^`]*$)|~{3,})/.exec(line)?.[1];
    if (fence) {
      if (ticks?.startsWith(fence) && line.trim() === ticks) fence = undefined;
      continue;
    }
    fence = ticks;
    // In Markdown a quote runs on until a blank line.
    isQuote = /^ {0,3}>/.test(line) || (isQuote && line.trim() !== '');
    const words = !isQuote && /^ {0,3}\/lockstep(\s|$)/i.test(line) ? line.trim().split(/\s+/).slice(1) : undefined;
    if (words) commands.push({ verb: words[0]?.toLowerCase() ?? 'help', words: words.slice(1) });
  }
  return commands.slice(0, mostCommands);
}
