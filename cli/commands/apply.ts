import { InputError } from '../../functions/model/errors.ts';
import { hasChanges, type StackPlan } from '../../functions/model/plan.ts';
import { planJson } from '../../functions/report/json.ts';
import { planText, resultText } from '../../functions/report/terminal.ts';
import { retirementWarnings } from '../../functions/stacks/choose.ts';
import { type FolderOptions, openFolder } from '../../functions/wiring/local.ts';
import { applyStacks, isSuccess } from '../apply-stacks.ts';
import { withLocalHolds } from '../gates.ts';
import {
  assertCanAsk,
  confirm,
  type Output,
  personAtTerminal,
  print,
  progressLog,
  styleOf,
  tell,
} from '../terminal.ts';

interface Options extends FolderOptions, Output {
  yes?: boolean;
  wait: boolean;
  ignorePause?: boolean;
  override?: string;
}

export async function apply(folder: string, options: Options): Promise<number> {
  const { json, yes, wait: waitForHealth, ignorePause = false, override } = options;
  if (override?.trim() === '') throw new InputError('--override needs a reason, which history keeps.');
  if (!yes) assertCanAsk();
  const { workspace, chosen, hasStacksFile } = await openFolder(folder, options, progressLog);

  const agreed = yes ? undefined : await withLocalHolds(workspace, await workspace.plan(chosen), 'apply');
  if (agreed?.some(hasChanges)) {
    if (json) tell(planText(agreed, styleOf(process.stderr)));
    else print(planText(agreed, styleOf()));
    if (!(await confirm('Apply these changes?'))) throw new InputError('Nothing was applied.');
  }

  const onPlan = (plan: StackPlan) => yes && !json && hasChanges(plan) && print(`${planText([plan], styleOf())}\n`);
  const results = await applyStacks(workspace, chosen, {
    person: personAtTerminal(),
    waitForHealth,
    ignorePause,
    override,
    agreed,
    onPlan,
  });
  print(json ? planJson(results) : resultText(results, styleOf()));
  for (const warning of hasStacksFile ? await retirementWarnings(workspace, results) : []) progressLog.info(warning);
  return results.every(isSuccess) ? 0 : 1;
}
