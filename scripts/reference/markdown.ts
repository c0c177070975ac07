export const code = (text: string) => `\`${text}\``;

/** A `*` or `_` outside code would start emphasis, and a `|` anywhere would end the cell. */
function cell(text: string): string {
  return text.replace(/`[^`]*`|[*<]/g, (found) => (found.length > 1 ? found : code(found))).replaceAll('|', '\\|');
}

export function table(heads: string[], rows: string[][]): string {
  return [heads, heads.map(() => '---'), ...rows].map((cells) => `| ${cells.map(cell).join(' | ')} |`).join('\n');
}

export function page(source: string, title: string, parts: string[]): string {
  return `${[`<!-- npm run generate writes this page from ${source}. -->`, `# ${title}`, ...parts].join('\n\n')}\n`;
}

export function sentence(text: string): string {
  return text && `${text.charAt(0).toUpperCase()}${text.slice(1)}${text.endsWith('.') ? '' : '.'}`;
}
