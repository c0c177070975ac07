import pMap from 'p-map';
import type { Stack } from '../../functions/config/stacks.ts';
import { groupBy } from '../../functions/model/group-by.ts';
import { formatJson } from '../../functions/model/json.ts';
import { remember } from '../../functions/model/remember.ts';
import { count, number } from '../../functions/report/text.ts';
import { validateStack } from '../../functions/stacks/validate.ts';
import { openFolder } from '../../functions/wiring/local.ts';
import { progressLog, withProgress } from '../terminal.ts';
import type { Findings } from './proposal.ts';

type Checked = Awaited<ReturnType<typeof validateStack>> & { isUnresolved?: true };

/** Validates what init wrote. An unresolved stack fails in any case, and stacks that differ only in their cluster render alike. */
export async function checkStacks(folder: string, { offline }: { offline?: boolean }): Promise<Checked[]> {
  const { workspace, chosen } = await openFolder(folder, { offline }, progressLog);
  const alike = new Map<string, Promise<Checked>>();
  async function check(stack: Stack): Promise<Checked> {
    const { name, cluster, dependsOn, unresolved, ...rendered } = stack;
    if (unresolved) return { name, objectCount: 0, errors: [], warnings: [], isUnresolved: true };
    return { ...(await remember(alike, formatJson(rendered), () => validateStack(workspace, stack))), name };
  }
  return withProgress('Rendering', chosen.length, (done) =>
    pMap(chosen, (stack) => check(stack).finally(done), { concurrency: 4 }),
  );
}

/** A unit is carried over if none of its stacks is unresolved or has an error. */
export function closingCount({ units, proposals }: Findings, checked: Checked[]): string {
  const failing = new Set(
    checked.filter(({ errors, isUnresolved }) => isUnresolved || errors.length > 0).map(({ name }) => name),
  );
  const left = units
    ? new Set(proposals.filter(({ name }) => failing.has(name)).map(({ unit }) => unit)).size
    : failing.size;
  const kinds = units
    ? [...groupBy(units, ({ kind }) => kind)].map(([kind, alike]) => count(alike.length, kind))
    : [count(checked.length, 'stack')];
  return `Found ${new Intl.ListFormat('en-GB').format(kinds)}: ${number((units ?? checked).length - left)} carried over, ${number(left)} left.`;
}
