import { groupRisks, type RiskGroup, type StackChange, stacksOf } from '../outline.ts';
import { riskHeading, riskOrigin, sharedTitle } from '../summary.ts';
import { count, few } from '../text.ts';
import { type Block, fitting, fold, frameBytes, join, type Section } from './fit.ts';
import { code, prose } from './syntax.ts';

const mostUnfolded = 10;
const mostStacks = 5;

/** What deserves a second look, each with its reason. Nothing for a routine plan. */
export function riskList(changes: readonly StackChange[]): Section {
  const groups = groupRisks(changes);
  return (room) => {
    if (groups.length === 0) return { text: '' };
    const lines = fitting(groups, room - frameBytes, riskLine);
    const [folded, rest] = [groups.slice(mostUnfolded, lines.length).flat(), groups.slice(lines.length).flat()];
    return join([
      `**⚠️ ${riskHeading(groups.flat().length)}:**`,
      join(lines.slice(0, mostUnfolded), '\n'),
      fold(`<b>${count(folded.length, 'more change')}</b>`, join(lines.slice(mostUnfolded), '\n')),
      rest.length > 0 ? { text: `**Not shown here: ${count(rest.length, 'more change')}.**`, shortened: true } : '',
    ]);
  };
}

function riskLine(group: RiskGroup): Block {
  const [{ change }] = group;
  const stacks = stacksOf(group);
  const where = `${code(sharedTitle(group))} in ${few(stacks, mostStacks, (stack) => code(stack))}${riskOrigin(change)}`;
  return { text: `- ${where}: ${(change.risks ?? []).map(prose).join(' ')}`, shortened: stacks.length > mostStacks };
}
