import { hasChanges } from '../../functions/model/plan.ts';
import { planJson } from '../../functions/report/json.ts';
import { planText } from '../../functions/report/terminal.ts';
import { retirementWarnings } from '../../functions/stacks/choose.ts';
import { type FolderOptions, openFolder } from '../../functions/wiring/local.ts';
import { withLocalHolds } from '../gates.ts';
import { type Output, print, progressLog, styleOf, withProgress } from '../terminal.ts';

export async function plan(folder: string, options: FolderOptions & Output & { exitCode?: boolean }): Promise<number> {
  const { workspace, chosen, hasStacksFile } = await openFolder(folder, options, progressLog);
  const planned = await withProgress('Planning', chosen.length, (onPlanned) => workspace.plan(chosen, { onPlanned }));
  const plans = await withLocalHolds(workspace, planned, 'plan');
  print(options.json ? planJson(plans) : planText(plans, styleOf()));
  for (const warning of hasStacksFile ? await retirementWarnings(workspace, plans) : []) progressLog.info(warning);
  if (plans.some(({ errors }) => errors.length > 0)) return 1;
  return options.exitCode && plans.some(hasChanges) ? 2 : 0;
}
