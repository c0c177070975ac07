import { type Group, groupsOf } from '../../model/group-by.ts';
import { nameOf, type ObjectId } from '../../model/object.ts';
import type { Change } from '../../model/plan.ts';
import { describeTakenAlong } from '../summary.ts';
import { capitalize, count } from '../text.ts';
import { type Block, fitting, fold, frameBytes, join, type Section } from './fit.ts';
import { code } from './syntax.ts';

interface Destroyed {
  stack: string;
  change: ObjectId & Pick<Change, 'action' | 'takesAlong'>;
}

/** Objects of one kind that go from one stack and namespace. */
type SameKind = Group<Destroyed>;

const mostUnfolded = 20;
const unfoldedBytes = 1500;
/** A line is kept or dropped whole, so it stays short. */
const mostInLine = 40;

/** A name that was cut short would not count as shown. */
const inFull = (text: string) => code(text, Number.POSITIVE_INFINITY);

/**
 * Names deletes and replaces, compactly when there are many, and reports which it named.
 * `describeRest` gets the count of those that did not fit.
 */
export function destructiveChangeList(
  intro: string,
  all: readonly Destroyed[],
  describeRest: (rest: string) => string,
): Section {
  const isWide = ({ change }: Destroyed) => Boolean(change.takesAlong?.length);
  const widestFirst = all.toSorted((a, b) => Number(isWide(b)) - Number(isWide(a)));
  const lines = gather(widestFirst, all.length > mostUnfolded ? mostInLine : 1);
  return (room) => {
    if (all.length === 0) return { text: '' };
    const shown = fitting(lines, room - frameBytes - Buffer.byteLength(intro), describeLine);
    const open = all.length > mostUnfolded ? fitting(shown, unfoldedBytes, (line) => line) : shown;
    const folded = join(shown.slice(open.length), '\n');
    const named = join(shown).named.length;
    return join([
      intro,
      join(open, '\n'),
      fold(`<b>${count(folded.named.length, open.length > 0 ? 'more object' : 'object')}, by name</b>`, folded),
      named < all.length ? { text: describeRest(count(all.length - named, 'more object')), shortened: true } : '',
    ]);
  };
}

/** Each line holds the groups that differ only in their stack and namespace. */
function gather(all: readonly Destroyed[], namesInGroup: number): Group<SameKind>[] {
  const what = ({ change }: Destroyed) => [change.action, change.group, change.kind, change.takesAlong];
  const groups = groupsOf(all, (one) => JSON.stringify([what(one), one.stack, one.change.namespace])).flatMap((group) =>
    chunks(group, namesInGroup),
  );
  const alike = groupsOf(groups, (group) => JSON.stringify([what(group[0]), group.map(({ change }) => change.name)]));
  return alike.flatMap((line) => chunks(line, mostInLine));
}

function chunks<T>(items: readonly T[], size: number): Group<T>[] {
  let position = 0;
  return groupsOf(items, () => String(Math.floor(position++ / size)));
}

function describeLine(groups: Group<SameKind>): Block {
  const [group] = groups;
  const [{ change }] = group;
  const sameNamespace = groups.every(([other]) => other.change.namespace === change.namespace);
  const title = (name: string) =>
    inFull(nameOf({ ...change, namespace: sameNamespace ? change.namespace : '*', name }));
  const places = groups.map(([one]) => (sameNamespace ? one.stack : `${one.stack} (${one.change.namespace})`));
  const names = group.map((one) => one.change.name);
  const parts = [
    `- **${capitalize(change.action)}** ${title(group.length > 1 ? '…' : change.name)} in ${words(places)}`,
    group.length > 1 ? `: ${words(names)}` : '',
    change.takesAlong?.length ? `, which ${describeTakenAlong(change.takesAlong, (kind) => code(kind))}` : '',
  ];
  return { text: parts.join(''), named: groups.flat().map((one) => one.change) };
}

/** Many names share one span, which saves two bytes on each. */
function words(names: readonly string[]): string {
  return names.length > 5 ? inFull(names.join(', ')) : names.map(inFull).join(', ');
}
