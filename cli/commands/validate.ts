import { jsonText } from '../../functions/report/json.ts';
import { validateStack } from '../../functions/stacks/validate.ts';
import { type FolderOptions, openFolder } from '../../functions/wiring/local.ts';
import { type Output, print, progressLog } from '../terminal.ts';
import { isFailing, printChecked, renderEach } from '../validation.ts';

export async function validate(folder: string, options: FolderOptions & Output): Promise<number> {
  const { workspace, chosen } = await openFolder(folder, options, progressLog);
  const stacks = await renderEach(chosen, (stack) => validateStack(workspace, stack));
  if (options.json) {
    print(jsonText({ stacks }));
  } else {
    for (const { name, warnings } of stacks) for (const warning of warnings) progressLog.info(`${name}: ${warning}`);
    printChecked(stacks, options);
  }
  return stacks.some(isFailing) ? 1 : 0;
}
