import { code } from './syntax.ts';

/** GitHub counts a check's text in UTF-8 bytes, and refuses more than 65,535. */
const limit = 65_000;
/** Enough for a heading and for the sentence that says what was left out. */
export const frameBytes = 600;

export interface Block {
  text: string;
  shortened?: boolean;
  /** The deletes and replaces that the text names one by one. */
  named?: readonly object[];
}

/** Stays within `room` bytes, save for a few lines that it always needs. */
export type Section = (room: number) => Block;

/** Each section first gets up to its `floor` bytes. The remaining room goes to the lowest `rank` first. */
interface Claim {
  section: Section;
  rank: number;
  floor: number;
}

/** With the blank line that follows it. */
export function sizeOf({ text }: Block): number {
  return text ? Buffer.byteLength(text) + 2 : 0;
}

export function join(parts: readonly (Block | string)[], separator = '\n\n'): Required<Block> {
  const joined = { text: '', shortened: false, named: [] as object[] };
  for (const part of parts) {
    const { text, shortened = false, named = [] }: Block = typeof part === 'string' ? { text: part } : part;
    joined.text += joined.text && text ? separator + text : text;
    joined.shortened ||= shortened;
    for (const each of named) joined.named.push(each);
  }
  return joined;
}

/** Nothing when the body is empty. The summary is HTML. */
export function fold(summary: string, body: Block): Block {
  return { ...body, text: body.text && `<details><summary>${summary}</summary>\n\n${body.text}\n\n</details>` };
}

/** Renders items from the first on, and stops before the one that would not fit. */
export function fitting<T>(items: readonly T[], room: number, render: (item: T) => Block): Block[] {
  const blocks: Block[] = [];
  let left = room;
  for (const item of items) {
    const block = render(item);
    left -= sizeOf(block);
    if (left < 0) break;
    blocks.push(block);
  }
  return blocks;
}

/** A heading and as many items as fit, then a count of the rest. Nothing when there are no items. */
export function list<T>(
  heading: string,
  items: readonly T[],
  render: (item: T) => Block,
  describeRest: (rest: T[]) => string,
): Section {
  return (room) => {
    if (items.length === 0) return { text: '' };
    const shown = fitting(items, room - frameBytes, render);
    const rest = items.slice(shown.length);
    return join([heading, join(shown, '\n'), rest.length > 0 ? { text: describeRest(rest), shortened: true } : '']);
  };
}

const mostUnfolded = 10;

/** A list of which only the first few items are open. `describe` counts those that are folded away, or left out. */
export function foldingList<T>(
  heading: string,
  items: readonly T[],
  render: (item: T) => Block,
  describe: (some: T[]) => string,
): Section {
  return (room) => {
    if (items.length === 0) return { text: '' };
    const lines = fitting(items, room - frameBytes, render);
    const [folded, rest] = [items.slice(mostUnfolded, lines.length), items.slice(lines.length)];
    return join([
      heading,
      join(lines.slice(0, mostUnfolded), '\n'),
      fold(`<b>${describe(folded)}</b>`, join(lines.slice(mostUnfolded), '\n')),
      rest.length > 0 ? { text: `**Not shown here: ${describe(rest)}.**`, shortened: true } : '',
    ]);
  };
}

/** Divides the room by rank, and keeps the order given. A string is always kept. */
export function share(parts: readonly (Claim | string)[]): Section {
  return (room) => {
    // A section that shares its room with nothing else is rendered only once.
    const texts = parts.filter((part) => typeof part === 'string');
    if (texts.length === parts.length - 1)
      return join(parts.map((part) => (typeof part === 'string' ? part : part.section(room - sizeOf(join(texts))))));
    const blocks = parts.map((part): Block => {
      return typeof part === 'string' ? { text: part } : part.section(Math.min(part.floor, room / parts.length));
    });
    let left = room - sizeOf(join(blocks));
    const claims = parts.flatMap((part, index) => (typeof part === 'string' ? [] : { ...part, index }));
    for (const { section, index } of claims.sort((a, b) => a.rank - b.rank)) {
      const least = blocks[index];
      if (!least?.shortened) continue;
      const larger = section(left + sizeOf(least));
      const growth = sizeOf(larger) - sizeOf(least);
      if (growth > left) continue;
      blocks[index] = larger;
      left -= growth;
    }
    return join(blocks);
  };
}

/** A whole comment, check summary or issue. If anything was left out, it ends with the command that prints it all. */
export function page(section: Section, wholeCommand: string): Block {
  const notice = `**Shortened.** To see everything, run ${code(wholeCommand, 1000)}`;
  const body = section(limit - sizeOf({ text: notice }));
  return body.shortened ? join([body, notice]) : body;
}
