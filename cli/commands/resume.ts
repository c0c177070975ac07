import { withError } from '../../functions/engine/plan/plan.ts';
import { InputError } from '../../functions/model/errors.ts';
import { emptyPlan, hasChanges, type StackPlan } from '../../functions/model/plan.ts';
import { planJson } from '../../functions/report/json.ts';
import { planText } from '../../functions/report/terminal.ts';
import { chooseNames } from '../../functions/stacks/choose.ts';
import { resumableStacks, resumeStacks } from '../../functions/stacks/pauses.ts';
import { type FolderOptions, openFolder, openStore } from '../../functions/wiring/local.ts';
import { confirm, type Output, personAtTerminal, print, progressLog, styleOf, tell } from '../terminal.ts';

export async function resume(
  pattern: string,
  folder: string,
  options: FolderOptions & Output & { yes?: boolean },
): Promise<number> {
  const store = await openStore(folder, options);
  const names = chooseNames(
    await resumableStacks(store, () => true),
    pattern,
    'Among those that are paused or rolled back, there is',
  );
  const plans = await Promise.all(names.map((name) => outlook(folder, name, options)));

  tell('The next apply will do this, if the folder holds what the branch does:');
  print(options.json ? planJson(plans) : planText(plans, styleOf()));
  const isUneventful = plans.every((plan) => !hasChanges(plan) && plan.errors.length === 0);
  if (!options.yes && !isUneventful && process.stdin.isTTY && !(await confirm('Resume?')))
    throw new InputError('Still paused.');
  await resumeStacks(store, names, { by: personAtTerminal().name, at: new Date().toISOString() });
  tell(`Resumed ${names.join(', ')}.`);
  const pinned = await resumableStacks(store, (name) => names.includes(name));
  if (pinned.length > 0) tell(`Still rolled back: ${pinned.join(', ')}. Resume again to apply the branch.`);
  return 0;
}

// A stack that cannot be planned from here can still be resumed.
async function outlook(folder: string, name: string, options: FolderOptions): Promise<StackPlan> {
  try {
    const { workspace, chosen } = await openFolder(folder, { ...options, stack: name }, progressLog);
    const [plan] = await workspace.plan(chosen);
    return { ...(plan as StackPlan), pause: undefined };
  } catch (error) {
    return withError(emptyPlan({ name, cluster: '' }), error);
  }
}
