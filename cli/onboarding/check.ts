import type { Stack } from '../../functions/config/stacks.ts';
import { groupBy } from '../../functions/model/group-by.ts';
import { formatJson } from '../../functions/model/json.ts';
import { remember } from '../../functions/model/remember.ts';
import { count, number } from '../../functions/report/text.ts';
import { validateStack } from '../../functions/stacks/validate.ts';
import { openFolder } from '../../functions/wiring/local.ts';
import { progressLog } from '../terminal.ts';
import { type Checked, isFailing, renderEach } from '../validation.ts';
import type { Findings } from './proposal.ts';

/** Validates what init wrote. Stacks that differ only in their cluster render alike, so they are rendered once. */
export async function checkStacks(folder: string, { offline }: { offline?: boolean }): Promise<Checked[]> {
  const { workspace, chosen } = await openFolder(folder, { offline }, progressLog);
  const alike = new Map<string, Promise<Checked>>();
  async function check(stack: Stack): Promise<Checked> {
    const { name, cluster, dependsOn, unresolved, ...rendered } = stack;
    if (unresolved) return { name, objectCount: 0, errors: [], isUnresolved: true };
    return { ...(await remember(alike, formatJson(rendered), () => validateStack(workspace, stack))), name };
  }
  return renderEach(chosen, check);
}

/** A unit is carried over if none of its stacks is unresolved or has an error. */
export function closingCount({ units, proposals }: Findings, checked: Checked[]): string {
  const failing = new Set(checked.filter(isFailing).map(({ name }) => name));
  const left = units
    ? new Set(proposals.filter(({ name }) => failing.has(name)).map(({ unit }) => unit)).size
    : failing.size;
  const kinds = units
    ? [...groupBy(units, ({ kind }) => kind)].map(([kind, alike]) => count(alike.length, kind))
    : [count(checked.length, 'stack')];
  return `Found ${new Intl.ListFormat('en-GB').format(kinds)}: ${number((units ?? checked).length - left)} carried over, ${number(left)} left.`;
}
