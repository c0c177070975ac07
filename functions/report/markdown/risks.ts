import { groupRisks, type RiskGroup, type StackChange, stacksOf } from '../outline.ts';
import { riskHeading, riskOrigin, sharedTitle } from '../summary.ts';
import { count, few } from '../text.ts';
import { type Block, foldingList, type Section } from './fit.ts';
import { code, prose } from './syntax.ts';

const mostStacks = 5;

/** What deserves a second look, each with its reason. Nothing for a routine plan. */
export function riskList(changes: readonly StackChange[]): Section {
  const groups = groupRisks(changes);
  const heading = `**⚠️ ${riskHeading(groups.flat().length)}:**`;
  return foldingList(heading, groups, riskLine, (some) => count(some.flat().length, 'more change'));
}

function riskLine(group: RiskGroup): Block {
  const [{ change }] = group;
  const stacks = stacksOf(group);
  const where = `${code(sharedTitle(group))} in ${few(stacks, mostStacks, (stack) => code(stack))}${riskOrigin(change)}`;
  return { text: `- ${where}: ${(change.risks ?? []).map(prose).join(' ')}`, shortened: stacks.length > mostStacks };
}
