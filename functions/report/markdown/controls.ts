import type { ControlChange } from '../../model/control-change.ts';
import type { Group } from '../../model/group-by.ts';
import { controlsHeading, describeControlChange, groupControlChanges } from '../controls.ts';
import { count } from '../text.ts';
import { type Block, list, type Section } from './fit.ts';
import { code } from './syntax.ts';

const mostStacks = 10;
const longestValue = 1000;

/** No diff of the cluster shows these changes, and they decide what later merges may do. */
export function controlList(changes: readonly ControlChange[]): Section {
  return list(
    `**⚠️ ${controlsHeading}:**`,
    groupControlChanges(changes),
    controlLines,
    (rest) => `**Not shown here: ${count(rest.flat().length, 'more change')} to the controls.**`,
  );
}

function controlLines(group: Group<ControlChange>): Block {
  const quote = (data: string) => code(data, longestValue);
  const { title, details } = describeControlChange(group, quote, mostStacks);
  const values = group[0].keys.flatMap(({ before = '', after = '' }) => [before, after]);
  return {
    text: details.length === 1 ? `- ${title}. ${details[0]}.` : [`- ${title}.`, ...details].join('\n  - '),
    shortened: group.length > mostStacks || values.some(({ length }) => length > longestValue),
  };
}
