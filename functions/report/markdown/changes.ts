import { describePlace } from '../../model/errors.ts';
import type { Group } from '../../model/group-by.ts';
import { remember } from '../../model/remember.ts';
import { type DiffLine, diffLines } from '../diff.ts';
import { groupAlike, type StackChange, stacksOf, tally } from '../outline.ts';
import { explain, type Quote, summarize, titleOf } from '../summary.ts';
import { capitalize, clip, count, few } from '../text.ts';
import { type Block, fitting, fold, frameBytes, join, type Section, sizeOf } from './fit.ts';
import { code, fence, htmlCode, prose } from './syntax.ts';

type Alike = Group<StackChange>;

interface Limits {
  lines: number;
  width: number;
  places: number;
}

const whole: Limits = { lines: 10_000, width: 65_000, places: 2000 };
const brief: Limits = { lines: 30, width: 200, places: 20 };
const mostUnfolded = 15;

/** A collapsible diff for each change. As room runs out diffs are cut, then only summarized, then only counted. */
export function changeList(heading: string, changes: readonly StackChange[]): Section {
  const groups = groupAlike(changes);
  const compared = new Map<Alike, DiffLine[]>();
  const withDiff = (limits: Limits) => (group: Alike) => {
    const lines = remember(compared, group, () => diffLines(group[0].change.fields));
    return collapsible(group, lines, limits);
  };

  return (fullRoom) => {
    if (groups.length === 0) return { text: '' };
    const room = fullRoom - frameBytes;
    const allLines = fitting(groups, room, oneLine);
    const forDiffs = allLines.length === groups.length ? room - sizeOf(join(allLines)) : 0;
    const cut = fitting(groups, room, withDiff(brief));
    const diffs =
      cut.length === groups.length
        ? restore(cut, room, (index) => groups[index] && withDiff(whole)(groups[index]))
        : fitting(groups, Math.max(forDiffs, room / 4), withDiff(brief));
    const lines = fitting(groups.slice(diffs.length), room - sizeOf(join(diffs)), oneLine);
    const unlisted = groups.slice(diffs.length + lines.length).flat();
    const folded = diffs.slice(mostUnfolded);
    return join([
      heading,
      ...diffs.slice(0, mostUnfolded),
      fold(`<b>${count(folded.length, 'more diff')}</b>`, join(folded)),
      fold(`<b>${count(lines.length, 'change')} without a diff</b>`, join(lines, '\n')),
      unlisted.length > 0 ? { text: `Not listed here: ${tally(unlisted)}.`, shortened: true } : '',
    ]);
  };
}

/** Gives cut diffs their full length back while there is room, so that one huge value costs only its own diff. */
function restore(cut: Block[], room: number, inFull: (index: number) => Block | undefined): Block[] {
  let left = room - sizeOf(join(cut));
  return cut.map((block, index) => {
    const full = (block.shortened && inFull(index)) || block;
    const growth = sizeOf(full) - sizeOf(block);
    if (growth > left) return block;
    left -= growth;
    return full;
  });
}

function allSame(group: Alike, key: 'name' | 'namespace'): boolean {
  return group.every(({ change }) => change[key] === group[0].change[key]);
}

function headline(group: Alike, quote: Quote): string {
  const [{ change, stack }] = group;
  const stacks = stacksOf(group).length;
  const namespace = allSame(group, 'namespace') ? change.namespace : '*';
  const title = quote(titleOf({ ...change, namespace, name: allSame(group, 'name') ? change.name : '*' }));
  const objects = group.length > stacks ? ` (${count(group.length, 'object')})` : '';
  const where = stacks > 1 ? count(stacks, 'stack') : quote(stack);
  return [`${capitalize(change.action)} ${title}${objects} in ${where}`, ...summarize(change, quote)].join(' · ');
}

function oneLine(group: Alike): Block {
  return { text: `- ${headline(group, code)}`, shortened: true };
}

function collapsible(group: Alike, lines: readonly DiffLine[], limits: Limits): Block {
  const [{ change }] = group;
  const shown = lines.slice(0, limits.lines);
  const texts = shown.map(({ sign, text }) => `${sign} ${clip(text, limits.width)}`);
  if (lines.length > shown.length) texts.push(`# … ${count(lines.length - shown.length, 'more line')} not shown`);
  const body = join([
    ...[...explain(change), ...change.notes].map(prose),
    texts.length > 0 ? fence('diff', texts) : '',
    origin(group, limits),
  ]);
  const isWide = shown.some(({ text }) => text.length > limits.width);
  const shortened = isWide || lines.length > limits.lines || group.length > limits.places;
  return fold(headline(group, htmlCode), { ...body, shortened });
}

function origin(group: Alike, { places }: Limits): string {
  const sameObject = allSame(group, 'name') && allSame(group, 'namespace');
  const place = ({ stack, change }: StackChange) =>
    sameObject ? code(stack) : `${code(stack)} (${code([change.namespace, change.name].filter(Boolean).join('/'))})`;
  const sources = [...new Set(group.flatMap(({ change: { source } }) => (source ? describePlace(source) : [])))];
  const sentences = [
    ...(group.length > 1 ? [`The same in ${few(group, places, place)}.`] : []),
    ...(sources.length > 0 ? [`From ${few(sources, 3, (source) => code(source))}.`] : []),
  ];
  return sentences.join(' ');
}
